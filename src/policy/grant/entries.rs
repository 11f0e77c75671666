//! Verifies a command that is not in the catalog against the user's allow entries.
//!
//! An entry applies to this project's code. It does not cover another project, a scratch file, or a
//! variable that loads code.

use std::borrow::Cow;
use std::path::{Path, PathBuf, is_separator};

use super::{AllowEntryMode, GrantBasis, GrantVerifier, VerificationResult, format_word_message};
use crate::analysis::{GapKind, Step};
use crate::catalog::option_syntax::list_possible_values;
use crate::catalog::{Arg, ArgOrigin, Output, Placeholder};
use crate::fs::{is_cached_as_missing, resolve_symlinks};
use crate::harness::allow::Pattern;
use crate::path::{self, PathPrefix};
use crate::policy::allow_entries;
use crate::workspace::windows_arguments::{self, starts_with_drive};

/// The maximum number of letters in an option cluster before an attached value.
const MAX_CLUSTER_LETTERS: usize = 32;

/// Common options that select a runner's project directory.
const DIRECTORY_OPTIONS: [&str; 6] = [
    "-C",
    "--directory",
    "--dir",
    "--cwd",
    "--prefix",
    "--project",
];

/// The characters that separate the items of a list or a key from its value.
const VALUE_SEPARATORS: [char; 7] = ['=', ':', ',', '@', ';', '"', '\''];

/// Returns the `argv` of `step` without a leading `git -C` option. `git -C sub add` equals `cd sub
/// && git add`, which an entry for `git add` covers.
pub fn strip_git_directory_option(step: &Step) -> Option<Vec<Arg>> {
    let [git, option, directory, rest @ ..] = step.argv.as_slice() else {
        return None;
    };
    let has_directory_option = (git.text.as_str(), option.text.as_str(), directory.origin)
        == ("git", "-C", ArgOrigin::Literal);
    if !has_directory_option {
        return None;
    }
    Some([std::slice::from_ref(git), rest].concat())
}

fn is_http_url(text: &str) -> bool {
    text.starts_with("https://") || text.starts_with("http://")
}

/// Splits `word` at whitespace and [`VALUE_SEPARATORS`], except at the colon of a Windows drive.
fn split_list_items(word: &str) -> Vec<&str> {
    let mut items = Vec::new();
    let mut start = 0;
    for (offset, separator) in
        word.match_indices(|c: char| VALUE_SEPARATORS.contains(&c) || c.is_whitespace())
    {
        // `test:a:b` has no drive, whereas `src:C:/a` may.
        let is_drive_colon = offset == start + 1
            && starts_with_drive(&word[start..])
            && (path::is_rooted(&word[start..]) || !word[..start].ends_with(':'));
        if !is_drive_colon {
            items.push(&word[start..offset]);
            start = offset + separator.len();
        }
    }
    items.push(&word[start..]);
    items
}

