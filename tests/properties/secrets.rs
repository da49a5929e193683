//! Redaction, against a corpus and on random text.
//!
//! The corpus holds no credential, so that no scanner flags it. `‹a36›` becomes a secret of 36
//! letters and digits (see [`Sample::draw`]), `{a36}` the same but no secret, `{}` nothing, and
//! `⏎` a newline. Run with `--nocapture` for the figures.

use claude_hooks::pure::{excerpt, excerpt_of_end, redact};
use fastrand::Rng;
use proptest::prelude::*;

const CREDENTIALS: &str = include_str!("corpus/credentials.txt");
const ORDINARY: &str = include_str!("corpus/ordinary.txt");
const FRESH_CREDENTIALS: &str = include_str!("corpus/fresh_credentials.txt");
const FRESH_ORDINARY: &str = include_str!("corpus/fresh_ordinary.txt");
const DRAWS: u64 = 20;
/// A secret has leaked if this much of it is left.
const LEAK_BYTES: usize = 6;

#[derive(Default)]
struct Sample {
    text: String,
    secrets: Vec<String>,
}

impl Sample {
    fn of(template: &str, seed: u64) -> Self {
        let (mut sample, mut rng) = (Self::default(), Rng::with_seed(seed));
        for piece in template.replace("{}", "").split_inclusive(['›', '}']) {
            let slot = piece.strip_suffix(['›', '}']).and_then(|it| it.rsplit_once(['‹', '{']));
            match slot.and_then(|(before, code)| Some((before, Self::draw(code, &mut rng)?))) {
                Some((before, drawn)) => {
                    sample.text.extend([before, &drawn]);
                    sample.secrets.extend(piece.ends_with('›').then_some(drawn));
                }
                None => sample.text.push_str(piece),
            }
        }
        assert!(!sample.text.contains('‹'), "{template}");
        Self { text: sample.text.replace('⏎', "\n"), ..sample }
    }

    /// `w` is a word and `p` a password as people make them. The rest are alphabets.
    fn draw(code: &str, rng: &mut Rng) -> Option<String> {
        let word = |rng: &mut Rng| {
            rng.choice(["marmalade", "walrus", "lantern", "thistle", "pumpkin", "granite"]).unwrap()
        };
        let ranges = match code {
            "w" => return Some(word(rng).into()),
            "p" => {
                let (word, number, random) =
                    (word(rng), rng.u32(10..3000), Self::draw("a14", rng)?);
                return rng.choice([
                    format!("{word}{number}"),
                    format!("{}{}{number}!", word[..1].to_uppercase(), &word[1..]),
                    format!("{}_{number}", word.replace('a', "4").replace('e', "3")),
                    random,
                ]);
            }
            _ => match code.get(..1)? {
                "a" => "azAZ09",
                "b" => "azAZ09++//",
                "u" => "azAZ09--__",
                "x" => "azAZ09!!##%&(*+.::==?@[[]_{{}}",
                "l" => "azAZ",
                "s" => "az09",
                "U" => "AZ27",
                "h" => "af09",
                "d" => "09",
                _ => return None,
            },
        };
        let alphabet: Vec<u8> = ranges.as_bytes().chunks(2).flat_map(|it| it[0]..=it[1]).collect();
        let length: usize = code[1..].parse().ok()?;
        Some((0..length).map(|_| char::from(*rng.choice(&alphabet).unwrap())).collect())
    }

    fn leaks_into(&self, text: &str) -> bool {
        let starts = |secret: &String| 0..(secret.len() + 1).saturating_sub(LEAK_BYTES);
        (self.secrets.iter())
            .any(|secret| starts(secret).any(|at| text.contains(&secret[at..at + LEAK_BYTES])))
    }
}

fn templates(corpus: &str) -> Vec<&str> {
    corpus.lines().filter(|line| !line.starts_with("##")).collect()
}

