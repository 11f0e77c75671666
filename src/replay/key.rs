//! Builds the key by which calls are grouped: the program, its subcommand and its output redirect.

use crate::catalog::roles::takes_subcommand;
use crate::harness::claude_code::wrappers;
use crate::shell::{Command, CommandKind, RedirectOperator, Script, Shell, Word};

/// Returns the key of the first command in `script`.
pub fn build_call_key(script: &Script) -> String {
    let first = script
        .body
        .first()
        .and_then(|statement| statement.iter_commands().next());
    match (script.shell, first) {
        (Shell::Bash, Some(command)) => build_command_key(script, command),
        (Shell::PowerShell, Some(command)) if !command.get_words().is_empty() => {
            get_word_text(script, &command.get_words()[0]).to_lowercase()
        }
        (Shell::PowerShell, _) => extract_first_word(&script.source).to_lowercase(),
        (Shell::Bash, None) => extract_first_word(&script.source).to_owned(),
    }
}

fn build_command_key(script: &Script, command: &Command) -> String {
    let mut key = match &command.kind {
        CommandKind::Simple(simple) => match wrappers::strip_wrappers(&simple.words).words {
            [program, subcommand, ..] if takes_subcommand(get_word_text(script, program)) => [
                get_word_text(script, program),
                get_word_text(script, subcommand),
            ]
            .join(" "),
            [program, ..] => get_word_text(script, program).to_owned(),
            [] => simple
                .assignments
                .first()
                .map(|assignment| format!("{}=", assignment.name))
                .unwrap_or_default(),
        },
        CommandKind::Subshell(_) => "(".to_owned(),
        _ => extract_first_word(script.get_text(command.span)).to_owned(),
    };
    if let Some(redirect) = command
        .redirects
        .iter()
        .find(|redirect| redirect.is_output())
    {
        key.push_str(if key.is_empty() { "" } else { " " });
        key.push_str(if redirect.operator == RedirectOperator::Append {
            ">>"
        } else {
            ">"
        });
    }
    key
}

fn get_word_text<'s>(script: &'s Script, word: &'s Word) -> &'s str {
    word.as_literal()
        .filter(|value| !value.is_empty())
        .unwrap_or_else(|| script.get_text(word.span))
}

/// Returns the first word of unparsed `text`, without the value if it is an assignment.
fn extract_first_word(text: &str) -> &str {
    let word = text.split_whitespace().next().unwrap_or_default();
    word.split_inclusive('=').next().unwrap_or(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn call_key_has_program_subcommand_and_redirect() {
        for (command, key) in [
            ("make -j4 build", "make"),
            ("timeout 30 git log -3 | head", "git log"),
            ("sudo timeout 30 git log", "sudo"),
            ("A=1 'git' push", "git push"),
            ("python3 - <<'E'\nx > y\nE", "python3 -"),
            ("cat > a <<'E'\nx\nE", "cat >"),
            ("cat >> a", "cat >>"),
            ("make 2> log", "make >"),
            ("make 2>/dev/null", "make >"),
            ("make 2>&1 < a", "make"),
            ("git > a", "git >"),
            ("mkdir -p .tmp && cat > x", "mkdir"),
            ("# note\nfor a in b; do make; done", "for"),
            ("A=secret", "A="),
            ("A='torn", "A="),
            ("> a", ">"),
        ] {
            assert_eq!(
                build_call_key(&Shell::Bash.parse_script(command)),
                key,
                "{command}"
            );
        }
        assert_eq!(
            build_call_key(&Shell::PowerShell.parse_script("Get-ChildItem -Recurse|Sort")),
            "get-childitem"
        );
    }
}
