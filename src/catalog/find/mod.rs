//! Analyzes `find`: its start points, and the files that its expression prints, executes on and
//! deletes.

mod expression;

use self::expression::{FindAction, FindExpression};
use super::validation::{
    build_unknown_reason, build_unsafe_option_reason, require_all_literal, require_explicit_path,
};
use super::{
    Arg, ArgOrigin, ArgumentSource, ChildCommand, CommandEffects, Effect, EntryType, Filter,
    LauncherKind, Listing, ListingPathStyle, Output, ProgramGroup, Separator, UnverifiedReason,
};
use crate::catalog::Placeholder;
use crate::word_set::WordSet;

/// Options that precede the start points.
const LEADING_OPTIONS: WordSet = WordSet::new("-H -L -P -E -X -d -s -x");

/// A parsed `find` command.
pub struct FindCommand {
    roots: Vec<String>,
    follows_links: bool,
    /// True if BSD find parses the expression's first word as `-f PATH`, and so the word after it as
    /// a start point.
    has_ambiguous_roots: bool,
    expression: FindExpression,
}

impl FindCommand {
    /// Parses the words after `find`.
    pub fn parse(args: &[Arg]) -> Result<FindCommand, UnverifiedReason> {
        let option_count = args
            .iter()
            .take_while(|arg| {
                arg.origin == ArgOrigin::Literal && LEADING_OPTIONS.contains(&arg.text)
            })
            .count();
        let (leading_options, rest) = args.split_at(option_count);
        let root_count = rest
            .iter()
            .take_while(|arg| {
                !arg.text.starts_with('-') && !WordSet::new("( ) ! ,").contains(&arg.text)
            })
            .count();
        let (roots, rest) = rest.split_at(root_count);
        let mut expression = FindExpression::parse(&require_all_literal(rest)?)?;
        expression.is_depth_first |= leading_options.iter().any(|option| option.text == "-d");
        Ok(FindCommand {
            roots: roots
                .iter()
                .map(|root| require_explicit_path(root).map(String::from))
                .collect::<Result<_, _>>()?,
            follows_links: expression.follows_links
                || leading_options.iter().any(|option| option.text == "-L"),
            has_ambiguous_roots: roots.is_empty()
                && rest.first().is_some_and(|arg| arg.text.starts_with("-f")),
            expression,
        })
    }

    /// Returns true if the expression deletes, runs a command or writes a file.
    pub fn has_action(&self) -> bool {
        self.expression
            .actions
            .iter()
            .any(|(action, _)| !matches!(action, FindAction::Print(_) | FindAction::Report))
    }

    fn compute_effects(&self) -> CommandEffects {
        let mut effects = CommandEffects {
            has_unsafe_options: true,
            output: self.compute_output(),
            ..CommandEffects::default()
        };
        let mut delete_filters = Vec::new();
        for (action, filter) in &self.expression.actions {
            match action {
                FindAction::Print(_) | FindAction::Report => {}
                FindAction::Delete => delete_filters.push(filter.clone()),
                FindAction::Exec(words) => self.record_child_command(words, filter, &mut effects),
                FindAction::Unbounded(name, words) => {
                    effects.mark_unverified(build_unsafe_option_reason(name));
                    match words.as_slice() {
                        [file, ..] if name.starts_with("-f") => {
                            effects.side_effects.push(Effect::Overwrite(file.clone()))
                        }
                        _ => self.record_child_command(words, filter, &mut effects),
                    }
                }
            }
        }
        if delete_filters.is_empty() {
            effects
                .side_effects
                .extend(self.get_roots_or_cwd().into_iter().map(Effect::Read));
        } else {
            if self.roots.is_empty() || self.follows_links || !effects.child_commands.is_empty() {
                effects.mark_unverified(build_unsafe_option_reason("-delete"));
            }
            effects.group = ProgramGroup::Writes;
            effects.side_effects.push(Effect::RemoveListed(Box::new(
                self.build_listing(Filter::Any(delete_filters), Separator::Nul),
            )));
        }
        if self.has_ambiguous_roots {
            effects.mark_unverified(build_unknown_reason("-f", "gives BSD find a start point"));
        }
        if self.follows_links {
            effects.mark_unverified(UnverifiedReason::Unknown(
                "the walk follows symbolic links".into(),
            ));
        }
        effects.side_effects.extend(
            self.expression
                .reference_files
                .iter()
                .cloned()
                .map(Effect::Read),
        );
        effects
    }

