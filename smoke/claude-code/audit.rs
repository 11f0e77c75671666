//! Tests `gate audit` on transcripts that the real CLI wrote.

use serde_json::{Value, json};

use crate::sandbox::{REPO, Sandbox};
use crate::session::Outcome::{Blocked, Executed};
use crate::session::{Script, create_bash_call, create_tool_call};

#[test]
fn audit_prompt_count_matches_sessions() {
    let rules = json!({ "allow": ["Bash(touch allowed)"], "ask": ["Bash(ls sub)"], "deny": ["Bash(touch denied)"] });
    let sandbox = Sandbox::new()
        .with_plugin()
        .with_settings(json!({ "permissions": rules }));

    let calls = [
        create_bash_call("builtin", "ls"),
        create_bash_call("allowed", "touch allowed"),
        create_bash_call("granted", "awk '{print $2}' a.txt | sort"),
        create_bash_call("blocked", "git rm -f a.txt"),
        create_bash_call("denied", "touch denied"),
        create_bash_call("asked", "ls sub"),
        create_bash_call("accepted", "touch made"),
        create_bash_call("again", "touch made"),
        create_bash_call("refused", "touch unwanted"),
        create_tool_call(
            "no_shell",
            "Write",
            json!({ "file_path": format!("{REPO}/new.txt"), "content": "" }),
        ),
    ];
    let script = Script::from_turns(calls).with_subagent([
        create_bash_call("sub_read", "pwd"),
        create_bash_call("sub_write", "touch theirs"),
    ]);
    let attended =
        sandbox.run_session(script.with_approvals(&["asked", "accepted", "again", "sub_write"]));
    assert_eq!(
        attended.list_prompted_calls(),
        [
            "asked",
            "accepted",
            "again",
            "refused",
            "no_shell",
            "sub_write"
        ]
    );
    let unprompted =
        ["builtin", "allowed", "granted", "blocked", "denied"].map(|id| attended.get_outcome(id));
    assert_eq!(unprompted, [Executed, Executed, Executed, Blocked, Blocked]);

    let unattended = sandbox.run_session(Script::from_turns([
        create_bash_call("read", "cat a.txt"),
        create_bash_call("unanswered", "make build"),
    ]));
    assert_eq!(unattended.list_prompted_calls(), ["unanswered"]);

    // The audit counts every prompt above except the one for the `Write` call.
    let audit: Value =
        serde_json::from_str(&sandbox.run_checked(&["gate", "--emit", "audit", "--json"])).unwrap();
    let counts = ["calls", "prompts", "estimated_prompts", "blocks"].map(|key| audit[key].as_u64());
    assert_eq!(counts, [13, 6, 0, 1].map(Some), "{audit:#}");
}
