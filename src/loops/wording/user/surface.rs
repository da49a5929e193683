//! The commands that a line names, as the user would type them where they read it.

use super::TO_STOP;
use crate::loops::Loop;

/// Where a line is read, which decides the commands that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Surface {
    Session,
    Terminal,
    Run,
}

impl Surface {
    /// A command for this loop, as the user would type it here. A flag is as in ` --max 20`.
    pub fn command(self, current: &Loop, verb: &str, flags: &str) -> String {
        match self {
            _ if verb == "resume" && current.is_job() => format!("`{}`", job_reply(current, flags)),
            Self::Session if current.spec.is_from_header => {
                let settings =
                    flags.split(" --").skip(1).map(|flag| format!(" {}", flag.replace(' ', "=")));
                format!("[[CC_LOOP {verb}{}]]", settings.collect::<String>())
            }
            Self::Session => format!("/persist {verb}{flags}"),
            Self::Run if verb == "resume" => {
                format!(
                    "`claude-hooks run --resume {}{flags}{}`",
                    current.id,
                    to_give_again(current)
                )
            }
            Self::Terminal | Self::Run => {
                format!("`claude-hooks loop {verb} {}{flags}`", current.id)
            }
        }
    }

    pub(super) fn resume(self, current: &Loop, flags: &str) -> String {
        self.command(current, "resume", flags)
    }

    pub(super) fn how_to_stop(self, current: &Loop) -> String {
        TO_STOP.to_owned() + &self.command(current, "cancel", "")
    }
}

/// A reply renews the deadline by itself.
pub(super) fn job_reply(current: &Loop, flags: &str) -> String {
    let flags = flags.replace(" --deadline 1h", "") + &to_give_again(current);
    format!("claude-hooks job reply {}{flags}", current.name())
}

/// Those of Claude Code's flags without which `run --resume` would refuse.
fn to_give_again(current: &Loop) -> String {
    let withheld = current.driver().supervision().map_or(&[][..], |run| run.flags.withheld());
    let mut words = current.exhausted_limits().args();
    words.extend(withheld.iter().map(|name| format!("{name} …")));
    if words.is_empty() { String::new() } else { format!(" -- {}", words.join(" ")) }
}
