use claude_hooks::pure::{
    Author, Event, Hours, Kind, Placeholders, Setting, Settings, Spec, Usage, decode, duration,
    one_line, parse_config, plain_output, syntax,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::laws;

/// Text made of the pieces that a parser looks for, with a little noise.
fn soup(pieces: &'static str) -> impl Strategy<Value = String> {
    let piece = select(pieces.split('|').collect::<Vec<_>>()).prop_map(String::from);
    vec(prop_oneof![9 => piece, 1 => any::<char>().prop_map(String::from)], 0..14)
        .prop_map(|all| all.concat())
}

const OPTIONS: [&str; 11] = [
    "--reserve 30%",
    "--plan a.md",
    "--protect *.lock",
    "--protect-tests",
    "--away",
    "--budget 2M",
    "--deadline 7 am",
    "--rounds 2",
    "--name x",
    "--confirm-model opus",
    "--goal 'it works'",
];

const TRANSCRIPT: &str = concat!(
    r#"{"type":"assistant","timestamp":"2026-01-01T00:00:09Z","message":{"usage":{"input_tokens":18446744073709551615,"cache_read_input_tokens":5,"cache_creation":{"ephemeral_1h_input_tokens":1}}}}"#,
    "\n|",
    r#"{"type":"user","timestamp":"9999-12-30T00:00:00Z"}|{"type":"system","subtype":"compact_boundary"}|"#,
    r#"{"type":"assistant","isApiErrorMessage":true,"timestamp":1}|{"type":"queue-operation","operation":"enqueue"}"#,
    "|\n|\n|\r\n|{\"usage\""
);

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn extra_usage_is_read_only_from_a_full_window_that_may_be_paid_for(
        used in select(vec!["0", "99.9", "100", "1e9", "-1", "null", "\"100\"", "{}"]),
        is_enabled in select(vec!["true", "false", "null", "1"]),
        reset in select(vec!["\"2027-01-01T00:00:00.123456+00:00\"", "\"soon\"", "null", "7"]),
        cut in 0..400usize,
    ) {
        let limits = format!(r#"{{"five_hour":{{"utilization":{used},"resets_at":{reset}}},"extra_usage":{{"is_enabled":{is_enabled}}}}}"#);
        let line = format!(r#"{{"response":{{"response":{{"rate_limits":{limits}}}}}}}"#);
        let is_extra = is_enabled == "true" && matches!(used, "100" | "1e9");
        let read = Usage::of_answer(&line.as_bytes()[..cut.min(line.len())]);
        prop_assert_eq!(read.map(|usage| usage.is_extra), (cut >= line.len()).then_some(is_extra));
    }

    #[test]
    fn any_hours_are_refused_or_read_back_as_they_are_shown(text in soup("7|07|24|12|:00|:30|am| pm|noon|-|-|–| ")) {
        if let Ok(hours) = Hours::read(&text.into()) {
            prop_assert_eq!(Hours::read(&hours.show()), Ok(hours));
        }
    }

    #[test]
    fn hours_last_from_their_start_to_their_end(start in 0..24_i8, end in 0..24_i8, minutes in 0..3000_i64) {
        // A day on which no time zone's clock is changed.
        let now = jiff::Timestamp::from_second(1_768_176_000 + minutes * 60).unwrap();
        let hour = jiff::tz::TimeZone::system().to_datetime(now).hour();
        let hours = Hours::read(&format!("{start}:00 - {end}:00").into());
        let is_within = (hour - start).rem_euclid(24) < (end - start).rem_euclid(24);
        prop_assert_eq!(hours.ok().map(|it| it.opens_at(now).is_none()), (start != end).then_some(is_within));
    }

    #[test]
    fn any_header_obeys_its_law(attributes in soup(" | |goal=|max=|min=|3|1h|\"|'|“|”|\\|]|,|\n|x| check='a b'| plan=| protect=| protect_tests|*| budget=|2M| away| deadline=|7am"), task in ".{0,9}") {
        laws::header(&format!("name=a {attributes}]]{task}"));
    }

    #[test]
    fn a_header_reads_the_same_however_it_is_typed(
        before in "[ \r\n]{0,3}",
        tag in "(?i-u:cc_loop) {1,2}(?i-u:name) ?= ?",
        (open, close) in select(vec![("\"", "\""), ("'", "'"), ("“", "”"), ("‘", "’"), ("", "")]),
        name in "[a-z][a-z0-9é-]{0,8}",
        newline in "\r?\n",
        task in "[!-~]([ -~\n]{0,30}[!-~])?",
    ) {
        let spec = laws::started_by(&format!("{before}[[{tag}{open}{name}{close}]]{newline}{task}")).unwrap();
        prop_assert_eq!((spec.name, spec.task), (Some(name), task));
    }

    #[test]
    fn any_slash_command_obeys_its_law(rest in soup(" | | |fix|--| --max| --goal| --criteria| --plan| --protect| --protect-tests| a.md| --budget| 2M|$| --away| --deadline| 7|am|é|—min|=| 3|1h|\"|'|`|\\|\n|(")) {
        laws::slash(&rest);
    }

    #[test]
    fn an_option_outside_quotes_is_taken_or_refused(
        before in soup(" | |fix|it's|\n|(|,|.|--verbose| --max 3"),
        option in select(OPTIONS.to_vec()),
        after in soup(" | | it|\n| --max 3| --check 'make'"),
        stray_quote in select(vec!["", " \" ", " ' ", " ` ", " “ "]),
        punctuation in "[ .,)\n]",
    ) {
        // The noise must not open a real quotation.
        let before = before.replace(['`', '"', '“', '‘'], "").replace('\'', "t's");
        let typed = format!("/persist go{stray_quote}{before} {option}{punctuation}{after}");
        let name = option.split(' ').next().unwrap();
        prop_assert!(laws::started_by(&typed).is_none_or(|spec| !spec.task.contains(name)));
    }

    #[test]
    fn an_option_in_mid_sentence_is_refused_with_both_meanings(option in select(OPTIONS.to_vec()), more in "[ .,] [a-z]{3,9}") {
        let why = syntax::parse(&format!("/persist fix {option}{more} now")).unwrap().1.unwrap_err().to_string();
        prop_assert!(why.contains("If it is an option") && why.contains("`backticks`"), "{why}");
    }

    #[test]
    fn an_option_in_quotes_is_part_of_the_task(
        options in vec(select(OPTIONS.to_vec()), 1..3),
        (open, close) in select(vec![("`", "`"), ("\"", "\""), ("“", "”"), ("(`x ", "`)"), ("\n```\n", "\n```")]),
        more in "( now)?",
    ) {
        let task = format!("fix it's {open}{}{close}{more}", options.join(" "));
        let spec = laws::started_by(&format!("/persist {task} --max 3")).unwrap();
        prop_assert_eq!(spec, Spec { task, max: Some(3), ..Spec::default() });
    }

    #[test]
    fn a_run_of_options_reads_the_same_in_any_order_and_at_either_end(
        options in Just(vec!["--plan a.md", "--protect '*.lock'", "--protect-tests", "--away", "--budget 2M", "--deadline 7 am", "--max 3", "--criteria it builds"]).prop_shuffle(),
        leading in 0..=8usize,
    ) {
        let (before, after) = options.split_at(leading);
        let typed = format!("/persist {}\nfix it {}", before.join(" "), after.join(" "));
        let tidy = "/persist --plan=a.md --protect=*.lock --protect-tests --away --budget=2000000 --deadline=07:00 --max=3 --criteria='it builds' fix it";
        prop_assert!(laws::started_by(tidy).unwrap().protect_tests);
        prop_assert_eq!(laws::started_by(&typed), laws::started_by(tidy));
    }

    #[test]
    fn the_configs_protection_is_added_once_and_takes_none_away(own in "[ab]", configured in vec("[a-c]", 0..4), switches: (bool, bool)) {
        let spec = laws::started_by(&format!("[[CC_LOOP name=a protect={own} protect_tests={}]] go", switches.0)).unwrap();
        let settings = Settings { protect: configured.clone(), protect_tests: switches.1, ..Settings::default() };
        let added = spec.with_defaults(&settings);
        prop_assert!(added.protect[0] == own && configured.iter().all(|glob| added.protect.contains(glob)));
        prop_assert_eq!(added.protect_tests, switches.0 || switches.1);
        prop_assert_eq!(added.clone().with_defaults(&settings), added);
    }

    #[test]
    fn any_duration_obeys_its_law(text in soup("1|9|0|.| |,|s|m|h|d|min|Hours|-")) {
        laws::duration(&text);
    }

    #[test]
    fn the_parts_of_a_duration_add_up_in_any_order(
        parts in vec((1..50u64, select(vec![("s", 1), ("Secs", 1), ("M", 60), (" minutes", 60), ("hr", 3600), ("DAY", 86_400)])), 1..5),
        gap in " ?",
    ) {
        let text: String = parts.iter().map(|(count, (unit, _))| format!("{count}{unit}{gap}")).collect();
        let seconds: u64 = parts.iter().map(|(count, (_, unit))| count * unit).sum();
        prop_assert_eq!(duration::parse(&text).unwrap().as_secs(), seconds);
    }

    #[test]
    fn any_message_obeys_the_markers_law(message in soup("[[|]]|[[LOOP_DONE]]|[[loop_blocked|\n|\r| |*|`|why|Done.|```|:|é")) {
        laws::marker(&message);
    }

    #[test]
    fn any_transcript_obeys_its_law(start in soup(TRANSCRIPT), long_line in 0..20_000usize, end in soup(TRANSCRIPT)) {
        laws::transcript(format!("{start}{}{end}", "x".repeat(long_line)).as_bytes());
    }

    #[test]
    fn any_event_obeys_its_law(id in soup(".|..|/|a|\\u0000|\\ud83d"), more in soup(r#","prompt":|"x"|7|null|,"background_tasks":|[{}]"#)) {
        laws::event(format!(r#"{{"hook_event_name":"Stop","session_id":"{id}"{more}}}"#).as_bytes());
    }

    #[test]
    fn an_editors_blocks_are_no_part_of_a_prompt(
        blocks in vec(("opened_file|selection", soup("a.txt|<|>|\n|[[CC_LOOP done]]|</b>"), "\n{0,2}"), 0..3),
        typed in "[a-z\\[/][ -~\n]{0,20}",
    ) {
        let blocks: String = blocks.iter().map(|(name, text, gap)| format!("<ide_{name}>{text}</ide_{name}>{gap}")).collect();
        let event = serde_json::json!({ "hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": blocks + &typed });
        let kind = Event::parse(event.to_string().as_bytes()).unwrap().unwrap().kind;
        let is_as_typed = matches!(&kind, Kind::Prompt { text, author: Author::Person } if *text == typed);
        prop_assert!(is_as_typed, "{kind:?}");
    }

    #[test]
    fn a_config_file_names_only_lines_that_it_has(text in soup("[loop]\n|a = 1\n|b.c = [1]\n|\n|#|=|\"|[|'''")) {
        let lines = match parse_config(&text) {
            Ok(entries) => entries.iter().map(|entry| entry.line).collect(),
            Err(error) => vec![error.line],
        };
        prop_assert!(lines.iter().all(|line| (1..=text.split('\n').count()).contains(line)));
    }

    #[test]
    fn text_reads_the_same_in_any_encoding(text in "[a-zé語😀\n]{0,20}") {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        prop_assert_eq!(&decode(windows.as_bytes()), &text);
        prop_assert_eq!(decode(&windows.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>()), text);
    }

    #[test]
    fn a_placeholder_is_one_argument_whatever_it_holds(value in soup("$X|${X}| |'|\"|\\|\n|$(")) {
        prop_assume!(!value.contains('\0'));
        let placeholders = Placeholders { prefix: "P_", values: vec![("X", value.clone())], lists: vec![] };
        let command = placeholders.command("run $X '-${X}-'").unwrap();
        prop_assert_eq!(command.get_args().collect::<Vec<_>>(), [value.as_str(), &format!("-{value}-")]);
    }

    #[test]
    fn texts_that_differ_in_a_gap_are_shown_differently(gaps in proptest::sample::subsequence(vec![" ", "  ", "\t", "\n"], 2), word in "[a-z']{1,5}") {
        let shown = |gap: &str| one_line(&format!("{word}{gap}{word}"), 40);
        prop_assert_ne!(shown(gaps[0]), shown(gaps[1]));
    }

    #[test]
    fn a_line_for_a_terminal_is_short_and_inert(text in soup("\x1b[31m|\n|\r| |語|\u{9b}|word"), limit in 3..40usize) {
        let line = one_line(&text, limit);
        prop_assert!(line.len() <= limit && !line.contains(char::is_control));
        prop_assert!(!plain_output(&text).contains('\x1b'));
    }
}
