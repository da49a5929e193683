//! The API error that ended a turn. Its event has only a code; the rest is in the transcript.

use std::time::Duration;

use crate::claude::hooks::event::means_context_full;
use crate::claude::json::Object;
use crate::sys::clock::{self, Timestamp};

/// Claude Code goes on some 100 s after a reset, at a time that it picks at random.
const OWN_RESUME_TAKES: Duration = Duration::from_secs(180);
/// It does not wait for a reset that is further off.
const OWN_RESUME_REACH: Duration = Duration::from_secs(86_400);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ApiError {
    /// As in `rate_limit`.
    pub code: String,
    pub context_full: bool,
    /// When the usage limit resets. 2.1.220 does not say.
    pub resets_at: Option<Timestamp>,
    /// `None` if only the event was seen.
    pub(super) at: Option<Timestamp>,
    status: Option<u16>,
    needs_payment: bool,
}

/// What the API has said of a usage limit in refusing a request.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::claude) struct Refusal {
    resets_at: Option<Timestamp>,
    needs_payment: bool,
}

impl Refusal {
    pub(in crate::claude) fn of(quota: &Object<'_>) -> Self {
        let is_refused = quota.text("status").is_none_or(|status| status == "rejected");
        let resets_at = quota.get("resetsAt").and_then(|at| Timestamp::from_second(at).ok());
        Self {
            resets_at: resets_at.filter(|_| is_refused),
            needs_payment: quota.text("errorCode").as_deref() == Some("credits_required"),
        }
    }
}

impl ApiError {
    pub(super) fn of_line(fields: &Object<'_>) -> Self {
        Self::with_refusal(fields, Refusal::of(&fields.object("quotaLimits")))
    }

    /// In stream-json output the limit has a line of its own, before this one.
    pub(in crate::claude) fn of_stream(fields: &Object<'_>, refusal: Refusal) -> Self {
        let is_limit = fields.text("error").as_deref() == Some("rate_limit");
        Self::with_refusal(fields, if is_limit { refusal } else { Refusal::default() })
    }

    fn with_refusal(fields: &Object<'_>, Refusal { resets_at, needs_payment }: Refusal) -> Self {
        let mut texts = fields.object("message").list("content").filter_map(|it| it.text("text"));
        Self {
            code: fields.text("error").unwrap_or_default(),
            context_full: texts.any(|text| means_context_full(&text)),
            resets_at,
            at: fields.get("timestamp"),
            status: fields.get("apiErrorStatus"),
            needs_payment,
        }
    }

    /// The status comes only with the result.
    pub(in crate::claude) fn complete_with(&mut self, result: &Object<'_>) {
        self.status = self.status.or(result.get("api_error_status"));
    }

    pub fn of_code(code: &str) -> Self {
        Self { code: code.into(), ..Self::default() }
    }

    /// Whether the same request may succeed later with nothing mended.
    pub fn is_transient(&self) -> bool {
        self.remedy() == Remedy::Retry
    }

    /// By when a terminal session will have gone on by itself, if it is going to.
    pub fn own_resume_ends_at(&self) -> Option<Timestamp> {
        let reset = self.resets_at?;
        (clock::between(self.at?, reset) <= OWN_RESUME_REACH)
            .then(|| clock::after(reset, OWN_RESUME_TAKES))
    }
}

pub(in crate::claude) fn is_transient_status(status: u16) -> bool {
    matches!(status, 408 | 409 | 429 | 500..)
}

/// What it takes to get past an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// The same request may succeed later.
    Retry,
    /// The API refuses something in this conversation, and would refuse it again.
    NewConversation,
    /// A login, a payment or a setting.
    Person,
}

impl ApiError {
    /// Whether any other conversation of this account would meet it too.
    pub fn is_about_account(&self) -> bool {
        self.code == "rate_limit"
            || (self.remedy() == Remedy::Person && self.code != "model_not_found")
    }

    /// What we do not know is retried: a refused request costs nothing, and retries are bounded.
    pub fn remedy(&self) -> Remedy {
        const NEED_A_PERSON: [&str; 7] = [
            "account_on_hold",
            "authentication_failed",
            "billing_error",
            "cloud_credential_error",
            "model_not_found",
            "oauth_org_not_allowed",
            "verification_required",
        ];
        match (self.code.as_str(), self.status) {
            (code, _) if self.needs_payment || NEED_A_PERSON.contains(&code) => Remedy::Person,
            (_, Some(401..=404 | 407)) => Remedy::Person,
            ("invalid_request", _) | (_, Some(400 | 413 | 415 | 422)) => Remedy::NewConversation,
            _ => Remedy::Retry,
        }
    }
}
