//! What `run` reads: Claude Code's flags, and its output.

use claude_hooks::pure::{GivenFlags, Stream};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

const SECRET: &str = "sk-ant-api03-Zx81KqmT0vLp27RwYd4NcB6uHe93";
/// Those that `run` passes on as they are.
const PLAIN_FLAGS: [&[&str]; 5] = [
    &["--model", "opus"],
    &["--allowedTools", "Bash(git *)", "Edit"],
    &["--append-system-prompt", "- be brief, a=b"],
    &["--effort=high"],
    &["-d"],
];
const OTHER_FLAGS: [&[&str]; 5] = [
    &["--max-turns", "3"],
    &["--max-budget-usd=0.5"],
    &["--verbose"],
    &["--output-format", "json"],
    &["--resume", "abc"],
];

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn flags_pass_in_order_and_no_secret_is_stored(
        flags in vec(select([PLAIN_FLAGS, OTHER_FLAGS].concat()), 0..8),
        holder in select(vec!["--mcp-config X", "--settings={\"env\":{\"K\":\"X\"}}"]),
    ) {
        let parse = |words: Vec<&str>| GivenFlags::parse(words.into_iter().map(String::from).collect());
        let plain: Vec<_> = flags.iter().filter(|flag| PLAIN_FLAGS.contains(flag)).copied().collect();
        let given = parse(flags.concat()).unwrap().flags;
        prop_assert_eq!(given.args().collect::<Vec<_>>(), plain.concat());

        let holder = holder.replace('X', SECRET);
        let secret = parse(holder.split(' ').collect()).unwrap().flags;
        let stored = given.clone().updated_by(secret.clone()).without_secrets();
        prop_assert!(!serde_json::to_string(&stored).unwrap().contains(SECRET));
        prop_assert_eq!(stored.withheld().len(), 1);
        prop_assert_eq!(stored.updated_by(secret.clone()), given.updated_by(secret));
    }

    #[test]
    fn each_answer_counts_once_however_it_is_split_and_whatever_lies_between(
        answers in vec((0..3usize, 0..9000u64, 0..900u64, 1..4usize, ".{0,9}"), 0..9),
    ) {
        let mut stream = Stream::default();
        for (id, (agent, input, output, lines, noise)) in answers.iter().enumerate() {
            let agent = [None, Some("a"), Some("b")][*agent];
            let message = json!({ "id": id.to_string(), "usage": { "input_tokens": input } });
            let partial = |event| json!({ "type": "stream_event", "parent_tool_use_id": agent, "event": event });
            let mut all = vec![partial(json!({ "type": "message_start", "message": message }))];
            all.extend(vec![json!({ "type": "assistant", "parent_tool_use_id": agent, "message": message }); *lines]);
            all.insert(*lines, partial(json!({ "type": "message_delta", "usage": { "output_tokens": output } })));
            for line in all {
                stream.read(line.to_string().as_bytes());
                stream.read(noise.as_bytes());
            }
        }
        prop_assert_eq!(stream.tokens(), answers.iter().map(|it| it.1 + it.2).sum::<u64>());
        prop_assert_eq!(stream.turns as usize, answers.iter().filter(|it| it.0 == 0).count());
    }
}
