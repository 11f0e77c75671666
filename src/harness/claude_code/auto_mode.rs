//! The allow entries that `auto` mode ignores, so that its classifier evaluates the call.

use crate::harness::allow::Pattern;
use crate::word_set::WordSet;

const INTERPRETERS: WordSet = WordSet::new(
    "python node deno tsx ruby perl php lua npx bunx bash sh zsh fish ssh eval exec env xargs sudo",
);
const PACKAGE_MANAGERS: WordSet = WordSet::new("npm pnpm yarn bun");

/// Returns true if `pattern` is an interpreter or a package manager's `run`, followed by nothing, a
/// wildcard, or an option and a trailing wildcard. `python3 -m pytest *` is ignored, and `npm run
/// lint *` is not.
pub fn is_ignored_in_auto_mode(pattern: Pattern) -> bool {
    let text = pattern.0.trim().to_ascii_lowercase();
    let prefix = text.strip_suffix(":*").or(text.strip_suffix('*'));
    let mut words = prefix.unwrap_or(&text).split_whitespace();
    let Some(program) = words.next().and_then(|word| word.rsplit('/').next()) else {
        return true;
    };
    let program = program
        .trim_end_matches(".exe")
        .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let runs_code = INTERPRETERS.contains(program)
        || PACKAGE_MANAGERS.contains(program)
            && matches!(words.next(), None | Some("run" | "run-script"));
    runs_code
        && words
            .next()
            .is_none_or(|word| word.starts_with('-') && prefix.is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn auto_mode_ignores_observed_entries() {
        let ignored = "*,npm run *,pnpm run:*,yarn run *,npm run,npm run-script *,perl,python3 -m pytest *,\
            python3.11 -m unittest *,node --test *,ruby -Itest *";
        let retained = "make *,cargo run *,npm test:*,npm run build,npm run test:*,pnpm run build *,bun run dev *,\
            npx tsc *,uv run pytest *,python3 scripts/a.py *,python3 tools/*,bash scripts/check-*.sh,deno test *";
        for entry in ignored.split(',') {
            assert!(is_ignored_in_auto_mode(Pattern(entry)), "{entry}");
        }
        for entry in retained.split(',') {
            assert!(!is_ignored_in_auto_mode(Pattern(entry)), "{entry}");
        }
    }
}
