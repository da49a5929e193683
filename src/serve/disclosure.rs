//! Whether text from a session may be served. It is asked for every view and report.

use std::path::PathBuf;

use crate::config::Config;
use crate::report::Report;
use crate::status::StatusView;

#[derive(Clone)]
pub struct Disclosure {
    pub claude_dir: Option<PathBuf>,
}

impl Disclosure {
    pub fn of_view(&self, view: StatusView) -> StatusView {
        if self.serves_text() { view } else { view.without_text() }
    }

    pub fn of_report(&self, report: Report) -> Report {
        if self.serves_text() { report } else { report.without_text() }
    }

    /// Read each time: a rebuild that turns it off does not restart the service.
    pub fn serves_text(&self) -> bool {
        Config::load_host(self.claude_dir.as_deref()).settings.status_details
    }
}
