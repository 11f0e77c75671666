//! Tests the release's plugin bundle, which includes the binary.

use crate::sandbox::{BUNDLE, Sandbox};
use crate::session::Outcome::Executed;
use crate::session::{Script, Session, create_bash_call};

/// Returns the text after `prefix` in a hook's message to the user.
fn find_user_message(session: &Session, prefix: &str) -> Option<String> {
    let texts = session
        .events
        .iter()
        .filter(|event| event["type"] == "system");
    let mut texts = texts
        .flat_map(|event| event.as_object().unwrap().values())
        .filter_map(|text| text.as_str());
    texts.find_map(|text| Some(text.split_once(prefix)?.1.to_owned()))
}

#[test]
fn bundle_grants_and_saves_without_gate_on_path() {
    let sandbox = Sandbox::new().with_bundle().with_plugin_from(BUNDLE);
    sandbox.run_checked(&["claude", "plugin", "validate", &format!("{BUNDLE}/plugin")]);
    sandbox.write_file("notes.txt", "draft\n");
    let calls = [
        create_bash_call("read", "awk '{print $2}' a.txt | sort"),
        create_bash_call("remove", "rm notes.txt"),
    ];
    let session = sandbox.run_session(Script::from_turns(calls).with_approvals(&["remove"]));
    assert_eq!(
        (
            session.get_outcome("read"),
            session.get_result("read").trim()
        ),
        (Executed, "beta")
    );
    assert_eq!(
        (
            find_user_message(&session, "cannot start"),
            sandbox.read_file("notes.txt")
        ),
        (None, String::new())
    );

    let undo_command =
        find_user_message(&session, "To undo: ").unwrap_or_else(|| panic!("{:#?}", session.events));
    sandbox.run_checked(&["sh", "-c", &undo_command]);
    assert_eq!(sandbox.read_file("notes.txt"), "draft\n");
    sandbox.run_checked(&[&format!("{BUNDLE}/plugin/bin/gate"), "--doctor"]);
}

#[test]
fn missing_binary_is_reported_and_does_not_block() {
    let damaged = Sandbox::new().with_bundle();
    damaged.remove_bundle_binaries();
    for sandbox in [
        damaged.with_plugin_from(BUNDLE),
        Sandbox::new().without_gate().with_plugin(),
    ] {
        let session = sandbox.run_session(Script::from_turns([create_bash_call("call", "ls")]));
        assert_eq!(session.get_outcome("call"), Executed);
        assert!(
            find_user_message(&session, "guard-kit: gate cannot start").is_some(),
            "{:#?}",
            session.events
        );
    }
}
