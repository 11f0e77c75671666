//! Checks that listed file names are safe as another program's arguments, and that a search prints
//! no secret.

use std::path::Path;

use super::{GrantBasis, GrantVerifier, VerificationResult, format_word_message, secrets};
use crate::analysis::{FileListing, Step};
use crate::catalog::{
    CommandEffects, Effect, EntryTest, Filter, ListingPathStyle, ProgramGroup, Separator,
};
use crate::path;
use crate::policy::listing_walker;
use crate::workspace::PathViolation;

/// Returns true if each of `names` is passed as one argument that starts with its root.
fn has_intact_names(names: &FileListing) -> bool {
    names.listing.separator == Separator::Nul
        && names.listing.path_style == ListingPathStyle::Prefixed
}

impl GrantVerifier<'_, '_, '_> {
    /// Checks that `step` only reads within the path policy, for any of `names`.
    pub(super) fn verify_supplied_names(
        &self,
        names: &FileListing,
        step: &Step,
    ) -> VerificationResult {
        let program = step.get_program_name();
        let effects = &step.effects;
        if effects.group == ProgramGroup::Writes
            || (effects.has_unsafe_options && !has_intact_names(names))
        {
            return self.reject_step(format_word_message(
                program,
                "can write or execute, and a listed name could be read as its option",
            ));
        }
        let is_visible = effects.output.has_file_contents() && !self.is_output_hidden(step);
        let printer = is_visible.then_some(effects);
        let mut roots = names.listing.roots.iter();
        roots.try_for_each(|root| {
            self.verify_listing_root(names, root, printer)
                .map_err(|violation| {
                    self.create_policy_gap(format_word_message(
                        root,
                        format!("lists a name that {violation}"),
                    ))
                })
        })
    }

    /// Checks that `step` prints no secret file that its arguments do not name.
    pub(super) fn check_no_secret_output(&self, step: &Step, cwd: &Path) -> VerificationResult {
        let Err(leak) = self.check_printing_effects(step, cwd) else {
            return Ok(());
        };
        if self.is_output_hidden(step) {
            return Ok(());
        }
        if leak.violation == PathViolation::Secret {
            let reason = format!(
                "could print a secret from {}",
                format_word_message(&leak.subject, "").trim_end()
            );
            return self.reject_step(format_word_message(step.get_program_name(), reason));
        }
        self.reject_step(format_word_message(&leak.subject, leak.violation))
    }

    /// Checks each effect of `step` that prints file contents, including against the call's earlier changes.
    fn check_printing_effects(&self, step: &Step, cwd: &Path) -> Result<(), secrets::SecretLeak> {
        let path_policy = self.call.project.path_policy();
        let checkout = self.get_checkout_root(cwd);
        for effect in step
            .effects
            .side_effects
            .iter()
            .filter(|effect| effect.prints_content())
        {
            secrets::check_effect(path_policy, effect, cwd, checkout, &self.budget)?;
            match effect {
                Effect::PrintTracked(_) if self.write_set.has_moved_refs => {
                    return Err(secrets::SecretLeak {
                        subject: step.get_program_name().into(),
                        violation: PathViolation::WrittenByCall,
                    });
                }
                Effect::PrintTracked(_) => self.check_no_staged_secret()?,
                Effect::Print(_) if self.has_changed_ignore_rules() => {
                    return Err(secrets::SecretLeak {
                        subject: step.get_program_name().into(),
                        violation: PathViolation::WrittenByCall,
                    });
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Checks the files that an earlier `git add` may stage. Queries made before the call runs do
    /// not report them as tracked.
    fn check_no_staged_secret(&self) -> Result<(), secrets::SecretLeak> {
        let project = self.call.project;
        let mut git_commands = self
            .proof
            .commands
            .iter()
            .filter(|(step, basis)| *basis == GrantBasis::AllowEntry && step.is_program("git"));
        git_commands.try_for_each(|(step, _)| {
            secrets::check_uncommitted_files(
                project.path_policy(),
                &step.get_words(),
                project.root(),
                &self.budget,
            )
        })
    }

    pub(super) fn has_changed_ignore_rules(&self) -> bool {
        self.write_set.is_worktree_rewritten
            || self.write_set.has_changed_ignore_files
            || self
                .proof
                .targets
                .iter()
                .any(|(_, target)| super::levels::is_ignore_file(&target.path))
    }

    /// Checks each of `names` under `root`, because a symlink or a name that `xargs` splits can
    /// resolve to any path. `printer` is the effects of the receiving program, if it prints file
    /// contents.
    fn verify_listing_root(
        &self,
        names: &FileListing,
        root: &str,
        printer: Option<&CommandEffects>,
    ) -> Result<(), PathViolation> {
        let listing = &names.listing;
        let resolved_root = self.resolve_readable_path(&names.cwd, root)?;
        self.write_set.check_tree_predictable(&resolved_root)?;
        self.verify_listed_name(names, root, None)?;
        // If `xargs` splits at whitespace in `root`, the rest of the name resolves in another
        // directory.
        if listing.separator == Separator::Newline
            && root.contains(char::is_whitespace)
            && !resolved_root.is_file()
        {
            return Err(PathViolation::Unresolvable);
        }
        if listing.path_style == ListingPathStyle::Entries {
            let entries = self
                .budget
                .read_entries(&resolved_root)?
                .into_iter()
                .map(|entry| entry.file_name());
            let added = self
                .write_set
                .iter_written_under(&resolved_root)
                .filter_map(|relative_path| relative_path.iter().next());
            let visible_names = entries
                .chain(added.map(Into::into))
                .filter(|name| !name.as_encoded_bytes().starts_with(b"."));
            // With several operands, `ls` prints a `NAME:` header for each directory.
            let mut printed = visible_names.chain([format!("{root}:").into()]);
            return printed.try_for_each(|name| {
                self.verify_listed_name(
                    names,
                    name.to_str().ok_or(PathViolation::Unresolvable)?,
                    printer,
                )
            });
        }
        if has_intact_names(names) && listing.excludes_symlinks() && printer.is_none() {
            return Ok(());
        }
        if self.has_changed_ignore_rules() {
            return Err(PathViolation::WrittenByCall);
        }
        if printer.is_some()
            && matches!(
                listing.descend_filter,
                Filter::Is(EntryTest::ListedByGit(_))
            )
        {
            self.check_no_staged_secret()
                .map_err(|leak| leak.violation)?;
        }
        listing_walker::walk_listing(
            listing,
            &names.cwd,
            root,
            &self.budget,
            &self.call.project.git_queries,
            |entry| {
                let is_safe_name = !entry.file_type.is_symlink()
                    && (has_intact_names(names) || !is_unsafe_name(entry.relative_path));
                if is_safe_name && !entry.file_type.is_dir() {
                    let is_secret = printer.is_some()
                        && secrets::is_secret(self.call.project.path_policy(), entry.path);
                    return if is_secret {
                        Err(PathViolation::Secret)
                    } else {
                        Ok(())
                    };
                }
                let name = format!(
                    "{}/{}",
                    root.trim_end_matches('/'),
                    path::to_slash_string(entry.relative_path)
                );
                if is_safe_name {
                    return self.verify_searched_directory(names, &name, printer);
                }
                entry
                    .relative_path
                    .to_str()
                    .ok_or(PathViolation::Unresolvable)?;
                let shortened = if listing.path_style == ListingPathStyle::Relative {
                    name.strip_prefix("./")
                } else {
                    None
                };
                shortened
                    .into_iter()
                    .chain([name.as_str()])
                    .try_for_each(|name| self.verify_listed_name(names, name, printer))
            },
        )
    }

    /// Checks directory `name` as an additional root of each search in `printer`.
    fn verify_searched_directory(
        &self,
        names: &FileListing,
        name: &str,
        printer: Option<&CommandEffects>,
    ) -> Result<(), PathViolation> {
        printer
            .iter()
            .flat_map(|effects| &effects.side_effects)
            .try_for_each(|effect| match effect {
                Effect::Print(search) => secrets::check_listing(
                    self.call.project.path_policy(),
                    search,
                    &names.cwd,
                    name,
                    &self.budget,
                )
                .map_err(|leak| leak.violation),
                _ => Ok(()),
            })
    }

    /// Checks the listed `name`, and each argument that `xargs` may split it into.
    fn verify_listed_name(
        &self,
        names: &FileListing,
        name: &str,
        printer: Option<&CommandEffects>,
    ) -> Result<(), PathViolation> {
        let is_split = names.listing.separator == Separator::Newline;
        if is_split && name.contains(['\'', '"', '\\']) {
            return Err(PathViolation::Unresolvable);
        }
        let lines = name.split('\n').flat_map(|line| [line, line.trim_start()]);
        let pieces = lines
            .chain(name.split_whitespace())
            .filter(|piece| is_split && *piece != name);
        for word in pieces.chain([name]) {
            if word.starts_with(OPTION_PREFIXES) {
                return Err(PathViolation::ParsesAsOption);
            }
            match self.resolve_readable_path(&names.cwd, word) {
                Ok(_) => self.verify_searched_directory(names, word, printer)?,
                Err(PathViolation::Secret) if printer.is_none() && !word.contains("..") => {}
                Err(violation) => return Err(violation),
            }
        }
        Ok(())
    }
}

const OPTION_PREFIXES: [char; 3] = ['-', '+', '@'];

/// Returns true if `relative` could be split, unquoted or parsed as an option when passed to a
/// program.
pub fn is_unsafe_name(relative: &Path) -> bool {
    let text = path::to_slash_string(relative);
    text.starts_with(OPTION_PREFIXES)
        || text.contains(|c: char| c.is_whitespace() || matches!(c, '\'' | '"' | '\\'))
}
