//! Finds the prefix of a command that an allow entry must match literally, so that its wildcard
//! matches only arguments.

use super::rejection::RejectionReason;
use crate::catalog::keywords::{
    AMBIGUOUS_PROGRAM_NAMES, CODE_OPTIONS, DESTRUCTIVE_KEYWORDS, DESTRUCTIVE_OPTIONS,
    LAUNCHER_SUBCOMMANDS, LEAF_SUBCOMMANDS, PUBLISHING_KEYWORDS, SECRET_KEYWORDS,
};
use crate::catalog::roles::{ProgramRole, RUNNER_OPTIONS, SubcommandTool, get_role, is_utility};
use crate::word_set::WordSet;

/// The maximum number of literal words in an entry.
pub const MAX_PREFIX_WORDS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommandPrefix {
    pub word_count: usize,
    pub kind: PrefixKind,
}

/// What the prefix refers to, which determines what else an entry for it allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PrefixKind {
    Known,
    Task,
    Script,
    Package,
    Unknown,
}

type PrefixResult = Result<CommandPrefix, RejectionReason>;

pub fn find_prefix(words: &[&str]) -> PrefixResult {
    find_prefix_from(words, 0)
}

/// Returns the words that identify the command `words` in a report, even if it has no valid prefix.
pub fn select_label_words<'w>(words: &[&'w str]) -> Vec<&'w str> {
    let program = words[0];
    match find_prefix(words) {
        Ok(prefix) if prefix.kind != PrefixKind::Unknown => {
            return words[..prefix.word_count].to_vec();
        }
        _ if !matches!(
            get_role(program),
            ProgramRole::Tool(_) | ProgramRole::Interpreter | ProgramRole::PackageRunner
        ) =>
        {
            return vec![program];
        }
        _ => {}
    }
    let index = match get_role(program) {
        ProgramRole::Tool(tool) => {
            let first = tool.skip_global_options(words, 1);
            first
                + words
                    .iter()
                    .skip(first)
                    .take(3)
                    .position(|word| is_subcommand(word))
                    .unwrap_or(0)
        }
        _ => 1,
    };
    let has_second_word = words.get(index).is_some_and(|word| {
        WordSet::new("gh glab").contains(program) && *word != "api"
            || WordSet::new("run compose").contains(word) && program != "docker"
    });
    let count = 1 + usize::from(has_second_word);
    [program]
        .into_iter()
        .chain(words.iter().skip(index).take(count).copied())
        .collect()
}

/// Returns the prefix of the command that starts at `words[start]`. Its word count includes
/// `words[..start]`.
fn find_prefix_from(words: &[&str], start: usize) -> PrefixResult {
    let program = words
        .get(start)
        .filter(|word| !word.starts_with('-') && start < MAX_PREFIX_WORDS)
        .ok_or(RejectionReason::OpenRunner)?;
    let next = start + 1;
    match get_role(program) {
        ProgramRole::Wrapper | ProgramRole::Indirect => Err(RejectionReason::Wrapper),
        ProgramRole::Scripted | ProgramRole::Console => Err(RejectionReason::InlineCode),
        ProgramRole::Destructive => Err(RejectionReason::Destructive),
        ProgramRole::Remote => Err(RejectionReason::Remote),
        ProgramRole::Publishing => Err(RejectionReason::Publishing),
        ProgramRole::Secret => Err(RejectionReason::Secret),
        ProgramRole::Unknown if is_utility(program) => Err(RejectionReason::Utility),
        _ if matches!(words[next..], ["--version" | "--help"]) => Ok(CommandPrefix {
            word_count: words.len(),
            kind: classify_program(program),
        }),
        ProgramRole::SinglePurpose => Ok(CommandPrefix {
            word_count: next,
            kind: PrefixKind::Known,
        }),
        ProgramRole::Interpreter => find_interpreter_prefix(words, next),
        ProgramRole::PackageRunner => find_runner_prefix(words, next).map(|prefix| CommandPrefix {
            kind: PrefixKind::Package,
            ..prefix
        }),
        ProgramRole::Tool(tool) => find_subcommand_prefix(tool, words, next),
        ProgramRole::Unknown => find_unknown_program_prefix(words, next, classify_program(program)),
    }
}

