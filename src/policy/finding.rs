//! The result of a rule's check.

use super::call::{Call, Edit};
use super::grant::{GrantToken, WriteScope};
use crate::shell::Span;

/// A rule's message about one span of the call.
pub(super) struct Diagnostic {
    pub span: Span,
    pub message: String,
}

pub(super) enum Finding {
    Block(Diagnostic),
    Ask(Diagnostic),
    Advise(Diagnostic),
    Grant(GrantToken, &'static str),
    /// Grants the edited call if it is allowlisted and verified, and otherwise blocks.
    Rewrite {
        edits: Vec<Edit>,
        reason: &'static str,
        fallback: Diagnostic,
    },
}

impl Finding {
    /// Returns a grant if all of `call` is verified and writes only within `writable`.
    pub fn try_grant(call: &Call, writable: WriteScope, reason: &'static str) -> Option<Self> {
        Some(Finding::Grant(
            call.proof().ok()?.issue_token(call, writable).ok()?,
            reason,
        ))
    }

    pub fn create_block(span: Span, message: impl Into<String>) -> Option<Self> {
        Some(Finding::Block(Diagnostic {
            span,
            message: message.into(),
        }))
    }
}
