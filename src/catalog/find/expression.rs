//! Parses a `find` expression, and computes the filter that selects the files for each action.

use crate::catalog::filter::CaseSensitivity;
use crate::catalog::validation::{build_unknown_option_reason, build_unknown_reason};
use crate::catalog::{EntryTest, EntryType, Filter, Separator, UnverifiedReason};
use crate::word_set::WordSet;

pub(super) const NULLARY_TESTS: WordSet = WordSet::new(
    "-empty -readable -writable -executable -nouser -nogroup -false -true -prune -quit \
    -depth -xdev -mount -noleaf -daystart -ignore_readdir_race -noignore_readdir_race -warn -nowarn -print -print0 \
    -ls -delete",
);

pub(super) const VALUED_TESTS: WordSet = WordSet::new(
    "-name -iname -path -ipath -wholename -iwholename -regex -iregex -lname \
    -ilname -inum -type -xtype -maxdepth -mindepth -regextype -size -perm -user -group -uid -gid -links -fstype \
    -flags -used -amin -atime -cmin -ctime -mmin -mtime -Bmin -Btime -newerat -newerct -newermt -newerBt -printf",
);

/// Tests that compare with a file.
const REFERENCE_TESTS: WordSet = WordSet::new(
    "-newer -anewer -cnewer -mnewer -Bnewer -samefile -newermm -neweraa -newercc -newercm",
);

const MAX_NESTING_DEPTH: usize = 64;

/// Each action stores a copy of the preceding tests, so both counts are limited.
const MAX_TERM_COUNT: usize = 512;
const MAX_ACTION_COUNT: usize = 32;

#[derive(PartialEq, Eq)]
pub(super) enum FindAction {
    Print(Separator),
    /// Prints more than names.
    Report,
    Delete,
    Exec(Vec<String>),
    /// Writes a file, or runs a command in a directory that depends on the walk.
    Unbounded(String, Vec<String>),
}

#[derive(Default)]
pub(super) struct FindExpression {
    /// Every action, including the implicit `-print`, with the filter that selects its files.
    pub actions: Vec<(FindAction, Filter)>,
    /// The files that tests compare with.
    pub reference_files: Vec<String>,
    pub follows_links: bool,
    /// The filter of each `-prune`.
    prune_filters: Vec<Filter>,
    /// True if a directory is visited after its entries, which disables `-prune`.
    pub is_depth_first: bool,
    min_depth: Option<Filter>,
    max_depth: Option<Filter>,
}

impl FindExpression {
    pub fn parse(words: &[&str]) -> Result<FindExpression, UnverifiedReason> {
        let mut parser = FindParser {
            remaining_words: words,
            expression: FindExpression::default(),
            conditions: Vec::new(),
            term_count: 0,
        };
        let matched = if words.is_empty() {
            Filter::ALWAYS
        } else {
            parser.parse_disjunction(0)?
        };
        if let Some(unexpected_word) = parser.remaining_words.first() {
            return Err(build_unknown_option_reason(unexpected_word));
        }
        let mut expression = parser.expression;
        if expression.actions.is_empty() {
            expression
                .actions
                .push((FindAction::Print(Separator::Newline), matched));
        }
        Ok(expression)
    }

    /// Restricts the filter `files` to the entries that satisfy `-mindepth`.
    pub fn apply_min_depth(&self, files: Filter) -> Filter {
        self.min_depth.clone().unwrap_or_default().and(files)
    }

    pub fn build_descend_filter(&self) -> Filter {
        let pruned = if self.is_depth_first {
            Vec::new()
        } else {
            self.prune_filters.clone()
        };
        self.max_depth
            .clone()
            .unwrap_or_default()
            .and(!self.apply_min_depth(Filter::Any(pruned)))
    }
}

struct FindParser<'a> {
    remaining_words: &'a [&'a str],
    expression: FindExpression,
    /// The conditions under which the next term is evaluated for a file.
    conditions: Vec<Filter>,
    term_count: usize,
}

impl<'a> FindParser<'a> {
    fn consume_word(&mut self, candidates: &str) -> bool {
        self.remaining_words
            .first()
            .is_some_and(|word| WordSet::new(candidates).contains(word))
            && self.remaining_words.split_off_first().is_some()
    }