    fn get_roots_or_cwd(&self) -> Vec<String> {
        if self.roots.is_empty() {
            vec![".".into()]
        } else {
            self.roots.clone()
        }
    }

    fn compute_output(&self) -> Output {
        let actions = &self.expression.actions;
        let Some(&(FindAction::Print(separator), _)) = actions.first() else {
            return Output::Text;
        };
        if actions
            .iter()
            .any(|(action, _)| *action != FindAction::Print(separator))
        {
            return Output::Text;
        }
        let print_filters = actions.iter().map(|(_, filter)| filter.clone());
        Output::FileNames(self.build_listing(Filter::Any(print_filters.collect()), separator))
    }

    fn build_listing(&self, filter: Filter, separator: Separator) -> Listing {
        let mut output_filter = self.expression.apply_min_depth(filter);
        // A followed symlink is tested as its target, so any symlink may match.
        if self.follows_links {
            output_filter = output_filter.or(Filter::from_entry_type(EntryType::Symlink));
        }
        Listing {
            roots: self.get_roots_or_cwd(),
            root_arguments: Vec::new(),
            path_style: ListingPathStyle::Prefixed,
            output_filter,
            descend_filter: self.expression.build_descend_filter(),
            separator,
        }
    }

    fn record_child_command(
        &self,
        words: &[String],
        filter: &Filter,
        effects: &mut CommandEffects,
    ) {
        let mut argv = Vec::new();
        for (index, word) in words.iter().enumerate() {
            match word.as_str() {
                "{}" if index > 0 => {}
                "+" => effects.mark_unverified(build_unknown_reason(
                    word,
                    "ends the command for some implementations of find",
                )),
                _ if word.contains("{}") => effects
                    .mark_unverified(build_unknown_reason(word, "builds a word from a file name")),
                _ => {
                    argv.push(Arg::from_literal(word));
                    continue;
                }
            }
            argv.push(Arg::new(
                word.replace("{}", Placeholder::ListedEntry.as_str()),
                ArgOrigin::Supplied,
            ));
        }
        let supply = ArgumentSource::Walk(self.build_listing(filter.clone(), Separator::Nul));
        effects.child_commands.push(ChildCommand {
            environment: Vec::new(),
            argv,
            argument_source: supply,
            launcher_kind: LauncherKind::Launcher,
        });
    }
}

pub(super) fn analyze_arguments(args: &[Arg]) -> Result<CommandEffects, UnverifiedReason> {
    let reason = match FindCommand::parse(args) {
        Ok(find) => return Ok(find.compute_effects()),
        Err(reason) => reason,
    };
    // Omit the unparsable tests, so that the first action applies to every file.
    let roots = args.iter().take_while(|arg| {
        LEADING_OPTIONS.contains(&arg.text) || !arg.text.starts_with(['-', '(', '!'])
    });
    let action = args
        .iter()
        .skip_while(|arg| !WordSet::new("-delete -exec -execdir").contains(&arg.text));
    let action_length = action
        .clone()
        .position(|arg| WordSet::new("-delete ; +").contains(&arg.text))
        .map_or(0, |last_index| last_index + 1);
    let simplified_args: Vec<Arg> = roots
        .chain(action.take(action_length))
        .map(|arg| Arg::from_literal(&arg.text))
        .collect();
    Ok(CommandEffects {
        unverified_reason: Some(reason),
        ..FindCommand::parse(&simplified_args)?.compute_effects()
    })
}

/// The supported tests without a value, and those with one.
pub(super) const SUPPORTED_TESTS: [WordSet; 2] =
    [expression::NULLARY_TESTS, expression::VALUED_TESTS];
