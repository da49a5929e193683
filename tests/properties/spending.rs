//! Amounts, times of day, and what is read from a transcript or a tool call.

use std::io::Write;

use claude_hooks::pure::{Cursor, ToolCall, time_of_day, tokens};
use jiff::Timestamp;
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::json;

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_shown_amount_reads_back_as_at_most_one_percent_less(digits in 1000..10_000u64, zeros in 0..9u32) {
        let amount = digits * 10u64.pow(zeros);
        let read = tokens::parse(&tokens::show(amount)).unwrap();
        prop_assert!(read <= amount && amount - read <= amount / 100);
        prop_assert_eq!(tokens::parse(&amount.to_string()), Ok(amount));
    }

    #[test]
    fn no_amount_is_money_or_smaller_than_a_request(text in "[0-9.,_ kMbe$€é-]{0,9}") {
        if let Ok(amount) = tokens::parse(&text) {
            prop_assert!(amount >= 1000 && !text.contains(['$', '€', '-', 'e']));
        }
    }

    #[test]
    fn a_time_reads_the_same_on_either_clock(hour in 0..24i8, minute in 0..60i8, style in "%H:%M|%-I:%M ?%[pP]") {
        let time = jiff::civil::time(hour, minute, 0, 0);
        prop_assert_eq!(time_of_day::parse(&time.strftime(&style).to_string()), Some(time));
    }

    #[test]
    fn nothing_is_both_a_time_and_a_duration(text in "[0-9:. apmhé+-]{0,8}") {
        prop_assert!(time_of_day::parse(&text).is_none() || claude_hooks::pure::duration::parse(&text).is_err());
    }

    #[test]
    fn a_transcript_counts_the_same_wherever_its_writes_are_cut(
        answers in vec((vec(0..9000u64, 1..4), "[^\n]{0,20}"), 0..8),
        write_size in 20..400usize,
    ) {
        let mut text = String::new();
        for (id, (parts, noise)) in answers.iter().enumerate() {
            for tokens in parts {
                let message = json!({ "id": id.to_string(), "usage": { "output_tokens": tokens, "cache_read_input_tokens": 7 } });
                text += &format!("{}\n{noise}\n", json!({ "type": "assistant", "timestamp": Timestamp::MAX, "message": message }));
            }
        }
        let mut file = tempfile::NamedTempFile::new().unwrap();
        let (mut cursor, mut tenths) = (Cursor::seek(file.path(), Timestamp::MIN).unwrap(), 0);
        for piece in text.as_bytes().chunks(write_size) {
            file.write_all(piece).unwrap();
            tenths += cursor.advance(Timestamp::MIN).unwrap();
        }
        let expected: u64 = answers.iter().map(|(parts, _)| 10 * parts.iter().max().unwrap() + 7).sum();
        prop_assert_eq!(tenths, expected);
        prop_assert_eq!(Cursor::seek(file.path(), Timestamp::MIN).unwrap().advance(Timestamp::MIN).unwrap(), expected);
    }

    #[test]
    fn a_calls_outcome_ignores_digits_order_and_description(text in "[a-z ]{0,20}", [one, other]: [u32; 2], extra in "[a-z]") {
        let outcome = |input, result: String| {
            let event = json!({ "tool_name": "Bash", "tool_input": input, "tool_response": { "stdout": result } });
            ToolCall::of_event(event.to_string().as_bytes()).outcome()
        };
        let first = outcome(json!({ "a": 1, "b": 2 }), format!("{text}{one}{text}"));
        prop_assert_eq!(first, outcome(json!({ "b": 2, "description": extra, "a": 1 }), format!("{text}{other}{text}")));
        prop_assert_ne!(first, outcome(json!({ "a": 1, "b": 2 }), format!("{text}{one}{text}{extra}")));
    }
}