fn classify_program(program: &str) -> PrefixKind {
    let is_installed = program
        .rsplit_once("bin/")
        .is_some_and(|(_, name)| !is_file_name(name));
    match get_role(program) {
        ProgramRole::Unknown if is_file_name(program) && !is_installed => PrefixKind::Script,
        ProgramRole::Unknown => PrefixKind::Unknown,
        _ => PrefixKind::Known,
    }
}

fn is_file_name(word: &str) -> bool {
    word.contains(['/', '.']) && !word.contains('@')
}

fn find_runner_prefix(words: &[&str], index: usize) -> PrefixResult {
    find_prefix_from(
        words,
        index
            + words[index..]
                .iter()
                .take_while(|word| RUNNER_OPTIONS.contains(word))
                .count(),
    )
}

fn find_interpreter_prefix(words: &[&str], index: usize) -> PrefixResult {
    match words[index..] {
        ["-m", _, ..] => find_prefix_from(words, index + 1),
        [script, ..]
            if is_file_name(script)
                && !script.starts_with('-')
                && !CODE_OPTIONS.contains(script) =>
        {
            find_unknown_program_prefix(words, index + 1, PrefixKind::Script)
        }
        _ => Err(RejectionReason::InlineCode),
    }
}

fn find_subcommand_prefix(tool: &SubcommandTool, words: &[&str], start: usize) -> PrefixResult {
    let index = tool.skip_global_options(words, start);
    let rest = words.get(index..).unwrap_or_default();
    if let Some(end) = find_phrase_end(tool.wildcard_subcommands, rest, index) {
        return Ok(CommandPrefix {
            word_count: end,
            kind: PrefixKind::Known,
        });
    }
    if find_phrase_end(tool.exact_subcommands, rest, index) == Some(words.len()) {
        return Ok(CommandPrefix {
            word_count: words.len(),
            kind: PrefixKind::Known,
        });
    }
    if let Some(end) = find_phrase_end(tool.runner_subcommands, rest, index) {
        return find_runner_prefix(words, end).map(|prefix| CommandPrefix {
            kind: PrefixKind::Package,
            ..prefix
        });
    }
    if let Some(end) = find_phrase_end(tool.task_subcommands, rest, index) {
        return find_task_prefix(words, end);
    }
    match (rest.first(), tool.reserved_subcommands) {
        (None, Some(_)) if index == words.len() => Ok(CommandPrefix {
            word_count: index,
            kind: PrefixKind::Task,
        }),
        (Some(word), _) if CODE_OPTIONS.contains(word) => Err(RejectionReason::InlineCode),
        // For other tools, `apply` means a deployment.
        (Some(&"apply"), _) if tool.names == "git" => Err(RejectionReason::Destructive),
        (Some(word), Some(reserved)) if !reserved.contains(word) => find_task_prefix(words, index),
        // In `gh run cancel`, `run` is a noun that starts other subcommands of the tool.
        (Some(word), _)
            if LAUNCHER_SUBCOMMANDS.contains(word)
                && !tool.wildcard_subcommands.contains(&format!(",{word} ")) =>
        {
            Err(RejectionReason::OpenRunner)
        }
        _ => Err(find_keyword_rejection(rest).unwrap_or(RejectionReason::Unverified)),
    }
}

/// Returns `offset` plus the word count of the longest phrase that `words` starts with.
/// `phrases` is a comma-separated list.
fn find_phrase_end(phrases: &str, words: &[&str], offset: usize) -> Option<usize> {
    let mut end = None;
    for phrase in phrases.split(',') {
        let word_count = phrase.split(' ').count();
        if phrase.split(' ').eq(words.iter().copied().take(word_count)) {
            end = end.max(Some(offset + word_count));
        }
    }
    end
}

