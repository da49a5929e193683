//! The places where a secret is expected.
//!
//! If a pattern has groups, the one that matches is the candidate. If it has none, the candidate
//! is the value that follows. Patterns match bytes, and `\w` and `\s` are ASCII.
//!
//! To keep the time linear, a pattern must not read far past a match in search of a longer one.

use super::look;
use super::names::Name;
use super::verdict::Candidate;

pub struct Rule {
    pub trigger: Trigger,
    pub pattern: &'static str,
    pub is_secret: fn(&Candidate<'_>) -> bool,
}

/// The cheap test that comes before a pattern is compiled.
pub enum Trigger {
    /// The pattern is tried right after each such name.
    Name(fn(&Name<'_>) -> bool),
    /// The pattern is searched for if the text has a word from each list, in any case.
    Words(&'static [&'static str], &'static [&'static str]),
}

/// One of `$programs`, and later in the same command `$flag`.
///
/// `$words` are programs that sentences name too, as in "start mongo with docker run -p 27017".
/// At most one plain word may stand between such a program and its options.
macro_rules! command {
    (@arguments) => {
        r"(?:[^\n|;&]|[;&][^&\s]|\\\r?\n)*?"
    };
    ($programs:literal, $(or $words:literal,)? $flag:literal) => {
        concat!(
            r"\b(?:(?:", $programs, r")\b", command!(@arguments),
            $(
                "|(?:", $words, r#")(?:\.exe)?["']?(?:[ \t]+[^\s|;&]+)??[ \t]*"#,
                r#"(?:[ \t](?:[-$<"']|\\\r?\n)"#, command!(@arguments), ")??",
            )?
            r")[ \t]", $flag
        )
    };
}

pub const RULES: &[Rule] = &[
    // DB_PASSWORD=…    "apiKey": "…"    env["TOKEN"] = "…"    Authorization: Basic …
    Rule {
        trigger: Trigger::Name(|name| name.is_followed_by(&["=", ":", "?="])),
        pattern: r#"(?x) ["'`*\]\\]* (?:[\ \t]|\xC2\xA0)*
            (?: :\ ?&?\w+\ =\  | := | => | \?= | ={1,3} | :(?:\*\*)? )
            (?:[\ \t]|\xC2\xA0)* (?:[|>]-?\r?\n\ +)?
            (?: ["']? (?i:bearer|basic|token|bot|apikey)\  )?"#,
        is_secret: |found| found.suits_its_name(),
    },
    // <password>…</password>    <key>Token</key><string>…</string>
    Rule {
        trigger: Trigger::Name(|name| name.is_followed_by(&[">", "</key>"])),
        pattern: r"(?:>|</key>\s*<string>)(?:<!\[CDATA\[)?([^<>\]\n]*)(?:</|\]\])",
        is_secret: |found| found.suits_its_name(),
    },
    // name: DB_PASSWORD, value: …    key="Token" value="…"    variable "token" { default = …
    Rule {
        trigger: Trigger::Name(|name| {
            name.is_followed_by(&["value", "Value", ",", "{"])
                && name.is_near_word(&["value", "Value", "default"])
        }),
        pattern: r#"["'\\]*[\s,{]+["'\\]*(?:[Vv]alue|default)["'\\]* *[:=] *"#,
        is_secret: |found| found.suits_its_name(),
    },
    // --password …
    Rule {
        trigger: Trigger::Name(|name| name.is_flag() && name.after.starts_with(' ')),
        pattern: " +",
        is_secret: |found| found.suits_its_name(),
    },
    // define('DB_PASSWORD', '…')    setPassword("…")
    Rule {
        trigger: Trigger::Name(|name| name.is_in_call() && name.is_near_possible_secret()),
        pattern: r#"["'], *|\("#,
        is_secret: |found| found.is_quoted && found.stands_out(),
    },
    // the password for staging is …    requirepass …    | token | … |
    Rule {
        trigger: Trigger::Name(|name| name.is_near_possible_secret()),
        pattern: r#"["'`*]*[ \t]+(?:(?:for|of|on) (?:[\w.@-]+:? ){1,3}?(?:is|was):? |for [\w.@-]+: |(?:is now|is|are|was|to|\|):? +)?"#,
        is_secret: |found| found.stands_out(),
    },
    // password: Some("…")
    Rule {
        trigger: Trigger::Name(|name| {
            name.is_followed_by(&["=", ":"]) && name.is_near_word(&["(\"", "('"])
        }),
        pattern: r#"["']? *[:=] *(?:new )?[\w:.]+\("#,
        is_secret: |found| found.is_quoted && found.stands_out(),
    },
    // the token is: ⏎ …
    Rule {
        trigger: Trigger::Name(|name| {
            name.is_near_word(&[":\n", ":\r"]) && name.is_near_possible_secret()
        }),
        pattern: r"(?: is)?:\r?\n\s*",
        is_secret: |found| found.stands_out() && !found.after.starts_with(':'),
    },
    // Bearer …
    Rule {
        trigger: Trigger::Words(&["bearer "], &[]),
        pattern: r"(?i)\bbearer +",
        is_secret: |found| found.value.len() >= 12 && found.is_unlike_a_word(),
    },
    // Cookie: sessionid=…
    Rule {
        trigger: Trigger::Words(&["cookie:", "cookie\"", "cookie'", "--cookie", " -b "], &["="]),
        pattern: r#"(?i)(?:cookie["']?:?| -b) +["']?([\w.-]+=[^\s;"']*(?:; ?[\w.-]+=[^\s;"']*)*)"#,
        is_secret: |found| found.has_random_cookie(),
    },
    // postgres://user:password@host, where the password may hold / and @
    Rule {
        trigger: Trigger::Words(&["://"], &["@"]),
        pattern: r#"://([^\s/:@"'<>`]*:[^\s@"<>`]*(?:@[^\s@/"'<>`]*)*)@"#,
        is_secret: |found| found.is_login(),
    },
    // https://token@host
    Rule {
        trigger: Trigger::Words(&["://"], &["@"]),
        pattern: r"(?i)https?://([\w.%-]+)@",
        is_secret: |found| found.is_random_literal(),
    },
    // user:password@tcp(host)/db
    Rule {
        trigger: Trigger::Words(&["@tcp("], &[]),
        pattern: r#"\w:([^\s:"']+)@tcp\("#,
        is_secret: |found| found.is_literal(),
    },
    // A webhook's address is its password.
    Rule {
        trigger: Trigger::Words(&["://"], &["hook", "hc-ping.com"]),
        pattern: r"(?x) (?: hooks\.slack\.com/\w+ | hooks\.zapier\.com/hooks/catch | hc-ping\.com
            | /api/webhooks | /webhookb2 | /hooks | /webhooks? ) / ([\w/@-]+)",
        is_secret: |found| found.value.len() >= 14 && look::is_random(found.value),
    },
    // Telegram's bots
    Rule {
        trigger: Trigger::Words(&[":aa"], &[]),
        pattern: r"\d{6}:(AA[\w-]{30,})",
        is_secret: |_| true,
    },
    // Mailchimp's keys end in their data centre.
    Rule {
        trigger: Trigger::Words(
            &["-us1", "-us2", "-us3", "-us4", "-us5", "-us6", "-us7", "-us8", "-us9"],
            &[],
        ),
        pattern: r"\b([0-9a-f]{32})-us\d",
        is_secret: |_| true,
    },
    // The body of a private key, whole or cut off. A mention of its first line has none.
    Rule {
        trigger: Trigger::Words(&["private key"], &["-----"]),
        pattern: r#"(?x) PRIVATE\ KEY(?:\ BLOCK)?----- (?:
              ( (?:[\s\w+/="',:.>\#\\()] | \w-\w)* ) -----END
            | ( (?: (?:[\s"',>\#]|\\+[nr])*
                    (?:[A-Za-z0-9+/=]{20,} | (?:Proc-Type|DEK-Info):\ [\w,-]+) )+ ) )"#,
        is_secret: |found| look::longest_run(found.value) >= 12 && look::is_random(found.value),
    },
    // A password's hash, as in /etc/shadow
    Rule {
        trigger: Trigger::Words(
            &["$2a$", "$2b$", "$2y$", "$5$", "$6$", "$y$", "$apr1$", "$argon2"],
            &[],
        ),
        pattern: r"\$(?:2[aby]|[56y]|apr1|argon2\w+)\$([\w./$=,+]{20,})",
        is_secret: |_| true,
    },
    // host:5432:db:user:password, as in .pgpass
    Rule {
        trigger: Trigger::Words(&[":5432:", ":*:"], &[]),
        pattern: r":(?:5432|\*):[\w*-]+:[A-Za-z_][\w-]*:",
        is_secret: |found| found.is_literal(),
    },
    // CREATE USER … IDENTIFIED BY '…'    ConvertTo-SecureString "…"
    Rule {
        trigger: Trigger::Words(&["identified ", "password '", "-securestring "], &["'", "\""]),
        pattern: r"(?i:identified (?:with \w+ )?by|(?:with|encrypted|login) password|-securestring(?: -string)?) +",
        is_secret: |found| found.is_quoted && found.is_literal(),
    },
    // auth=("user", "…")    smtp.login("user", "…")
    Rule {
        trigger: Trigger::Words(
            &["auth=(", "auth(", "login(", "credential(", "credentials("],
            &[","],
        ),
        pattern: r#"(?i)(?:auth=?|login|credentials?)\(["']?[\w.@-]+["']?, *"#,
        is_secret: |found| found.is_quoted && found.is_unlike_a_word(),
    },
    // connect("host", "root", "…")    getConnection(url, "user", "…")
    Rule {
        trigger: Trigger::Words(&["connect(", "connection("], &[","]),
        pattern: r#"(?i)connect(?:ion)?\([^\s,()]+, *["'][\w.@-]+["'], *"#,
        is_secret: |found| found.is_quoted && found.is_unlike_a_word(),
    },
    // curl -u user:password
    Rule {
        trigger: Trigger::Words(
            &["curl ", "http ", "smbclient "],
            &[" -u", "user ", "user=", " -a ", "--auth "],
        ),
        pattern: command!("curl|http|smbclient", "(?:-[uU] ?|--(?:proxy-)?user[ =]|-a |--auth )"),
        is_secret: |found| found.is_login(),
    },
    // mysql -pPASSWORD, where a blank after -p means that it will ask
    Rule {
        trigger: Trigger::Words(&["mysql", "mariadb", "7z", "rar "], &[" -p"]),
        pattern: command!(r"mysql\w+|mariadb-\w+|7za?|(?:un)?rar", or "mysql|mariadb", "-p"),
        is_secret: |found| found.is_argument(),
    },
    // sshpass -p PASSWORD
    Rule {
        trigger: Trigger::Words(&["sshpass", "login ", "mongo", "mosquitto_"], &[" -p"]),
        pattern: command!(
            "sshpass|mongo(?:sh|dump|restore|export|import)|mosquitto_[ps]ub",
            or "login|mongo",
            "-[pP] ?"
        ),
        is_secret: |found| found.is_argument(),
    },
    // sqlcmd -P PASSWORD
    Rule {
        trigger: Trigger::Words(&["sqlcmd", "zip ", "ipmitool", "bcp "], &[" -p"]),
        pattern: command!("sqlcmd|(?:un)?zip|ipmitool|bcp", "-P ?"),
        is_secret: |found| found.is_argument(),
    },
    // redis-cli -a PASSWORD
    Rule {
        trigger: Trigger::Words(&["redis-cli", "valkey-cli"], &[" -a "]),
        pattern: command!("redis-cli|valkey-cli", "-a "),
        is_secret: |found| found.is_argument(),
    },
    // ldapsearch -w PASSWORD
    Rule {
        trigger: Trigger::Words(&["ldap", "-generic-password"], &[" -w "]),
        pattern: command!("ldap[a-z]+|add-generic-password", "-w "),
        is_secret: |found| found.is_argument(),
    },
    // snmpwalk -c COMMUNITY
    Rule {
        trigger: Trigger::Words(&["snmp"], &[" -c "]),
        pattern: command!("snmp[a-z]+", "-c "),
        is_secret: |found| found.is_unlike_a_word(),
    },
    // sqlplus USER/PASSWORD@db
    Rule {
        trigger: Trigger::Words(&["sqlplus ", "expdp ", "impdp ", "jdbc:oracle:"], &["/"]),
        pattern: r"(?:(?:sqlplus|expdp|impdp) (?:-\w+ )?|jdbc:oracle:\w+:)\w+/([^\s@]+)",
        is_secret: |found| found.is_argument(),
    },
    // net user NAME PASSWORD
    Rule {
        trigger: Trigger::Words(&["net user ", "rabbitmqctl "], &[]),
        pattern: r"\b(?:net user|rabbitmqctl (?:add_user|change_password)) [\w.-]+ ",
        is_secret: |found| found.is_unlike_a_word(),
    },
    // gh secret set NAME --body VALUE
    Rule {
        trigger: Trigger::Words(&["secret set "], &[" -b ", "--body", "--value"]),
        pattern: command!("secret set", "(?:-b|--body|--value)[ =]"),
        is_secret: |found| found.is_argument(),
    },
    // htpasswd -b FILE USER PASSWORD
    Rule {
        trigger: Trigger::Words(&["htpasswd -"], &[]),
        pattern: r"htpasswd -(?:\w*n\w*b\w*|\w*b\w*n\w*|\w*b\w* \S+) \S+ ",
        is_secret: |found| found.is_argument(),
    },
    // echo PASSWORD | sudo -S
    Rule {
        trigger: Trigger::Words(&["sudo -s", "chpasswd", "-stdin", "--with-token"], &["echo "]),
        pattern: r#"echo (?:-n )?["']?([^\s"'|]+)["']? *\| *(?:sudo -S|(?:sudo )?chpasswd|[\w ./:-]+(?:-stdin|--with-token))"#,
        is_secret: |found| found.is_argument(),
    },
];
