//! Adapts a reply to a harness's capabilities. No decision is weakened, except that a grant may be
//! dropped.

use super::{Capabilities, HookDecision, HookEvent, Reply, RuleResponse};
use crate::text;

const DEFAULT_BLOCK_REASON: &str = "The project's rule command stopped this call.";

/// Adapts `reply` for a harness with `capabilities` at `event`. If the harness cannot ask,
/// `request_approval` receives the reason, and returns the block message, or `None` if the user has
/// approved the call.
pub fn adapt_reply(
    reply: Reply,
    capabilities: &Capabilities,
    event: HookEvent,
    request_approval: impl FnOnce(&str) -> Option<String>,
) -> Reply {
    let mut reply = if capabilities.supports_relay {
        reply
    } else {
        translate_relayed_reply(reply)
    };
    let is_after_first_hook = event != HookEvent::BeforeCall;
    reply.decision = match (reply.decision, &reply.replacement) {
        (HookDecision::Block(reason), _) => HookDecision::Block(reason),
        // The first hook has already asked or rewritten. A grant here would apply to the unmodified
        // command.
        (HookDecision::Ask(_), _) | (_, Some(_)) if is_after_first_hook => return Reply::default(),
        (_, Some(command)) if !capabilities.supports_rewrite => HookDecision::Block(format!(
            "The project's rules replace this command. Run this instead: {}",
            text::truncate_for_display(command, 10_000)
        )),
        (HookDecision::Ask(reason), _) if !capabilities.supports_ask => request_approval(&reason)
            .map(HookDecision::Block)
            .unwrap_or_default(),
        (HookDecision::Allow(_), _) if capabilities.grant_event != Some(event) => {
            HookDecision::Undecided
        }
        (decision, _) => decision,
    };
    match reply.decision {
        HookDecision::Block(reason) => Reply::new(HookDecision::Block(
            [vec![reason], reply.notes].concat().join("\n"),
        )),
        _ => reply,
    }
}

/// Converts a relayed rule command response to a native reply. An empty reason gets a default,
/// because a harness may ignore a block without one.
fn translate_relayed_reply(reply: Reply) -> Reply {
    let mut translated_reply = match reply.decision {
        HookDecision::Relayed(stdout) => RuleResponse::parse(&stdout).to_reply(),
        HookDecision::RelayedBlock(stderr) => Reply::new(HookDecision::Block(
            String::from_utf8_lossy(&stderr).trim().into(),
        )),
        _ => return reply,
    };
    if let HookDecision::Block(reason) | HookDecision::Ask(reason) = &mut translated_reply.decision
        && reason.trim().is_empty()
    {
        *reason = DEFAULT_BLOCK_REASON.to_owned();
    }
    translated_reply.notices.splice(..0, reply.notices);
    translated_reply
}