/// Returns the prefix for `words[index]`, which names a project task or, for some runners, any
/// installed program.
fn find_task_prefix(words: &[&str], index: usize) -> PrefixResult {
    let name = words
        .get(index)
        .filter(|name| !name.starts_with('-') && !name.contains('='))
        .ok_or(RejectionReason::OpenRunner)?;
    if is_program(name) {
        return find_prefix_from(words, index);
    }
    if is_file_name(name) {
        return find_unknown_program_prefix(words, index + 1, PrefixKind::Script);
    }
    // `name` may be a program, in which case the next word may be its subcommand.
    let has_subcommand = !LEAF_SUBCOMMANDS.contains(name)
        && words.get(index + 1).is_some_and(|next| is_subcommand(next));
    if has_subcommand {
        return find_unknown_program_prefix(words, index + 1, PrefixKind::Task);
    }
    find_keyword_rejection(&words[index..]).map_or(
        Ok(CommandPrefix {
            word_count: index + 1,
            kind: PrefixKind::Task,
        }),
        Err,
    )
}

/// Returns the prefix for an uncataloged program whose arguments start at `words[first]`, using
/// only the text of `words`.
fn find_unknown_program_prefix(words: &[&str], first: usize, kind: PrefixKind) -> PrefixResult {
    // The program may be an interpreter, unless it is a project script.
    if kind != PrefixKind::Script
        && words
            .get(first)
            .is_some_and(|word| CODE_OPTIONS.contains(word) || *word == "--")
    {
        return Err(RejectionReason::Unverified);
    }
    let mut end = first;
    let mut has_subcommand = false;
    for (index, word) in words.iter().enumerate().take(MAX_PREFIX_WORDS).skip(first) {
        let may_be_value = index > first && words[index - 1].starts_with('-');
        if is_program(word) && !may_be_value && !LAUNCHER_SUBCOMMANDS.contains(word) {
            return find_keyword_rejection(&words[first - 1..index])
                .map_or_else(|| find_prefix_from(words, index), Err);
        } else if LAUNCHER_SUBCOMMANDS.contains(word) && index + 1 < words.len() {
            return find_keyword_rejection(&words[first - 1..index])
                .map_or_else(|| find_runner_prefix(words, index + 1), Err);
        } else if may_be_value && kind == PrefixKind::Script && !LEAF_SUBCOMMANDS.contains(word) {
            continue;
        } else if is_subcommand(word) {
            end = index + 1;
            has_subcommand |= !may_be_value;
            if LEAF_SUBCOMMANDS.contains(word)
                && !words.get(end).is_some_and(|next| is_program(next))
            {
                break;
            }
        } else if has_subcommand || !(may_be_value || word.starts_with('-')) {
            break;
        }
    }
    if let Some(reason) = find_keyword_rejection(&words[first - 1..]) {
        return Err(reason);
    }
    if words[first..]
        .iter()
        .any(|word| is_program(word) && !matches!(get_role(word), ProgramRole::Unknown))
    {
        return Err(RejectionReason::Wrapper);
    }
    if end == first && kind != PrefixKind::Script {
        end = words.len().min(first + 1);
    }
    Ok(CommandPrefix {
        word_count: end,
        kind,
    })
}

fn is_subcommand(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_lowercase())
        && word.bytes().all(|byte| {
            byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_:".contains(&byte)
        })
}

/// Returns true if the argument `word` names a known program and is not also a common subcommand.
pub fn is_program(word: &str) -> bool {
    is_subcommand(word)
        && !LEAF_SUBCOMMANDS.contains(word)
        && !AMBIGUOUS_PROGRAM_NAMES.contains(word)
        && (!matches!(get_role(word), ProgramRole::Unknown) || is_utility(word))
}

/// Returns the rejection reason that a keyword or option in `words` indicates. The first word may
/// be a path; the others count only if they have the form of a subcommand.
fn find_keyword_rejection(words: &[&str]) -> Option<RejectionReason> {
    if words.iter().any(|word| DESTRUCTIVE_OPTIONS.contains(word)) {
        return Some(RejectionReason::Destructive);
    }
    let name = words.first().and_then(|word| word.rsplit('/').next());
    let names = name.into_iter().chain(
        words
            .iter()
            .skip(1)
            .copied()
            .filter(|word| is_subcommand(word)),
    );
    names
        .flat_map(|name| name.split(['-', '_', ':', '.']))
        .find_map(|segment| {
            // A camel-case name, such as `publishToMavenLocal`, starts with its verb.
            let verb = segment
                .split(|c: char| c.is_ascii_uppercase())
                .next()
                .unwrap_or_default();
            classify_keyword(verb)
        })
}

