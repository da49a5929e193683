//! Puts our registrations into the text of a settings file, and takes them out again.

use anyhow::{Context, bail};
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use super::layout::{Container, Style};
use crate::claude::settings::registration::Handler;

/// The same text with exactly the `wanted` groups of ours. Those already right stay where they are.
pub fn with_hooks(text: &str, wanted: &Map<String, Value>) -> anyhow::Result<String> {
    rewrite(text, wanted, &[])
}

/// An event that held only our entries goes with them, unless it is one of `events_to_keep`.
fn rewrite(
    text: &str,
    wanted: &Map<String, Value>,
    events_to_keep: &[&str],
) -> anyhow::Result<String> {
    let style = Style::of(text);
    let (before, body, after) = frame(text);
    if body.is_empty() {
        return with_hooks(&format!("{text}{{}}{}", style.newline), wanted);
    }
    serde_json::from_str::<IgnoredAny>(text.trim_start_matches('\u{feff}'))
        .context("it is not valid JSON")?;
    let mut root = Container::object(body).context("it must hold a JSON object")?;
    if root.member("hooks").is_none() && !wanted.is_empty() {
        root.push("hooks", &json!({}), style, 1)?;
    }
    let is_repeated = root.items.iter().filter(|item| item.key == "hooks").count() > 1;
    let Some(hooks) = root.member("hooks") else { return Ok(text.into()) };
    let mut events = Container::object(&hooks.value).context("its \"hooks\" must be an object")?;
    let was_empty = events.items.is_empty();
    add_wanted(&mut events, wanted, style)?;
    remove_unwanted(&mut events, wanted, events_to_keep);
    hooks.value = events.to_string();
    // Removing a repeated key would bring the earlier one into force.
    if events.items.is_empty() && !was_empty && !is_repeated {
        root.retain(|item| item.key != "hooks");
    }
    Ok(format!("{before}{root}{after}"))
}

pub fn without_hooks(text: &str) -> anyhow::Result<String> {
    if frame(text).1.is_empty() {
        return Ok(text.into());
    }
    with_hooks(text, &Map::new())
}

/// Like [`without_hooks`], but an empty list that the user had in `original` is kept.
pub fn without_hooks_added_to(original: &str, text: &str) -> anyhow::Result<String> {
    let events = Container::object(frame(original).1)
        .and_then(|mut root| Container::object(&root.member("hooks")?.value));
    let empty_events = events.iter().flat_map(|events| &events.items);
    let empty_events = empty_events.filter(|event| reads_as(&event.value, &json!([])));
    rewrite(text, &Map::new(), &Vec::from_iter(empty_events.map(|event| event.key.as_str())))
}

/// Splits off a byte order mark and the space around the document.
fn frame(text: &str) -> (&str, &str, &str) {
    let is_space = |c: char| c.is_ascii_whitespace();
    let rest = text.trim_start_matches('\u{feff}').trim_start_matches(is_space);
    let body = rest.trim_end_matches(is_space);
    (&text[..text.len() - rest.len()], body, &rest[body.len()..])
}

fn add_wanted(
    events: &mut Container,
    wanted: &Map<String, Value>,
    style: Style<'_>,
) -> anyhow::Result<()> {
    for (event, wanted) in wanted {
        let Some(item) = events.member(event) else {
            events.push(event, wanted, style, 2)?;
            continue;
        };
        let Some(mut groups) = Container::array(&item.value) else {
            bail!("its \"hooks.{event}\" must be a list")
        };
        for group in wanted.as_array().into_iter().flatten() {
            if !groups.items.iter().any(|present| reads_as(&present.value, group)) {
                groups.push("", group, style, 3)?;
            }
        }
        item.value = groups.to_string();
    }
    Ok(())
}

