//! Tests which files the save planner includes.

use std::fs;
use std::time::Duration;

use guard_kit::internals::git::index::Index;
use guard_kit::internals::saves::plan::{SaveError, SaveLimits};
use guard_kit::internals::saves::planner::{LossTarget, PlannerPaths, plan_save};

use super::build_test_limits;
use crate::support::Repo;

/// Returns the paths that a save of `targets` would copy, relative to the parent of the repository root.
fn list_copied_paths(repo: &Repo, targets: &[LossTarget]) -> Vec<String> {
    let items = repo
        .plan_save(targets)
        .unwrap()
        .into_iter()
        .flat_map(|plan| plan.items);
    let paths = items
        .filter(|item| item.get_copied_bytes().is_some())
        .map(|item| item.path);
    paths
        .map(|path| {
            path.strip_prefix(&repo.temp_root)
                .unwrap()
                .to_string_lossy()
                .replace('\\', "/")
        })
        .collect()
}

#[track_caller]
fn assert_needs_save(repo: &Repo, expected: bool, paths: &[&str]) {
    for path in paths {
        assert_eq!(
            repo.plan_save(&[repo.build_remove_target(path)])
                .unwrap()
                .is_some(),
            expected,
            "{path}"
        );
    }
}

#[test]
fn committed_and_disposable_files_need_no_save() {
    let repo = Repo::new();
    repo.write("empty", "")
        .write(".tmp/a", "a")
        .write("tracked.md", "a\n");
    fs::create_dir(repo.resolve_path("hollow")).unwrap();
    assert_needs_save(
        &repo,
        false,
        &[
            "absent",
            "tracked.md/below",
            "tracked.md",
            "src",
            ".tmp",
            "hollow",
            "../outside",
        ],
    );
    assert!(
        repo.plan_save(&[
            repo.build_overwrite_target("empty"),
            repo.build_overwrite_target("/dev/null")
        ])
        .unwrap()
        .is_none()
    );
    assert!(
        repo.plan_save(&[
            repo.build_overwrite_target("/dev/stderr"),
            repo.build_overwrite_target("/dev/fd/3")
        ])
        .unwrap()
        .is_none()
    );
}

#[test]
fn untracked_modified_staged_and_ignored_files_are_saved() {
    let repo = Repo::new();
    repo.write("staged", "s")
        .run_git(&["add", "staged"])
        .write("tracked.md", "b\n")
        .write(".env", "K=1");
    repo.write("new", "n").write("../home/a", "a");
    assert_needs_save(
        &repo,
        true,
        &["staged", "tracked.md", ".env", "new", "../home/a"],
    );
    let planner_paths = PlannerPaths {
        state_directory: None,
        ..repo.build_planner_paths()
    };
    assert!(
        plan_save(
            &[repo.build_remove_target("..")],
            &planner_paths,
            build_test_limits()
        )
        .unwrap()
        .is_some()
    );
    let plan = repo
        .plan_save(&[
            repo.build_remove_target("new"),
            repo.build_remove_target("src"),
            repo.build_overwrite_target("new"),
        ])
        .unwrap()
        .unwrap();
    assert_eq!(
        (
            plan.totals.file_count,
            plan.totals.byte_count,
            plan.totals.clean_file_count
        ),
        (1, 1, 1)
    );
}

#[test]
fn change_hidden_by_index_flag_is_saved() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let repo = Repo::new();
        repo.run_git(&["update-index", flag, "tracked.md"]);
        assert_needs_save(&repo, false, &["tracked.md"]);
        assert_needs_save(repo.write("tracked.md", "b\n"), true, &["tracked.md"]);
    }
}

#[test]
fn content_removed_by_clean_filter_is_saved() {
    let repo = Repo::new();
    repo.run_git(&["config", "filter.strip.clean", "sed /output/d"])
        .write(".git/info/attributes", "*.nb filter=strip\n");
    let file = fs::File::options()
        .write(true)
        .open(repo.write("a.nb", "code\noutput\n").resolve_path("a.nb"))
        .unwrap();
    // A file older than the index is compared by its stat data only.
    file.set_modified(std::time::UNIX_EPOCH + Duration::from_secs(1 << 30))
        .unwrap();
    assert_needs_save(repo.commit_all("2"), true, &["a.nb"]);
    assert_needs_save(&repo, false, &["tracked.md"]);
}

#[test]
fn every_index_format_is_supported() {
    for (form, is_direct) in [
        ("--index-version=4", true),
        ("--index-version=3", true),
        ("--split-index", false),
    ] {
        let repo = Repo::new();
        repo.write("src/mainly.rs", "m")
            .commit_all("2")
            .write("later", "l")
            .run_git(&["add", "-N", "later"]);
        repo.run_git(&["update-index", form])
            .write("tracked.md", "b\n");
        assert_eq!(
            Index::read(&repo.resolve_path(".git/index")).is_some(),
            is_direct,
            "{form}"
        );
        assert_needs_save(&repo, false, &["src"]);
        assert_needs_save(&repo, true, &["tracked.md", "later"]);
    }
    let repo = Repo::new();
    repo.delete_path(".git")
        .run_git(&["init", "-q", "--object-format=sha256"])
        .commit_all("1");
    assert_eq!(
        Index::read(&repo.resolve_path(".git/index"))
            .unwrap()
            .iter_from(b"src")
            .next()
            .unwrap()
            .format_object_id()
            .len(),
        64
    );
    assert_needs_save(
        repo.write(".git/index", "DIRC\0\0\0\x02\u{7f}"),
        true,
        &["tracked.md"],
    );
}