/// The percentage of draws that go wrong. The first of each line is printed.
fn percent_wrong(corpus: &str, is_wrong: fn(&Sample, &str) -> bool) -> f64 {
    let (templates, mut wrong) = (templates(corpus), 0);
    assert!(templates.len() >= 60);
    for (line, template) in (0..).zip(&templates) {
        let samples = (0..DRAWS).map(|draw| Sample::of(template, line * DRAWS + draw));
        let failed: Vec<_> = samples.filter(|it| is_wrong(it, &redact(&it.text))).collect();
        if let Some(first) = failed.first() {
            println!(
                "{:2} of {DRAWS}: {template}\n       => {:?}",
                failed.len(),
                redact(&first.text)
            );
        }
        wrong += failed.len();
    }
    let percent = 100.0 * wrong as f64 / (templates.len() as f64 * DRAWS as f64);
    println!("{} lines, {wrong} draws wrong: {percent:.1}%", templates.len());
    percent
}

#[test]
fn at_least_95_percent_of_credentials_are_caught() {
    assert!(percent_wrong(CREDENTIALS, |sample, redacted| sample.leaks_into(redacted)) <= 5.0);
}

#[test]
fn at_most_3_percent_of_ordinary_lines_are_damaged() {
    assert!(percent_wrong(ORDINARY, |sample, redacted| sample.text != redacted) <= 3.0);
}

/// The bounds are loose, so that nobody need fit a rule to these lines.
#[test]
fn most_lines_that_the_rules_were_not_fitted_to_come_out_right() {
    assert!(percent_wrong(FRESH_CREDENTIALS, |sample, text| sample.leaks_into(text)) <= 15.0);
    assert!(percent_wrong(FRESH_ORDINARY, |sample, text| sample.text != text) <= 5.0);
}

