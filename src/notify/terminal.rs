//! The escape sequence that raises a terminal's own notification.

use super::notice::Notice;
use crate::{sys, text};

/// One kind only, since several terminals know more than one and would show each. The bell is
/// for those that know none, and for tmux.
pub fn sequence(notice: &Notice) -> String {
    let (title, message) = (notice.title.replace(';', ","), text::one_line(&notice.message, 240));
    let is_term = |name| sys::var("TERM").is_some_and(|term| term.starts_with(name));
    let payload = if sys::var("KITTY_WINDOW_ID").is_some() {
        format!("99;;{message}")
    } else if sys::var("VTE_VERSION").is_some() || is_term("foot") || is_term("rxvt") {
        format!("777;notify;{title};{}", message.replace(';', ","))
    } else {
        format!("9;{message}")
    };
    format!("\x1b]{payload}\x07\x07")
}