fn remove_unwanted(events: &mut Container, wanted: &Map<String, Value>, events_to_keep: &[&str]) {
    let mut seen = std::collections::HashSet::new();
    events.retain(|event| {
        let is_repeated = !seen.insert(event.key.clone());
        let Some(mut groups) =
            Container::array(&event.value).filter(|groups| !groups.items.is_empty())
        else {
            return true;
        };
        let mut to_keep: Vec<_> =
            wanted.get(&event.key).and_then(Value::as_array).into_iter().flatten().collect();
        groups.retain(|group| {
            match to_keep.iter().position(|wanted| reads_as(&group.value, wanted)) {
                Some(index) => {
                    to_keep.swap_remove(index);
                    true
                }
                None => remove_ours(&mut group.value),
            }
        });
        event.value = groups.to_string();
        !groups.items.is_empty() || is_repeated || events_to_keep.contains(&event.key.as_str())
    });
}

/// Takes our handlers out of a group, and tells whether it is still worth keeping.
fn remove_ours(text: &mut String) -> bool {
    let Some(mut group) = Container::object(text) else { return true };
    let Some(list) = group.member("hooks") else { return true };
    let Some(mut handlers) =
        Container::array(&list.value).filter(|handlers| !handlers.items.is_empty())
    else {
        return true;
    };
    handlers.retain(|handler| {
        !serde_json::from_str(&handler.value).is_ok_and(|handler: Handler| handler.is_generated())
    });
    list.value = handlers.to_string();
    *text = group.to_string();
    !handlers.items.is_empty()
}

fn reads_as(text: &str, value: &Value) -> bool {
    serde_json::from_str::<Value>(text).is_ok_and(|read| read == *value)
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::time::Duration;

    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::claude::Source;
    use crate::claude::settings::registration;

    const SPACE: &str = "( |\t|\n|\r\n){0,3}";

    fn ours(command: &str) -> Map<String, Value> {
        registration::hooks(Path::new(command), Source::User, None, Duration::from_secs(60))
            .unwrap()
    }

    fn spaced(text: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
        (SPACE, text, SPACE).prop_map(|(before, text, after)| before + &text + &after)
    }

    fn members(
        keys: &'static [&'static str],
        value: impl Strategy<Value = String>,
    ) -> impl Strategy<Value = String> {
        let key = spaced(select(keys).prop_map(|key| format!("\"{key}\"")));
        vec((key, spaced(value)).prop_map(|(key, value)| format!("{key}:{value}")), 1..4)
            .prop_map(|all| all.join(","))
    }

    fn settings() -> impl Strategy<Value = String> {
        const VALUES: &[&str] = &[
            "1.10",
            "123456789012345678901234567890",
            r#""\u00e9 é, \/ }""#,
            "[ ]",
            r#"{"hooks":1}"#,
        ];
        const GROUPS: &[&str] =
            &[r#"{"hooks":[{"command":"say"}]}"#, r#"{ "hooks" : [ ] }"#, "null"];
        let others = members(&["env", "a,b", r"\u0041"], select(VALUES).prop_map(String::from));
        let groups = vec(spaced(select(GROUPS).prop_map(String::from)), 1..3)
            .prop_map(|all| format!("[{}]", all.join(",")));
        let hooks = members(&["Stop", "PreToolUse", "Unknown"], groups)
            .prop_map(|events| format!("\"hooks\":{{{events}}}"));
        let body = vec(prop_oneof![others, spaced(hooks)], 1..4)
            .prop_map(|all| format!("{{{}}}", all.join(",")));
        ("\u{feff}?", spaced(body)).prop_map(|(mark, body)| mark + &body)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn installing_upgrading_and_removing_gives_back_every_byte(original in settings()) {
            let installed = with_hooks(&original, &ours("/old")).unwrap();
            let upgraded = with_hooks(&installed, &ours("/new")).unwrap();
            prop_assert_eq!(&with_hooks(&upgraded, &ours("/new")).unwrap(), &upgraded);
            let read: Value = serde_json::from_str(frame(&upgraded).1).unwrap();
            for (event, wanted) in ours("/new") {
                prop_assert!(read["hooks"][&event].as_array().unwrap().ends_with(wanted.as_array().unwrap()));
            }
            prop_assert_eq!(without_hooks(&upgraded).unwrap(), original);
        }

        #[test]
        fn a_file_cut_short_is_refused(original in settings(), cut: prop::sample::Index) {
            let body = frame(&original).1;
            let cut = body.floor_char_boundary(1 + cut.index(body.len() - 1));
            prop_assert!(with_hooks(&body[..cut], &ours("/new")).is_err());
        }
    }
}
