//! Whether text from a session may be served. Every view and report passes through here.

use crate::report::Report;
use crate::status::StatusView;

#[derive(Clone, Copy)]
pub struct Disclosure {
    /// `status.details`
    pub serves_text: bool,
}

impl Disclosure {
    pub fn of_view(self, view: StatusView) -> StatusView {
        if self.serves_text { view } else { view.without_text() }
    }

    pub fn of_report(self, report: Report) -> Report {
        if self.serves_text { report } else { report.without_text() }
    }
}
