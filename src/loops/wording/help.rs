//! `/persist help`.

use crate::loops::request::setting::SETTINGS;
use crate::loops::request::syntax::Spelling;

pub fn text(spelling: Spelling) -> String {
    let (example, commands) = match spelling {
        Spelling::Slash => (
            "/persist fix the parser --check \"cargo test\" --away --budget 2M",
            "/persist status | report | cancel | done | resume | trust",
        ),
        Spelling::Header => (
            "[[CC_LOOP name=parser check=\"cargo test\" away budget=2M]] Fix the parser.",
            "[[CC_LOOP status]], and likewise report, cancel, done, resume and trust",
        ),
    };
    let usages = SETTINGS.iter().map(|setting| match (spelling, setting.shape.value_name()) {
        (Spelling::Slash, Some(value)) => format!("--{} {value}", setting.long_flag()),
        (Spelling::Slash, None) => format!("--{}", setting.long_flag()),
        (Spelling::Header, Some(value)) => format!("{}={value}", setting.key),
        (Spelling::Header, None) => setting.key.into(),
    });
    let usages: Vec<String> = usages.collect();
    let width = usages.iter().map(String::len).max().unwrap_or_default();
    let settings = usages
        .iter()
        .zip(SETTINGS)
        .map(|(usage, setting)| format!("\n  {usage:<width$}  {}", setting.help));
    format!(
        "A loop sends the agent back until its task is done:\n  {example}\nSettings:{}\nCommands:\n  {commands}",
        settings.collect::<String>()
    )
}