#[test]
fn artifact_must_be_ignored_and_recognized() {
    let repo = Repo::new();
    repo.write(".gitignore", "node_modules/\nbuild/\ndata/\n__pycache__/\n")
        .write("web/package.json", "{}");
    repo.write("kept/node_modules/patch.js", "p")
        .run_git(&["add", "-f", "kept"])
        .commit_all("2");
    for file in [
        "node_modules/a/i.js",
        "web/build/a.js",
        "src/__pycache__/m.pyc",
        "cache/a/x",
    ] {
        repo.write(file, "made");
    }
    repo.write(
        "cache/CACHEDIR.TAG",
        "Signature: 8a477f597d28d172789f06886806bc55\n",
    );
    assert_needs_save(&repo, false, &["node_modules", "src", "cache"]);
    assert_needs_save(&repo, true, &["node_modules/a/i.js", "web", "cache/a/x"]);
    for file in [
        "build/a.dat",
        "data/a",
        ".venv/a",
        "kept/node_modules/patch.js",
        "fake/CACHEDIR.TAG",
    ] {
        repo.write(file, "by hand");
    }
    assert_needs_save(&repo, true, &["build", "data", ".venv", "kept", "fake"]);
}

#[test]
fn tracked_files_are_saved_when_repository_is_removed() {
    let repo = Repo::new();
    repo.write("site/a.md", "a")
        .run_git(&["init", "-q", "site"])
        .run_git(&["-C", "site", "add", "-A"]);
    repo.run_git(&["-C", "site", "commit", "-qm", "1"]);
    assert_needs_save(&repo, false, &["site/a.md"]);
    for targets in [
        vec![repo.build_remove_target("site")],
        vec![
            repo.build_remove_target("site/a.md"),
            repo.build_remove_target("site/.git"),
        ],
    ] {
        let files = list_copied_paths(&repo, &targets);
        assert!(
            ["repo/site/a.md", "repo/site/.git/HEAD"]
                .iter()
                .all(|file| files.contains(&file.to_string()))
        );
    }
    repo.run_git(&["worktree", "add", "-q", "../home/wt"]);
    assert_needs_save(&repo, false, &["../home/wt"]);
}

#[test]
#[cfg(unix)]
fn removal_saves_symlink_and_overwrite_saves_target() {
    let repo = Repo::new();
    repo.write("data/a", "a");
    std::os::unix::fs::symlink("data", repo.resolve_path("dir")).unwrap();
    std::os::unix::fs::symlink("dir/a", repo.resolve_path("file")).unwrap();
    assert_eq!(
        list_copied_paths(&repo, &[repo.build_remove_target("dir")]),
        ["repo/dir"]
    );
    assert_eq!(
        list_copied_paths(&repo, &[repo.build_remove_target("dir/")]),
        ["repo/data/a", "repo/dir"]
    );
    assert_eq!(
        list_copied_paths(&repo, &[repo.build_remove_target("dir/a")]),
        ["repo/data/a"]
    );
    assert_eq!(
        list_copied_paths(&repo, &[repo.build_overwrite_target("file")]),
        ["repo/data/a", "repo/file"]
    );
    fs::remove_dir_all(repo.resolve_path(".tmp")).unwrap();
    std::os::unix::fs::symlink("data", repo.resolve_path(".tmp")).unwrap();
    assert_eq!(
        list_copied_paths(&repo, &[repo.build_remove_target(".tmp/a")]),
        ["repo/data/a"]
    );
}

fn get_plan_error(repo: &Repo, limits: SaveLimits) -> SaveError {
    plan_save(
        &[repo.build_remove_target("d")],
        &repo.build_planner_paths(),
        limits,
    )
    .unwrap_err()
}

#[test]
fn plan_over_limit_reports_cause() {
    let repo = Repo::new();
    repo.write("d/a", "12345").write("d/b", "12345");
    assert_eq!(
        get_plan_error(
            &repo,
            SaveLimits {
                max_bytes: 9,
                ..build_test_limits()
            }
        ),
        SaveError::TooLarge {
            bytes: 10,
            limit: 9
        }
    );
    assert_eq!(
        get_plan_error(
            &repo,
            SaveLimits {
                max_files: 1,
                ..build_test_limits()
            }
        ),
        SaveError::TooManyFiles { limit: 1 }
    );
    assert_eq!(
        get_plan_error(
            &repo,
            SaveLimits {
                timeout: Duration::ZERO,
                ..build_test_limits()
            }
        ),
        SaveError::Timeout {
            limit: Duration::ZERO
        }
    );
    assert_eq!(
        repo.plan_save(&[repo.build_remove_target("../home")])
            .unwrap_err(),
        SaveError::ContainsStore
    );
}
