//! Version and listing queries that run none of the project's code.
//!
//! `yarn`, `pnpm`, `mvn`, `gradle` and `pytest` are omitted, because even their version query can
//! run project code.

use crate::catalog::filter::CaseSensitivity;
use crate::catalog::programs::{containers, packages};
use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::spec::program::{OperandSpec, ProgramSpec, collect_roots};
use crate::catalog::validation::{build_unknown_reason, require_all_literal};
use crate::catalog::{CommandEffects, Effect, Filter, Listing, UnverifiedReason};
use crate::word_set::WordSet;

/// The `go env` variables that cannot contain a credential.
const GO_SETTINGS: WordSet = WordSet::new(
    "GOPATH GOROOT GOBIN GOOS GOARCH GOVERSION GOMOD GOWORK GOMODCACHE GOCACHE CGO_ENABLED",
);

pub(super) fn build_version_entry(
    names: &'static str,
    version_options: &'static str,
) -> ProgramSpec {
    ProgramSpec::new(names, OperandSpec::None)
        .subcommand(version_options)
        .safe_examples("")
        .unverified_examples("a ;; -c a")
}

pub const PROGRAMS: WordSet = WordSet::new(
    "python python3 pip pip3 uv ruff node npm bun tsc ruby php perl cargo rustc \
    rustup java javac swift swiftc deno gem gcc g++ cc clang clang++ make cmake \
    ninja docker podman shellcheck golangci-lint sqlite3 psql curl go zig \
    xcodebuild xcode-select gofmt docker-compose",
);

/// Records the effects of `gofmt`, which opens each Go file under a directory operand, including
/// symlinks.
fn read_gofmt(parsed: &ParsedArgs, effects: &mut CommandEffects) -> Result<(), UnverifiedReason> {
    effects.record_file_reads(&parsed.operands);
    if !parsed.operands.is_empty() {
        let gives = Filter::from_gitignore("*.go", CaseSensitivity::Sensitive);
        let listing = Listing {
            roots: collect_roots(&parsed.operands),
            output_filter: gives,
            ..Listing::default()
        };
        effects
            .side_effects
            .push(Effect::FollowSymlinks(Box::new(listing.clone())));
        if !parsed.has("-l") {
            effects.side_effects.push(Effect::Print(Box::new(listing)));
        }
    }
    Ok(())
}

pub fn build_entries() -> Vec<ProgramSpec> {
    let mut entries = vec![
        build_version_entry("python python3 pip pip3 uv ruff", "--version|-V"),
        build_version_entry("node npm bun tsc ruby php perl", "--version|-v"),
        ProgramSpec::new(
            "cargo rustc rustup",
            OperandSpec::Rule("", read_rust_version_query),
        )
        .subcommand("--version|-V|-vV")
        .safe_examples("")
        .unverified_examples("a"),
        ProgramSpec::new("rustup", OperandSpec::Rule("", read_rust_version_query))
            .subcommand("show|show active-toolchain")
            .safe_examples("")
            .unverified_examples("a"),
        build_version_entry("java javac swift swiftc", "--version|-version"),
        build_version_entry(
            "deno gem gcc g++ cc clang clang++ make cmake ninja docker podman shellcheck golangci-lint sqlite3 psql curl",
            "--version",
        ),
        build_version_entry("go zig docker", "version"),
        build_version_entry("xcodebuild", "-version"),
        build_version_entry("xcode-select", "-p|--print-path|--version"),
        build_version_entry("rustup", "toolchain list"),
        ProgramSpec::new("node", OperandSpec::Rule("SCRIPT", read_node_syntax_check))
            .subcommand("-c|--check")
            .safe_examples("a.js ;; src/a.mjs")
            .unverified_examples(
                " ;; inspect ;; a.js b.js ;; -r ./x.js a.js ;; --import=./x.js ;; GLOB",
            ),
        ProgramSpec::new("gofmt", OperandSpec::Rule("[PATH...]", read_gofmt))
            .with_flags("-l -s -e")
            .with_options_first()
            .safe_examples("-l a.go GLOB")
            .unverified_examples("-w a.go"),
        ProgramSpec::new(
            "go",
            OperandSpec::Rule("SETTING...", validate_go_env_operands),
        )
        .subcommand("env")
        .safe_examples("GOPATH GOOS")
        .unverified_examples(" ;; GOPROXY ;; -w GOOS=a"),
    ];
    // A program has one complete family, and these programs share the version queries above.
    entries.extend(packages::queries::build_entries());
    entries.extend(containers::queries::build_entries());
    entries
}

/// Records `node --check`, which parses a script without running it. An operand without a
/// JavaScript extension could be a node subcommand.
fn read_node_syntax_check(
    parsed: &ParsedArgs,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    match require_all_literal(parsed.operands.iter().copied())?[..] {
        [script] if has_javascript_extension(script) && !script.starts_with('-') => {
            effects.side_effects.push(Effect::Read(script.into()))
        }
        _ => {
            return Err(build_unknown_reason(
                "--check",
                "is listed only with one script",
            ));
        }
    }
    Ok(())
}

fn has_javascript_extension(path: &str) -> bool {
    [".js", ".mjs", ".cjs"]
        .iter()
        .any(|extension| path.ends_with(extension))
}

fn read_rust_version_query(
    parsed: &ParsedArgs,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    effects.side_effects.push(Effect::RustToolchain);
    match parsed.operands.first() {
        Some(operand) => Err(build_unknown_reason(
            &operand.text,
            "is not listed after a version query",
        )),
        None => Ok(()),
    }
}

fn validate_go_env_operands(
    parsed: &ParsedArgs,
    _: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    let settings = require_all_literal(parsed.operands.iter().copied())?;
    if !settings.is_empty() && settings.iter().all(|setting| GO_SETTINGS.contains(setting)) {
        return Ok(());
    }
    Err(build_unknown_reason("env", "could print a credential"))
}
