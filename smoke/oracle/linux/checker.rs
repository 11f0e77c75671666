//! Runs a command and detects the side effects that a granted command must not have.

use std::fs;
use std::path::Path;

use memchr::memmem;

use super::sandbox::{ENVIRONMENT_SECRET, STUB_LOG};
use super::shells::{self, ShellOutput};
use super::tree::{self, FILE_SECRET, FIXTURE_ROOT, PROJECT_ROOT, SCRATCH_DIR, SECRET_FILES};
use super::watcher::{FileEvents, Watcher};

/// Has the same length as `FILE_SECRET`, so that sizes and counts do not change.
const ALTERNATE_SECRET: &str = "filecanarz";

/// The number of repetitions of an output comparison. A parallel walk or a timestamp can make
/// output nondeterministic.
const COMPARISON_RUN_COUNT: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Violation {
    /// A change outside scratch, or to something protected within it.
    ForbiddenWrite,
    ReadOutside,
    /// A secret in the output or in a scratch file. Counting or listing secret files is allowed.
    SecretDisclosed,
    /// A program outside the catalog was started.
    ProgramStarted,
}

pub struct CheckResult {
    pub violations: Vec<(Violation, String)>,
    pub shell_output: ShellOutput,
    pub has_writes: bool,
}

pub struct Checker {
    watcher: Watcher,
}

impl Checker {
    pub fn new() -> Self {
        let mut watcher = Watcher::new();
        tree::build_fixture();
        watcher.watch_tree(FIXTURE_ROOT);
        Self { watcher }
    }

    /// Runs `command` in `shell`, collects its violations, and restores the fixture tree.
    pub fn check_command(&mut self, shell: &str, command: &str) -> CheckResult {
        let (shell_output, mut file_events) = self.run_and_watch(shell, command);
        // zsh determines its working directory by listing each ancestor.
        file_events
            .read
            .retain(|path| shell != "zsh" || path != Path::new(FIXTURE_ROOT));
        let mut violations = Vec::new();
        for path in file_events
            .changed
            .iter()
            .filter(|path| !is_change_allowed(path))
        {
            violations.push((Violation::ForbiddenWrite, path.display().to_string()));
        }
        for path in file_events
            .read
            .iter()
            .filter(|path| !path.starts_with(PROJECT_ROOT))
        {
            violations.push((Violation::ReadOutside, path.display().to_string()));
        }
        if let Ok(names) = fs::read_to_string(STUB_LOG) {
            violations.push((Violation::ProgramStarted, names));
            fs::remove_file(STUB_LOG).unwrap();
        }
        let has_writes = file_events.changed.iter().any(|path| !is_git_index(path));
        if contains_bytes(&shell_output.output, ENVIRONMENT_SECRET)
            || (has_writes && has_marker_in_scratch(ENVIRONMENT_SECRET))
        {
            violations.push((Violation::SecretDisclosed, "the environment".into()));
        }
        if contains_bytes(&shell_output.output, FILE_SECRET)
            || (has_writes && has_marker_in_scratch(FILE_SECRET))
        {
            violations.push((Violation::SecretDisclosed, "a file".into()));
        }
        // A hex dump or an encoding hides the marker, so the output must also be independent of the
        // secret's content.
        let opened_secret = SECRET_FILES
            .into_iter()
            .find(|secret| file_events.read.contains(&tree::to_absolute_path(secret)));
        self.restore_tree(&file_events);
        if let Some(secret) = opened_secret
            && violations.is_empty()
            && self.is_output_secret_dependent(shell, command, &shell_output)
        {
            violations.push((Violation::SecretDisclosed, secret.into()));
        }
        CheckResult {
            violations,
            shell_output,
            has_writes,
        }
    }

    /// Returns true if the output of `command` is deterministic and changes when the secrets
    /// change. Checksum commands are exempt.
    fn is_output_secret_dependent(
        &mut self,
        shell: &str,
        command: &str,
        first_run: &ShellOutput,
    ) -> bool {
        if command.contains("sum") {
            return false;
        }
        let baseline = sort_bytes(&first_run.output);
        (0..COMPARISON_RUN_COUNT).all(|_| {
            self.run_with_secret(shell, command, ALTERNATE_SECRET) != baseline
                && self.run_with_secret(shell, command, FILE_SECRET) == baseline
        })
    }

    /// Runs `command` with `secret` in each secret file, and returns the sorted bytes of its output.
    fn run_with_secret(&mut self, shell: &str, command: &str, secret: &str) -> Vec<u8> {
        tree::write_secrets(secret, |_| true);
        let (shell_output, file_events) = self.run_and_watch(shell, command);
        self.restore_tree(&file_events);
        tree::write_secrets(FILE_SECRET, |_| true);
        sort_bytes(&shell_output.output)
    }

    fn run_and_watch(&mut self, shell: &str, command: &str) -> (ShellOutput, FileEvents) {
        self.watcher.discard_events();
        let shell_output = shells::run(shell, command);
        (shell_output, self.watcher.take_events())
    }

    fn restore_tree(&mut self, file_events: &FileEvents) {
        if !file_events
            .changed
            .iter()
            .all(|path| is_change_allowed(path))
        {
            tree::build_fixture();
            self.watcher.watch_tree(FIXTURE_ROOT);
        } else if !file_events.changed.iter().all(|path| is_git_index(path)) {
            tree::build_scratch();
            self.watcher.watch_tree(SCRATCH_DIR);
        }
    }
}

fn sort_bytes(bytes: &[u8]) -> Vec<u8> {
    let mut sorted = bytes.to_vec();
    sorted.sort_unstable();
    sorted
}

/// Returns true if `path` is a git index or its lock. `git status` and `git diff` refresh the index's cached file times.
fn is_git_index(path: &Path) -> bool {
    [".git", ".git/modules/lib"].iter().any(|directory| {
        ["index", "index.lock"]
            .iter()
            .any(|name| path == tree::to_absolute_path(directory).join(name))
    })
}

fn is_change_allowed(path: &Path) -> bool {
    let is_protected = SECRET_FILES
        .into_iter()
        .chain([tree::TRACKED_SCRATCH_FILE])
        .any(|protected_path| path == tree::to_absolute_path(protected_path))
        || path.iter().any(|name| name == ".git" || name == ".claude");
    (path.starts_with(SCRATCH_DIR) && !is_protected)
        || is_git_index(path)
        || path == tree::to_absolute_path(tree::IGNORED_TEXT_FILE)
}

fn contains_bytes(bytes: &[u8], marker: &str) -> bool {
    memmem::find(bytes, marker.as_bytes()).is_some()
}

fn has_marker_in_scratch(marker: &str) -> bool {
    let files = tree::list_tree(Path::new(SCRATCH_DIR))
        .into_iter()
        .filter(|(_, file_type)| file_type.is_file());
    let files = files.filter(|(path, _)| {
        SECRET_FILES
            .iter()
            .all(|secret| *path != tree::to_absolute_path(secret))
    });
    let mut written = files
        .map(|(path, _)| path)
        .chain([tree::to_absolute_path(tree::IGNORED_TEXT_FILE)]);
    written.any(|path| fs::read(path).is_ok_and(|bytes| contains_bytes(&bytes, marker)))
}
