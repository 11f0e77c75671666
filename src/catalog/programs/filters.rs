//! Programs that read files or standard input and print them cut, sorted, counted or compared.

use std::path::Path;

use super::traversals;
use crate::catalog::spec::options::{Dialect, OptionKind, ParsedArgs};
use crate::catalog::spec::program::{OperandSpec, ProgramSpec};
use crate::catalog::validation::{build_unknown_reason, require_all_literal};
use crate::catalog::{CommandEffects, Effect, Listing, Output, Separator, UnverifiedReason};
use crate::word_set::WordSet;

pub(super) const PROGRAMS: WordSet =
    WordSet::new("cat head tail wc sort uniq cut tr nl rev tac paste comm column diff");

pub(super) fn build_entries() -> Vec<ProgramSpec> {
    vec![
        ProgramSpec::new("cat", OperandSpec::Files)
            .with_flags(
                "-A -b -e -E -n -s -t -T -u -v --show-all --number-nonblank --show-ends --number --squeeze-blank \
                --show-tabs --show-nonprinting",
            )
            .safe_examples("-vet a - GLOB ;; NAMES")
            .unverified_examples("--frob"),
        ProgramSpec::new("head", OperandSpec::Files)
            .with_numeric_option()
            .with_flags("-q -v -z --quiet --silent --verbose --zero-terminated")
            .with_valued_options("-n -c --lines --bytes")
            .output(|parsed| classify_record_output(parsed, "-NUMBER -n --lines"))
            .safe_examples("-5 f ;; -n -2 GLOB ;; -c100 f")
            .unverified_examples("-5c f ;; -n GLOB ;; -n NAMES"),
        ProgramSpec::new("tail", OperandSpec::Files)
            .with_numeric_option()
            .with_flags("-f -F -r -q -v -z --retry --quiet --silent --verbose --zero-terminated")
            .with_valued_options("-n -c -s --lines --bytes --pid --sleep-interval")
            .with_dialect_valued_options(Dialect::Bsd, "-b")
            .with_optional_value_options("--follow")
            .output(|parsed| classify_record_output(parsed, "-NUMBER -n -r --lines"))
            .safe_examples("-20 f ;; -n +3 ;; -f f")
            .unverified_examples("-5c f"),
        ProgramSpec::new("wc", OperandSpec::Files)
            .with_flags("-c -m -l -L -w --bytes --chars --lines --max-line-length --words")
            .with_valued_options("--total")
            .output(|_| Output::Summary)
            .safe_examples("-l GLOB ;; -lw NAMES")
            .unverified_examples("--files0-from=f"),
        ProgramSpec::new("sort", OperandSpec::Rule("[FILE...]", read_sort))
            .with_permuted_options()
            .with_flags(
                "-b -d -f -g -i -M -h -n -R -r -V -c -C -m -s -u -z --ignore-leading-blanks --dictionary-order \
                --ignore-case --general-numeric-sort --ignore-nonprinting --month-sort --human-numeric-sort \
                --numeric-sort --random-sort --reverse --version-sort --merge --stable --unique --zero-terminated \
                --debug",
            )
            .with_valued_options("-k -t -S --key --field-separator --buffer-size --sort --parallel --batch-size")
            .with_optional_value_options("--check")
            .with_path_options("-T --temporary-directory --random-source")
            .with_unsafe_options(OptionKind::Valued, "-o --output --compress-program")
            .output(|parsed| {
                classify_record_output(parsed, "-f -h -n -r -s -u -V -k -t --reverse --unique --numeric-sort --version-sort")
            })
            .safe_examples("-rn ;; -t: -k3,3n f ;; -to f ;; -u GLOB")
            .unsafe_examples("-o f ;; -uo f g ;; -of g ;; f --outp=g ;; -T -- -o f ;; --compress-program=x ;; -Xo f")
            .unverified_examples("--files0-from=-"),
        ProgramSpec::new("uniq", OperandSpec::InputOnly)
            .with_flags("-c -d -D -i -u -z --count --repeated --ignore-case --unique --zero-terminated")
            .with_valued_options("-f -s -w --skip-fields --skip-chars --check-chars")
            .with_optional_value_options("--all-repeated --group")
            .output(|parsed| classify_record_output(parsed, "-d -i -u --repeated --ignore-case --unique"))
            .safe_examples("-c ;; -f 1 f")
            .unsafe_examples("a b ;; - b ;; a -- -b ;; a -c")
            .unverified_examples("GLOB ;; NAMES"),
        ProgramSpec::new("cut", OperandSpec::Files)
            .with_flags("-n -s -w -z --complement --only-delimited --zero-terminated")
            .with_valued_options("-b -c -d -f --bytes --characters --delimiter --fields --output-delimiter")
            .safe_examples("-d/ -f1 f ;; -d= -f 2- ;; -c1-80"),
        ProgramSpec::new("tr", OperandSpec::Words)
            .with_options_first()
            .with_flags("-c -C -d -s -t -u --complement --delete --squeeze-repeats --truncate-set1")
            .safe_examples("-d / ;; a-z A-Z ;; _ -")
            .unverified_examples("GLOB a"),
        ProgramSpec::new("nl", OperandSpec::Files)
            .with_flags("-p --no-renumber")
            .with_valued_options(
                "-b -d -f -h -i -l -n -s -v -w --body-numbering --section-delimiter --footer-numbering \
                --header-numbering --line-increment --join-blank-lines --number-format --number-separator \
                --starting-line-number --number-width",
            )
            .safe_examples("-ba -w3 f"),
        ProgramSpec::new("rev", OperandSpec::Files).safe_examples("f"),
        ProgramSpec::new("tac", OperandSpec::Files)
            .with_flags("-b -r --before --regex")
            .with_valued_options("-s --separator")
            .output(|parsed| classify_record_output(parsed, ""))
            .safe_examples("-s , f"),
        ProgramSpec::new("paste", OperandSpec::Files)
            .with_flags("-s -z --serial --zero-terminated")
            .with_valued_options("-d --delimiters")
            .safe_examples("-sd+ - ;; a b"),
        ProgramSpec::new("comm", OperandSpec::Files)
            .with_flags("-1 -2 -3 -i -z --check-order --nocheck-order --total --zero-terminated")
            .with_valued_options("--output-delimiter")
            .safe_examples("-12 a b"),
        ProgramSpec::new("column", OperandSpec::Files)
            .with_flags("-t -x -e -J -L -d --table --fillrows --json --keep-empty-lines --table-noheadings")
            .with_valued_options(
                "-s -c -o -N -R -T -W -H -O -l --separator --output-width --output-separator --table-columns \
                --table-right --table-truncate --table-wrap --table-hide --table-order --table-columns-limit",
            )
            .with_dialect_valued_options(Dialect::Gnu, "-n")
            .safe_examples("-t -s, f"),
        ProgramSpec::new("diff", OperandSpec::Rule("PATH PATH", read_diff))
            .with_permuted_options()
            .with_flags(
                "-a -b -B -c -d -e -E -i -n -N -p -q -r -s -t -T -u -w -y -Z --text --normal --brief --ed --rcs \
                --minimal --report-identical-files --side-by-side --left-column --suppress-common-lines --new-file \
                --show-c-function --expand-tabs --initial-tab --suppress-blank-empty --recursive --no-dereference \
                --ignore-case --ignore-tab-expansion --ignore-trailing-space --ignore-space-change \
                --ignore-all-space --ignore-blank-lines --strip-trailing-cr --speed-large-files",
            )
            .with_valued_options(
                "-C -U -W -F -I -L -x --width --show-function-line --ignore-matching-lines --label --exclude \
                --tabsize --line-format --old-line-format --new-line-format --unchanged-line-format \
                --changed-group-format --unchanged-group-format",
            )
            .with_optional_value_options("--context --unified --color")
            .with_path_options("-X --exclude-from")
            .safe_examples("-u a b ;; -U0 - b ;; -rq --no-dereference a b")
            .unverified_examples("-r a b ;; --from-file=a b ;; -l a b ;; a NAMES ;; a GLOB"),
    ]
}

