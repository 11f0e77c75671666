//! The command line of `cmd /c`: the removals and overwrites of its builtins, and the programs that
//! it starts.

use crate::catalog::cmdlets::{build_dos_name_filter, normalize_windows_path};
use crate::catalog::programs::files::hazards::truncate_at_wildcard;
use crate::catalog::{
    Arg, ChildCommand, CommandEffects, Destination, Effect, EntryTest, EntryType, Filter,
    LauncherKind, Listing, Placeholder, Separator, SymbolicText,
};
use crate::path::is_rooted;
use crate::word_set::WordSet;

/// The maximum number of possible working directories to track. Beyond it, the directory is
/// unknown.
const MAX_TRACKED_DIRECTORIES: usize = 8;

/// The `cmd` builtins that take paths. Their switches need no preceding space.
const PATH_BUILTINS: WordSet =
    WordSet::new("cd chdir pushd rd rmdir del erase move copy xcopy type");

#[derive(Default)]
struct CmdCommand {
    words: Vec<String>,
    /// The files that `>` overwrites.
    outputs: Vec<String>,
    /// True if `&&` follows the command.
    is_followed_by_and: bool,
}

pub fn parse_cmd_invocation(args: &[Arg]) -> CommandEffects {
    let Some(start) = args.iter().position(|arg| {
        parse_switch(&arg.text).is_some_and(|name| WordSet::new("c k").contains(&name))
    }) else {
        return CommandEffects::default();
    };
    let text = match &args[start + 1..] {
        // The calling shell quotes an argument that contains a space, unless it is the whole
        // command.
        words if words.len() > 1 && !words[0].text.contains(' ') => {
            let quoted_words = words.iter().map(|word| {
                if word.text.contains(' ') {
                    format!("\"{}\"", word.text)
                } else {
                    word.text.clone()
                }
            });
            Vec::from_iter(quoted_words).join(" ")
        }
        words => Arg::from_joined_words(&Vec::from_iter(words)).text,
    };
    // In `cmd`, a backslash does not escape a quote, so the intended paths of such a command are
    // unknown.
    let is_misquoted = text.contains("\\\"") || text.contains("\\ ") || text.ends_with(" \\");
    let mut evaluator = CmdEvaluator {
        directories: vec![String::new()],
        is_misquoted,
        effects: CommandEffects::default(),
    };
    // The working directories if a `cd` fails. Only `&&` prevents later commands from running in
    // them.
    let mut previous_directories = Vec::new();
    for command in split_commands(&text) {
        previous_directories.extend(evaluator.evaluate_command(&command));
        if !command.is_followed_by_and {
            evaluator.directories.append(&mut previous_directories);
        }
        if evaluator.directories.len() + previous_directories.len() > MAX_TRACKED_DIRECTORIES {
            evaluator.directories = vec![format!("{}/", Placeholder::Unknown)];
            previous_directories.clear();
        }
    }
    evaluator.effects
}

struct CmdEvaluator {
    /// The possible working directories. Each ends in a slash, except the initial one, which is
    /// empty.
    directories: Vec<String>,
    is_misquoted: bool,
    effects: CommandEffects,
}

impl CmdEvaluator {
    fn resolve_paths(&self, word: &str) -> Vec<String> {
        match normalize_windows_path(word) {
            path if self.is_misquoted || path.contains(['%', '!', '^']) => {
                vec![Placeholder::Unknown.into()]
            }
            path if is_rooted(&path) || path.starts_with_unknown() => vec![path],
            path => self
                .directories
                .iter()
                .map(|directory| format!("{directory}{path}"))
                .collect(),
        }
    }

    /// Records the effects of `command`. If it changes the working directory, returns the previous
    /// directories.
    fn evaluate_command(&mut self, command: &CmdCommand) -> Vec<String> {
        let outputs = command
            .outputs
            .iter()
            .filter(|file| !file.eq_ignore_ascii_case("nul"));
        let outputs = Vec::from_iter(outputs.flat_map(|file| self.resolve_paths(file)));
        self.effects
            .side_effects
            .extend(outputs.into_iter().map(Effect::Overwrite));
        let Some((name, rest)) = skip_keywords(&command.words).split_first() else {
            return Vec::new();
        };
        let lowercase_name = name.trim_start_matches('@').to_ascii_lowercase();
        let (verb, attached_switches) = lowercase_name
            .split_once('/')
            .unwrap_or((&lowercase_name, ""));
        if !PATH_BUILTINS.contains(verb) {
            self.record_child_command(name.trim_start_matches('@'), rest);
            return Vec::new();
        }
        let mut switches = rest
            .iter()
            .filter_map(|word| parse_switch(word))
            .chain([attached_switches.into()]);
        let is_recursive = switches.any(|name| name.split('/').any(|letter| letter == "s"));
        let operands = rest.iter().filter(|word| parse_switch(word).is_none());
        // An unquoted comma or semicolon separates two names.
        let pieces = operands
            .clone()
            .filter(|word| word.contains([',', ';']))
            .flat_map(|word| word.split([',', ';']));
        let names = operands
            .clone()
            .map(String::as_str)
            .chain(pieces)
            .filter(|name| !name.is_empty());
        let paths = Vec::from_iter(names.flat_map(|name| self.resolve_paths(name)));
        match (verb, Vec::from_iter(operands).as_slice()) {
            ("cd" | "chdir" | "pushd", [_, ..]) => {
                return std::mem::replace(
                    &mut self.directories,
                    paths.iter().map(|path| format!("{path}/")).collect(),
                );
            }
            ("rd" | "rmdir", _) => {
                let removed = paths.iter().map(|path| truncate_at_wildcard(path));
                self.effects
                    .side_effects
                    .extend(removed.map(if is_recursive {
                        Effect::Remove
                    } else {
                        Effect::Unlink
                    }))
            }
            ("del" | "erase", _) => self.effects.side_effects.extend(
                paths
                    .iter()
                    .flat_map(|path| list_del_effects(path, is_recursive)),
            ),
            ("type", _) => self.record_child_command("cat", &paths),
            ("move" | "copy" | "xcopy", [source, destination]) => {
                let destinations = self.resolve_paths(destination);
                for source in self
                    .resolve_paths(source)
                    .iter()
                    .map(|source| truncate_at_wildcard(source))
                {
                    if verb == "move" {
                        self.effects
                            .side_effects
                            .push(Effect::Remove(source.clone()));
                    }
                    for path in &destinations {
                        let destination = Destination::ExactOrInside(path.clone());
                        self.effects.side_effects.push(Effect::CopyOrMove {
                            source: source.clone(),
                            destination,
                        });
                    }
                }
            }
            _ => {}
        }
        Vec::new()
    }