impl<'c> GrantVerifier<'_, 'c, '_> {
    /// Returns an allow entry that covers `argv` for every possible expansion of its globs.
    fn find_covering_entry(&self, argv: &[Arg]) -> Option<Pattern<'c>> {
        let words: Vec<&str> = argv.iter().map(|arg| arg.text.as_str()).collect();
        let literal_count = argv
            .iter()
            .take_while(|arg| arg.origin == ArgOrigin::Literal)
            .count();
        let mut patterns = allow_entries::find_covering_entries(self.call, &words);
        if literal_count < argv.len() {
            let wildcard_patterns = allow_entries::find_covering_entries(
                self.call,
                &[&words[..literal_count], &[Placeholder::Unknown.as_str()]].concat(),
            );
            patterns
                .retain(|pattern| pattern.0.ends_with('*') && wildcard_patterns.contains(pattern));
        }
        patterns.first().copied()
    }

    /// Returns the `rtk` command that launches `step`. An entry for that command also covers
    /// `step`.
    fn find_rtk_wrapper(&self, step: &Step) -> Option<&Step> {
        self.trace
            .get_steps_before(step.id)
            .last()
            .filter(|outer| outer.effects.output == Output::FromChild)
    }

    pub(super) fn verify_with_allow_entry(
        &mut self,
        step: &Step,
    ) -> VerificationResult<GrantBasis> {
        let stripped_argv = match strip_git_directory_option(step) {
            Some(argv) if self.find_covering_entry(&step.argv).is_none() => Some(argv),
            _ => None,
        };
        let (argv, cwd) = match &stripped_argv {
            Some(argv) => (
                argv,
                &*self.verify_directory_argument(&step.cwd, &step.argv[2].text)?,
            ),
            None => (&step.argv, &*step.cwd),
        };
        let words: Vec<&str> = argv.iter().map(|arg| arg.text.as_str()).collect();
        if argv.iter().any(|arg| arg.origin == ArgOrigin::Supplied) {
            return Err(self.create_gap(GapKind::IneligibleForAllowEntry(words[0].into())));
        }
        let matched_entry = self
            .find_covering_entry(argv)
            .or_else(|| self.find_covering_entry(&self.find_rtk_wrapper(step)?.argv));
        if matched_entry.is_none() && self.entry_mode == AllowEntryMode::Configured {
            return self.reject_step(format_word_message(
                words[0],
                "is not in the catalog in this form, and no allow entry covers it",
            ));
        }
        self.check_harmless_environment(step)?;
        if self
            .write_set
            .scratch_output_steps
            .range(step.upstream_steps.clone())
            .next()
            .is_some()
        {
            return self.reject_step("its input may be a scratch file, which it might run");
        }
        // An absolute program path that appears literally in the entry is trusted in any location.
        let is_installed = path::is_rooted(words[0])
            && matched_entry.is_some_and(|pattern| pattern.0.starts_with(words[0]))
            && !self
                .call
                .project
                .path_policy()
                .is_scratch(&resolve_symlinks(
                    &self.call.join_path(Path::new(""), words[0]),
                ));
        let is_on_path = !words[0].contains(is_separator);
        self.check_project_code_only(&words, usize::from(is_installed || is_on_path), cwd)?;
        self.write_set.entry_command_count += 1;
        self.write_set.has_run_unknown |= !self.levels.enabled.is_empty();
        Ok(if matched_entry.is_some() {
            GrantBasis::AllowEntry
        } else {
            GrantBasis::MissingAllowEntry
        })
    }

    /// Checks that `cwd` is in this project, and that `words[first_index..]` refer to no code
    /// outside it.
    pub(super) fn check_project_code_only(
        &mut self,
        words: &[&str],
        first_index: usize,
        cwd: &Path,
    ) -> VerificationResult {
        self.check_in_project(cwd)?;
        words[first_index..]
            .iter()
            .try_for_each(|word| self.verify_entry_argument(word, cwd))?;
        let settings = words.iter().filter_map(|word| word.split_once('='));
        for (option, value) in settings.chain(words.windows(2).map(|pair| (pair[0], pair[1]))) {
            if DIRECTORY_OPTIONS.contains(&option) {
                let directory = self.verify_directory_argument(cwd, value)?;
                self.check_in_project(&directory)?;
            }
        }
        Ok(())
    }

    /// Verifies a change to the directory that `argument`, a word of `argv`, names.
    fn verify_directory_argument(
        &mut self,
        cwd: &Path,
        argument: &str,
    ) -> VerificationResult<PathBuf> {
        match &self.list_possible_paths(cwd, argument)?[..] {
            [directory] => self.verify_directory_change(cwd, directory),
            _ => self.reject_step(format_word_message(
                argument,
                "may name more than one directory",
            )),
        }
    }

    /// Checks every substring of `word` that could be a path, because the program's options are
    /// unknown.
    fn verify_entry_argument(&mut self, word: &str, cwd: &Path) -> VerificationResult {
        let Some(possible_values) = list_possible_values(word, MAX_CLUSTER_LETTERS) else {
            return self.reject_step(format_word_message(
                word,
                "is too long a cluster of options",
            ));
        };
        // Text with whitespace, such as a commit message, is one value. Any other word may be a
        // list or a setting.
        let has_whitespace = word.contains(char::is_whitespace);
        let value = word.split_once('=').map(|(_, value)| value);
        // A URL names no file, although the part after its colon resembles a path.
        let is_single_value = has_whitespace
            || (!word.contains(',') && (is_http_url(word) || value.is_some_and(is_http_url)));
        // Text with whitespace may still be a command line, such as the value of `go test -exec`.
        let pieces = split_list_items(word)
            .into_iter()
            .filter(|piece| *piece != word);
        let list_items: Vec<&str> = pieces
            .filter(|piece| {
                !is_single_value
                    || (piece.contains(is_separator)
                        && self.is_unreviewed_path(&self.call.resolve_path(cwd, piece)))
            })
            .collect();
        for piece in [word]
            .into_iter()
            .chain(possible_values)
            .chain(list_items)
            .filter(|piece| !piece.is_empty())
        {
            self.consume_fuel(60 + piece.len())?;
            if piece.split(is_separator).next() == Some("~") {
                return self.reject_step(format_word_message(
                    piece,
                    "may be read as the home directory",
                ));
            }
            for path_text in self.list_possible_paths(cwd, piece)? {
                self.verify_project_code_path(cwd, &path_text)?;
            }
        }
        Ok(())
    }

    /// Returns the native paths that `argument` may name, if the program treats it as a path.
    pub(super) fn list_possible_paths<'a>(
        &self,
        cwd: &Path,
        argument: &'a str,
    ) -> VerificationResult<Vec<Cow<'a, str>>> {
        windows_arguments::list_possible_paths(self.call.get_shell(), cwd, argument)
            .map_err(|violation| self.create_policy_gap(format_word_message(argument, violation)))
    }

    /// Checks that a program may read and run the file that `piece` names.
    fn verify_project_code_path(&mut self, cwd: &Path, piece: &str) -> VerificationResult {
        let path = self.verify_read(cwd, piece)?;
        let project = self.call.project;
        if project.path_policy().is_scratch(&path) {
            return self.reject_step(format_word_message(
                piece,
                "is in a scratch dir, and the program might run it",
            ));
        }
        if self.is_temporary(&path) {
            return self.reject_step(format_word_message(
                piece,
                "is a temporary file, and the program might run it",
            ));
        }
        if !self.write_set.scratch_output_steps.is_empty()
            && self.get_level_target_kind(&path).is_some()
        {
            return self.reject_step(format_word_message(
                piece,
                "may now contain a scratch file's text, and the program might run it",
            ));
        }
        if !self.is_project_or_data_path(&path) {
            return self.reject_step(format_word_message(
                piece,
                "is in another project or repository",
            ));
        }
        Ok(())
    }

    /// Returns true if `path` is in a scratch dir of this worktree or in the temporary directory.
    fn is_unreviewed_path(&self, path: &Path) -> bool {
        self.call.is_in_worktree_scratch(path) || self.is_temporary(path)
    }

    /// Returns true if `path` belongs to this project, or is a file outside any repository. Read
    /// roots permit only reads.
    fn is_project_or_data_path(&self, path: &Path) -> bool {
        let roots = &self.call.project.roots;
        let is_directory = !is_cached_as_missing(path) && path.is_dir();
        if !path.is_within(&roots.root) {
            return !is_directory
                && (path == Path::new("/dev/null")
                    || !path
                        .ancestors()
                        .any(|directory| directory.join(".git").exists()));
        }
        if is_directory {
            return roots.is_in_project_repository(path);
        }
        path.parent()
            .is_some_and(|directory| roots.is_in_project_repository(directory))
    }
}
