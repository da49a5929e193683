//! The terminal that stdout is on.

/// `None` if stdout is not a terminal, or the terminal gives no size.
pub fn rows() -> Option<usize> {
    let size = rustix::termios::tcgetwinsize(std::io::stdout()).ok()?;
    (size.ws_row > 0).then_some(size.ws_row.into())
}