#[track_caller]
fn assert_only_secrets_go(templates: &[&str]) {
    let wrong = templates.iter().filter_map(|template| {
        let Sample { text, secrets } = Sample::of(template, 1);
        let blanked = secrets.iter().fold(text.clone(), |text, it| text.replace(it, "[redacted]"));
        (redact(&text) != blanked).then(|| redact(&text).into_owned())
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

/// The percentages leave room for a miss. These must never be one.
#[test]
fn only_the_secret_goes() {
    assert_only_secrets_go(&[
        "mysql -u root -p‹p› shop",
        "os.environ[\"MAIL_API_KEY\"] = \"‹h32›\"",
        "<password>‹p›</password>",
        "SECRET_KEY_BASE=‹h128› rails s",
        r#"{\"password\":\"‹p›\",\"a\":1}"#,
        "https://example.org/?token=‹h32›&page=2",
        "Password=‹p›;Encrypt=true",
        "(token: ‹a400›), next",
        "PRIMARY_KEY=user_id, password: String, sk-1234-fix-login, /sk-2024-storefront-web/",
        "It starts with -----BEGIN PRIVATE{} KEY----- and then fails. Never touch billing.",
        "-----BEGIN PRIVATE{} KEY-----‹b64›⏎and the rest stays",
    ]);
    for (template, blanked) in [
        ("curl -u name:‹p› example.org", "curl -u [redacted] example.org"),
        ("https://me:‹a8›/‹a8›@example.org/a", "https://[redacted]@example.org/a"),
        ("-H 'Cookie: sessionid=‹s32›' -v", "-H 'Cookie: [redacted]' -v"),
        (
            "https://hooks.slack.com/services/T1/B2/‹a24›",
            "https://hooks.slack.com/services/[redacted]",
        ),
    ] {
        assert_eq!(redact(&Sample::of(template, 1).text), blanked);
    }
}

#[test]
fn an_excerpt_shows_nothing_from_past_its_limit() {
    let Sample { text: token, .. } = Sample::of("eyJ‹a1500› ", 1);
    for filler in (0..1600).step_by(4) {
        let text = format!("{token}{}postgres://app:walrus4711@db/x and on", " ".repeat(filler));
        let shown = excerpt(&text, 2000);
        assert!(!shown.contains("walr") && shown.len() <= 2000, "{filler}");
        assert_eq!(shown.ends_with('…'), text.len() > 2000, "{filler}");
    }
}

#[test]
fn only_a_whole_word_marks_a_random_string_as_public() {
    assert_only_secrets_go(&[
        "this one is valid: ‹a40›",
        "use this for Android: ‹a40›",
        "Bob said ‹a40›",
        "from Natasha: ‹a40›",
        "id: {a40}, userId={a40}, FILE_ID={a40}, uuid {a40}",
    ]);
}

#[test]
fn a_program_named_in_a_sentence_does_not_own_a_later_flag() {
    assert_only_secrets_go(&[
        "the login page: run cargo test -p billing-core",
        "fix the login bug then mkdir -p build/out",
        "start mongo with docker run -p 27017 mongo",
        "run mysql tests with cargo test -pbilling",
        "fix the login bug with docker login registry.example.org -u me -p ‹p›",
        "connect to mysql like so: mysql shop -p‹p›",
        "mysqldump shop users -p‹p›",
        "docker exec -it mongo-1 mysql -uroot -p‹p›",
        "cd shop;/usr/bin/mysql -p‹p›",
        "mysql.exe $OPTIONS $DB -p‹p›",
        "mongo admin \\⏎  -u root -p ‹p›",
    ]);
}

#[test]
fn a_name_is_judged_by_all_its_parts() {
    assert_only_secrets_go(&[
        "PASS=‹p›",
        "USER=admin PASS=‹w› ./deploy",
        "DB_PASSWORD_ADMIN=‹p›",
        "PASSWORD_DB=‹p›",
        "db_password_replica: ‹p›",
        "API_KEY_OPENAI=‹h32›",
        "{\"apiKeyMaps\": \"‹h32›\"}",
        "SECRET_JWT=‹h32›",
        "TOKEN_GITHUB=‹h32›",
        "CACHE_SECRET=‹h32›",
        "HOST_SECRET=‹h32›",
        "CACHE_TOKEN=‹h32›",
        "FB_PAGE_TOKEN=‹a40›",
        "PASS=1204 FAIL=0",
        "PASS: TestLogin2",
        "PASSWORD_FILE=db2.secret TOKEN_URL=auth2/token PASSWORD_MIN_LENGTH=12",
        "PASSWORD_HASHER=argon2id PASSWORD_STRENGTH=medium TOKEN_ISSUER=shop2024",
        "API_KEY_ID={h32} token_hash={h32} CACHE_KEY={h32}",
        "nextPageToken={a40} page_token={a40}",
        "src/password.rs:12:user2name",
    ]);
}

#[test]
fn types_signs_and_short_words_may_lead_from_a_name_to_its_value() {
    assert_only_secrets_go(&[
        "password: SecretStr = \"‹p›\"",
        "password: >⏎  ‹p›",
        "<password>⏎  ‹p›⏎</password>",
        "<password><![CDATA[‹a20›]]></password>",
        "{\"name\":\"DB_PASSWORD\",\"value\":\"‹w›\"}",
        "the password for db is now ‹p›",
        "db.password:‹p› PAGE_PASSWORD=‹p› DB_PASSWORD_PROD=‹w›",
        "PASSWORD=⏎S3_BUCKET=shop2024",
        "password:⏎  argon2memory: 64",
    ]);
}

#[test]
fn a_password_may_look_like_code_or_a_stand_in() {
    for (before, password, after) in [
        ("DB_PASSWORD=", "Summer.2024", " make"),
        ("DB_PASSWORD=", "Winter2024.Rain", ""),
        ("DB_PASSWORD=", "Tiger(2024)", ""),
        ("DB_PASSWORD=", "Kxa[mQ2vLp8z", ""),
        ("password: ", "Kxa[mQ2vLp8z", ""),
        ("the password is ", "Summer.2024", ""),
        ("mysql -u root -p", "Summer.2024", " shop"),
        ("deploy --password ", "Tiger(2024)", ""),
        ("DB_PASSWORD=", "loveyourdog77", ""),
        ("DB_PASSWORD=", "irreplaceable", ""),
        ("DB_PASSWORD=", "yourself99", ""),
        ("DB_PASSWORD='", "$unshine42", "'"),
        ("curl -u '", "anna:$unshine42", "'"),
    ] {
        let text = format!("{before}{password}{after}");
        assert_eq!(redact(&text), format!("{before}[redacted]{after}"));
    }
    assert_only_secrets_go(&[
        "dict(SECRET_KEY=os.urandom(24), PASSWORD=settings.S3_PASSWORD, TOKEN=getToken())",
        "password = self.0.clone()",
        "API_KEY=sk-your-s3-key DB_PASSWORD=yourpassword TOKEN=REPLACE_ME",
        "psql -c \"ALTER ROLE app WITH PASSWORD '$PW'\" and password='$db_pass'",
    ]);
}

#[test]
fn a_generated_password_is_hardly_ever_kept_whole() {
    let samples = (0..1000).map(|seed| Sample::of("DB_PASSWORD=‹x16›", seed).text);
    let kept: Vec<_> = samples.filter(|text| redact(text) == *text).collect();
    println!("{} of 1000 generated passwords are kept whole", kept.len());
    assert!(kept.len() <= 10, "{kept:?}");
}

#[test]
fn a_long_run_of_near_misses_is_read_to_its_end() {
    for piece in [
        "token=",
        "sk-",
        "key",
        "://a:",
        "mysql ",
        "mysql -p ",
        "login a -u ",
        "bearer ",
        "password \"",
        "echo a ",
        "PRIVATE KEY-----",
        "cookie: a=b; ",
        "password>",
        "/hooks/",
        "pass=$a&",
    ] {
        let token = Sample::of(" -p @ |sudo -S ://⏎ghp_‹a36›", 1);
        let text = piece.repeat(40_000 / piece.len()) + &token.text;
        assert!(redact(&text).ends_with("\n[redacted]"), "{piece}");
    }
}

const NEAR_MISSES: &str = "(token|--secret|PASSWORD|key|Bearer|https|://|@|:|=|\"|'| |\\*|\\\\|é|😀|\u{a0}\
    |“|sk-|eyJ|\\.|/|A1b2|xQ7zK9|word|\n|mysql -p|curl -u |<|>|;|&|\\(|Cookie: | is |\\[redacted]){0,40}";

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_second_redaction_changes_nothing(text in NEAR_MISSES) {
        let once = redact(&text);
        prop_assert_eq!(redact(&once), &*once);
    }

    #[test]
    fn near_misses_keep_their_plain_ending(text in NEAR_MISSES) {
        let text = text + "\nThe end";
        prop_assert!(redact(&text).ends_with("\nThe end"));
    }

    #[test]
    fn plain_words_stay(
        text in "((the|token|password|secret|key|is|bearer|login|mysql|reset|für|密码|42)[,.]?[ \n]){0,30}",
    ) {
        prop_assert_eq!(redact(&text), &*text);
    }

    #[test]
    fn a_token_is_gone_wherever_it_stands_or_is_cut(
        prefix in "ghp_|sk-|xoxb-|AKIA|eyJ",
        body in "7[A-Za-z0-9]{35}",
        before in "(\\PC{0,20}[ \n=(\"/é])?",
        after in "\\PC{0,20}",
        limit in 4..200_usize,
    ) {
        let redacted = excerpt(&format!("{before}{prefix}{body}{after}"), limit);
        prop_assert!(!redacted.contains(&body[..8]), "{redacted}");
        let end = excerpt_of_end(&format!("{before}{prefix}{body}{after}"), limit);
        prop_assert!(!end.contains(&body[body.len() - 8..]) && end.len() <= limit, "{end}");
    }
}
