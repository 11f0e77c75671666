//! Tests that a restore preserves the flags of index entries.

use super::hook::LONG_TIMEOUT_KNOB;
use crate::support::Repo;

#[test]
fn restore_preserves_skip_worktree_in_sparse_checkout() {
    for index_option in ["--no-sparse-index", "--sparse-index"] {
        let repo = Repo::new();
        repo.write_user_knobs(LONG_TIMEOUT_KNOB)
            .write("far/changed", "old")
            .write("src/a", "a")
            .commit_all("first");
        repo.write("far/changed", "new")
            .write("far/added", "new")
            .commit_all("second");
        repo.run_git(&["sparse-checkout", "set", "--cone", index_option, "src"])
            .write("tracked.md", "edited");
        let expected_entries = repo.get_git_stdout("ls-files --stage -v");
        assert!(expected_entries.contains("S 100644"));

        repo.evaluate_unprompted("git reset --hard HEAD~1");
        repo.run_git(&["reset", "--hard", "HEAD~1"])
            .run_restore(&[]);
        assert_eq!(
            repo.get_git_stdout("ls-files --stage -v"),
            expected_entries,
            "{index_option}"
        );
        assert_eq!(
            repo.get_git_stdout("status --short"),
            " M tracked.md\n",
            "{index_option}"
        );
    }
}

#[test]
fn restore_preserves_assume_unchanged_and_intent_to_add() {
    for index_option in ["--no-split-index", "--split-index"] {
        let repo = Repo::new();
        repo.write_user_knobs(LONG_TIMEOUT_KNOB)
            .write("assumed", "old")
            .commit_all("first");
        repo.write("assumed", "new")
            .commit_all("second")
            .write("intended", "text");
        repo.run_git(&["add", "--intent-to-add", "intended"]);
        repo.run_git(&[
            "update-index",
            index_option,
            "--assume-unchanged",
            "assumed",
        ]);
        let expected_entries = repo.get_git_stdout("ls-files --stage -v");

        repo.evaluate_unprompted("git reset --hard HEAD~1");
        repo.run_git(&["reset", "--hard", "HEAD~1"])
            .run_restore(&[]);
        assert_eq!(
            repo.get_git_stdout("ls-files --stage -v"),
            expected_entries,
            "{index_option}"
        );
        assert_eq!(
            repo.get_git_stdout("status --short"),
            " A intended\n",
            "{index_option}"
        );
    }
}