    fn record_child_command(&mut self, program: &str, args: &[String]) {
        let words = Vec::from_iter(
            [Arg::from_literal(program)]
                .into_iter()
                .chain(args.iter().map(Arg::from_literal)),
        );
        self.effects.child_commands.push(ChildCommand::new(
            &Vec::from_iter(&words),
            LauncherKind::Launcher,
        ));
    }
}

/// Returns the effects of `del path`: it removes the files that match the last component, and the
/// files in `path` if that is a directory.
pub fn list_del_effects(path: &str, is_recursive: bool) -> Vec<Effect> {
    let (parent, name) = path.rsplit_once('/').unwrap_or((".", path));
    if path.has_unknown() || parent.contains(['*', '?']) {
        return vec![Effect::Remove(truncate_at_wildcard(path))];
    }
    let is_pattern = name.contains(['*', '?']);
    let mut effects = Vec::new();
    if is_pattern || (is_recursive && !matches!(name, "" | "." | "..")) {
        effects.push(build_file_removal(
            parent,
            build_dos_name_filter(name),
            is_recursive,
        ));
    }
    if !is_pattern {
        effects.push(build_file_removal(path, Filter::ALWAYS, is_recursive));
    }
    effects
}

/// Builds the removal of the files in `root` that match `name_filter`.
fn build_file_removal(root: &str, name_filter: Filter, is_recursive: bool) -> Effect {
    let root = if root.is_empty() || root.ends_with(':') {
        format!("{root}/")
    } else {
        root.into()
    };
    Effect::RemoveListed(Box::new(Listing {
        roots: vec![root],
        output_filter: name_filter.and(!Filter::from_entry_type(EntryType::Directory)),
        descend_filter: if is_recursive {
            Filter::ALWAYS
        } else {
            Filter::Is(EntryTest::DepthLessThan(1))
        },
        separator: Separator::Nul,
        ..Listing::default()
    }))
}

/// Returns the lowercase name of the switch `word`, such as `/s`, `/s/q` or Git Bash's `//s`.
fn parse_switch(word: &str) -> Option<String> {
    let name = word.strip_prefix('/')?.trim_start_matches('/');
    let is_switch = name.split('/').all(|part| {
        part.split(':')
            .next()
            .is_some_and(|letter| letter.len() == 1)
    });
    if is_switch {
        Some(name.to_ascii_lowercase())
    } else {
        None
    }
}

/// Returns `words` without leading keywords and conditions, such as those of `if`, `for` and
/// `call`.
fn skip_keywords(mut words: &[String]) -> &[String] {
    let mut is_condition = false;
    while let Some(first) = words.first() {
        let keyword = first.trim_start_matches('@').to_ascii_lowercase();
        let length = match keyword.as_str() {
            "if" | "else" | "do" | "call" => 1,
            "not" | "/i" if is_condition => 1,
            "exist" | "defined" | "errorlevel" if is_condition => 2,
            _ if is_condition && keyword.contains("==") && keyword != "==" => 1,
            _ if is_condition => 3,
            _ => break,
        };
        is_condition = WordSet::new("if not /i").contains(&keyword);
        words = words.get(length..).unwrap_or_default();
    }
    words
}

/// Splits `text` into commands. Parentheses are separators too, so the set of a `for` loop becomes
/// a command with no effect.
fn split_commands(text: &str) -> Vec<CmdCommand> {
    let mut commands = Vec::new();
    let mut command = CmdCommand::default();
    let mut word = String::new();
    let mut is_quoted = false;
    // The redirection operator before the current word.
    let mut redirect_operator = String::new();
    let mut characters = text.chars().chain(['\n']).peekable();
    while let Some(c) = characters.next() {
        if c == '"' {
            is_quoted = !is_quoted;
            continue;
        } else if c != '\n' && (is_quoted || !" \t&|()<>".contains(c)) {
            word.push(c);
            continue;
        }
        match (std::mem::take(&mut word), c) {
            (token, _) if token.is_empty() => {}
            (token, _) if !redirect_operator.is_empty() => {
                if redirect_operator == ">" {
                    command.outputs.push(token);
                }
                redirect_operator.clear();
            }
            (descriptor, '>') if matches!(descriptor.as_str(), "1" | "2") => {}
            (token, _) => command.words.push(token),
        }
        match c {
            ' ' | '\t' => {}
            '<' | '>' => redirect_operator.push(c),
            '&' if !redirect_operator.is_empty() => redirect_operator.push(c),
            _ => {
                command.is_followed_by_and = c == '&' && characters.next_if_eq(&'&').is_some();
                commands.push(std::mem::take(&mut command));
            }
        }
    }
    commands
}