/// Returns the rejection reason that `word` indicates as a subcommand or as part of a name.
fn classify_keyword(word: &str) -> Option<RejectionReason> {
    if DESTRUCTIVE_KEYWORDS.contains(word) {
        Some(RejectionReason::Destructive)
    } else if PUBLISHING_KEYWORDS.contains(word) {
        Some(RejectionReason::Publishing)
    } else if SECRET_KEYWORDS.contains(word) {
        Some(RejectionReason::Secret)
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split_rows(table: &str) -> impl Iterator<Item = &str> {
        table
            .lines()
            .flat_map(|line| line.split(" · "))
            .map(str::trim)
    }

    /// A `|` marks the end of the prefix.
    #[test]
    fn prefix_ends_before_arguments() {
        let table = "bunx tsc | --noEmit · npx -y prettier | --check . · uv run pytest | -q · pnpm exec biome check | src
            python3 -m pytest | a · python3 tools/gen.py | --out a · ./tools/x.sh | a.txt · ./tools/x.sh list | -a
            make -j4 -C sub build | V=1 · make | · npm run lint | -- --fix · pnpm --filter web lint | --fix
            pnpm biome check | . · bun tools/a.ts | 1 · go run ./cmd/a | -v · cargo +nightly build | --release
            git -C sub add | a · gh pr view | 1 · git fetch origin | · docker compose logs | web · node --version |
            acme task edit | 12 · acme build | web · acme -project a.proj -s App build | -q · acme -w | 16 a.svg
            acme a.txt | b · acme git status | -s · acme test cargo test | a · acme run -- pytest | a · mkdir | -p a";
        for row in split_rows(table) {
            let words: Vec<_> = row.split(' ').filter(|word| *word != "|").collect();
            assert_eq!(
                find_prefix(&words).map(|prefix| prefix.word_count).ok(),
                row.split(' ').position(|word| word == "|"),
                "{row}"
            );
        }
    }

    #[test]
    fn unsafe_commands_report_rejection_reason() {
        for (reason, table) in [
            (
                RejectionReason::InlineCode,
                "python3 -c x · python3.12 - · node -e x · bun -e x · bash -c x · /bin/sh -c x · python3 · sed -i x y
                uv run python -c x · npx tsx -e x · pnpm tsx -e x · sqlite3 a.db x · git -c a=b status",
            ),
            (RejectionReason::Wrapper, "sudo make · env A=1 make · xargs make · timeout 5 make · python3 -m timeit x · acme -v bash x"),
            (RejectionReason::OpenRunner, "npx · npx -p a b · uv run --with a b · docker run a · npm run --if-present a · acme exec -t a"),
            (
                RejectionReason::Destructive,
                "rm -rf a · git apply a · git reset --hard · git checkout -- . · make clean · npm run db:reset · acme git clean -fd
                acme task delete 1 · acme sync --force · npx rimraf a · make build clean · docker compose down · acme rm a",
            ),
            (
                RejectionReason::Publishing,
                "git push · npm publish · pnpm publish · cargo publish · ./tools/deploy.sh · bash release.sh · gh release create v1
                ./gradlew publishToMavenLocal · just deploy-web · acme git push · npx semantic-release",
            ),
            (RejectionReason::Secret, "printenv · gh auth token · acme secrets list · op read a"),
            (RejectionReason::Remote, "curl a · ssh a ls · aws s3 ls · npx vercel"),
            (RejectionReason::Utility, "cat a · find . · acme grep a"),
            (RejectionReason::Unverified, "gh api a · gh run cancel 1 · gh pr create · git fetch a b:c · git branch -D a · npm install a · pnpm add a · git
                acme -e x · .venv/bin/acme -c x"),
        ] {
            for row in split_rows(table) {
                assert_eq!(find_prefix(&row.split(' ').collect::<Vec<_>>()), Err(reason), "{row}");
            }
        }
    }
}
