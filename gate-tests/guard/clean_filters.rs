//! Tests that a file with content removed by a clean filter is not treated as committed.

use std::fs::File;
use std::time::{Duration, UNIX_EPOCH};

use super::*;

const CONTENT: &str = "code\noutput\n";

/// Commits `notebook.nb` through a filter that `attributes_file` selects.
fn create_filtered_repo(attributes_file: &str) -> Repo {
    let repo = Repo::new();
    repo.run_git(&["config", "filter.strip.clean", "sed /output/d"]);
    repo.write(attributes_file, "*.nb filter=strip\n")
        .write("notebook.nb", CONTENT);
    repo.run_git(&[
        "config",
        "core.attributesFile",
        &repo.resolve_path(attributes_file).to_string_lossy(),
    ]);
    // With an old modification time, the index entry matches by its stat data alone.
    let file = File::options()
        .write(true)
        .open(repo.resolve_path("notebook.nb"))
        .unwrap();
    file.set_modified(UNIX_EPOCH + Duration::from_secs(1 << 30))
        .unwrap();
    repo.run_git(&["add", "notebook.nb"])
        .run_git(&["commit", "-qm", "add"]);
    repo
}

#[test]
fn edits_level_does_not_grant_removal_of_filtered_file() {
    let repo = create_filtered_repo("../home/attributes");
    repo.write_user_knobs("GUARD_KIT_GRANT[] = edits\nGUARD_KIT_NET = off\n");
    repo.assert_quiet_verdict("ungranted", &["rm notebook.nb"]);
    repo.assert_quiet_verdict("allow", &["rm tracked.md"]);
}

#[test]
fn save_contains_unfiltered_content() {
    let repo = create_filtered_repo("../home/attributes");
    repo.evaluate_quiet("rm notebook.nb");
    repo.remove_file("notebook.nb").run_gate(&["restore"]);
    assert_eq!(repo.read("notebook.nb"), CONTENT);
}