    fn next_word(&mut self) -> Result<&'a str, UnverifiedReason> {
        self.remaining_words
            .split_off_first()
            .copied()
            .ok_or_else(|| UnverifiedReason::Unknown("the expression ends early".into()))
    }

    fn parse_disjunction(&mut self, depth: usize) -> Result<Filter, UnverifiedReason> {
        let outer_condition_count = self.conditions.len();
        loop {
            let unmatched = !self.parse_conjunction(depth)?;
            self.conditions.push(unmatched);
            if !self.consume_word("-o -or") {
                return Ok(!Filter::All(
                    self.conditions.split_off(outer_condition_count),
                ));
            }
        }
    }

    fn parse_conjunction(&mut self, depth: usize) -> Result<Filter, UnverifiedReason> {
        let outer_condition_count = self.conditions.len();
        loop {
            let matched = self.parse_term(depth)?;
            self.conditions.push(matched);
            if self
                .remaining_words
                .first()
                .is_none_or(|word| WordSet::new("-o -or )").contains(word))
            {
                return Ok(Filter::All(
                    self.conditions.split_off(outer_condition_count),
                ));
            }
            self.consume_word("-a -and");
        }
    }

    /// Parses the next term, and returns the filter of the files for which it is true.
    fn parse_term(&mut self, depth: usize) -> Result<Filter, UnverifiedReason> {
        self.term_count += 1;
        let action_count = self.expression.actions.len() + self.expression.prune_filters.len();
        match self.next_word()? {
            word if depth > MAX_NESTING_DEPTH => {
                Err(build_unknown_reason(word, "is nested too deeply"))
            }
            word if self.term_count > MAX_TERM_COUNT || action_count > MAX_ACTION_COUNT => Err(
                build_unknown_reason(word, "exceeds the maximum number of terms or actions"),
            ),
            "!" | "-not" => Ok(!self.parse_term(depth + 1)?),
            "(" => {
                let matched = self.parse_disjunction(depth + 1)?;
                if self.consume_word(")") {
                    Ok(matched)
                } else {
                    Err(build_unknown_reason("(", "is not closed"))
                }
            }
            word => match self.parse_action(word)? {
                Some(action) => {
                    let can_fail = !matches!(action, FindAction::Print(_) | FindAction::Report);
                    self.expression.is_depth_first |= action == FindAction::Delete;
                    self.expression
                        .actions
                        .push((action, Filter::All(self.conditions.clone())));
                    Ok(if can_fail {
                        Filter::Unknown
                    } else {
                        Filter::ALWAYS
                    })
                }
                None => self.parse_test(word),
            },
        }
    }

    fn parse_action(&mut self, word: &str) -> Result<Option<FindAction>, UnverifiedReason> {
        Ok(Some(match word {
            "-print" => FindAction::Print(Separator::Newline),
            "-print0" => FindAction::Print(Separator::Nul),
            "-ls" => FindAction::Report,
            "-printf" => {
                self.next_word()?;
                FindAction::Report
            }
            "-delete" => FindAction::Delete,
            "-exec" => FindAction::Exec(self.parse_command()?),
            "-execdir" | "-ok" | "-okdir" => {
                FindAction::Unbounded(word.into(), self.parse_command()?)
            }
            "-fprint" | "-fprint0" | "-fls" => {
                FindAction::Unbounded(word.into(), vec![self.next_word()?.into()])
            }
            "-fprintf" => FindAction::Unbounded(
                word.into(),
                vec![self.next_word()?.into(), self.next_word()?.into()],
            ),
            _ => return Ok(None),
        }))
    }

    /// Consumes the words up to `;`, or up to a `+` that follows `{}`.
    fn parse_command(&mut self) -> Result<Vec<String>, UnverifiedReason> {
        let mut words = vec![self.next_word()?.to_owned()];
        loop {
            match self.next_word()? {
                ";" => return Ok(words),
                "+" if words.last().is_some_and(|last| last == "{}") => return Ok(words),
                word => words.push(word.into()),
            }
        }
    }

    fn parse_test(&mut self, word: &str) -> Result<Filter, UnverifiedReason> {
        let case = if word.starts_with("-i") {
            CaseSensitivity::Insensitive
        } else {
            CaseSensitivity::Sensitive
        };
        match word {
            "-true" => {}
            "-prune" => self
                .expression
                .prune_filters
                .push(Filter::All(self.conditions.clone())),
            "-follow" => self.expression.follows_links = true,
            "-depth" => self.expression.is_depth_first = true,
            "-mindepth" => {
                self.expression.min_depth = Some(!Filter::from_depth_limit(self.next_word()?))
            }
            "-maxdepth" => {
                self.expression.max_depth = Some(Filter::from_depth_limit(self.next_word()?))
            }
            "-name" | "-iname" => {
                return Ok(Filter::from_fnmatch(
                    EntryTest::Name,
                    self.next_word()?,
                    case,
                ));
            }
            "-path" | "-ipath" | "-wholename" | "-iwholename" => {
                return Ok(Filter::from_fnmatch(
                    EntryTest::PrintedPath,
                    self.next_word()?,
                    case,
                ));
            }
            "-type" => {
                return Ok(Filter::Any(
                    self.next_word()?
                        .split(',')
                        .map(parse_type_letter)
                        .collect(),
                ));
            }
            _ => {
                self.parse_unmodeled_test(word)?;
                return Ok(Filter::Unknown);
            }
        }
        Ok(Filter::ALWAYS)
    }

    fn parse_unmodeled_test(&mut self, word: &str) -> Result<(), UnverifiedReason> {
        if REFERENCE_TESTS.contains(word) {
            let reference = self.next_word()?;
            self.expression.reference_files.push(reference.into());
        } else if VALUED_TESTS.contains(word) {
            self.next_word()?;
        } else if !NULLARY_TESTS.contains(word) {
            return Err(build_unknown_option_reason(word));
        }
        Ok(())
    }
}

fn parse_type_letter(letter: &str) -> Filter {
    match letter {
        "f" => Filter::from_entry_type(EntryType::File),
        "d" => Filter::from_entry_type(EntryType::Directory),
        "l" => Filter::from_entry_type(EntryType::Symlink),
        _ => Filter::Unknown,
    }
}