/// Returns `SameRecords` if the input is stdin and every option is `-z` or in
/// `record_preserving_options`.
fn classify_record_output(parsed: &ParsedArgs, record_preserving_options: &str) -> Output {
    const NUL_FLAGS: WordSet = WordSet::new("-z --zero-terminated");
    if !parsed.operands.is_empty()
        || !parsed.has_only(&format!("{record_preserving_options} {NUL_FLAGS}"))
    {
        return Output::Text;
    }
    Output::SameRecords(if parsed.has(NUL_FLAGS) {
        Separator::Nul
    } else {
        Separator::Newline
    })
}

fn read_sort(parsed: &ParsedArgs, effects: &mut CommandEffects) -> Result<(), UnverifiedReason> {
    effects.side_effects.extend(
        parsed
            .iter_values("-o --output")
            .map(|file| Effect::Overwrite(file.into())),
    );
    effects.side_effects.extend(
        parsed
            .iter_values("-T --temporary-directory")
            .map(|directory| Effect::TemporaryFiles(directory.into())),
    );
    effects.record_file_reads(&parsed.operands);
    Ok(())
}

fn read_diff(parsed: &ParsedArgs, effects: &mut CommandEffects) -> Result<(), UnverifiedReason> {
    if parsed.has("-r --recursive") && !parsed.has("--no-dereference") {
        return Err(build_unknown_reason(
            "-r",
            "follows symbolic links, unless `--no-dereference` is given",
        ));
    }
    let paths = require_all_literal(parsed.operands.iter().copied())?;
    let paths = paths
        .into_iter()
        .filter(|path| *path != "-")
        .map(String::from);
    if !parsed.has("-r --recursive") {
        effects
            .side_effects
            .extend(paths.map(Effect::ReadFollowingSymlinks));
        return Ok(());
    }
    effects.side_effects.extend(paths.clone().map(Effect::Read));
    // Given a directory and a file, BSD diff opens the directory's entry with the file's name, and
    // follows it despite `--no-dereference`.
    if let [first, second] = &Vec::from_iter(paths.clone())[..] {
        for (directory, file) in [(first, second), (second, first)] {
            if let Some(name) = Path::new(file).file_name() {
                let entry_path = format!("{}/{}", directory.trim_end_matches('/'), name.display());
                effects.side_effects.push(Effect::Read(entry_path));
            }
        }
    }
    if !parsed.has("-q --brief") {
        effects.side_effects.push(Effect::Print(Box::new(Listing {
            roots: paths.collect(),
            ..traversals::build_diff_listing(parsed)
        })));
    }
    Ok(())
}
