//! The tools that test, lint, format, type-check or build, with the options that they may be given.
//!
//! Options that load a module by name, take inline code or settings, install packages or name an
//! output path are omitted. The two output options of `go` are the exception, and are verified as
//! writes.

use std::sync::LazyLock;

use crate::catalog::spec::program::{OperandSpec, ProgramSpec};

/// Builds the entry for the options that may be forwarded to a script, regardless of which tool it
/// starts.
pub fn build_forwarded_options_entry() -> ProgramSpec {
    ProgramSpec::new("", OperandSpec::Words)
        .with_permuted_options()
        .with_flags(
            "-q -v -u --run --ci --coverage --no-coverage --runInBand --verbose --silent --quiet --bail --fix --check \
            --write --strict --noEmit --passWithNoTests --forceExit --no-cache --no-color",
        )
        .with_valued_options(
            "-t -g -k --grep --testNamePattern --testPathPattern --testPathPatterns --max-warnings --maxWorkers \
            --timeout --project --watch=false --watchAll=false --reporter=default|verbose|dot|basic|json|list|line|spec",
        )
}

/// Returns the entry of the tool `name`, and the number of leading `words` that form its subcommand.
pub fn find_tool_entry(name: &str, words: &[&str]) -> Option<(&'static ProgramSpec, usize)> {
    static ENTRIES: LazyLock<Vec<ProgramSpec>> = LazyLock::new(build_entries);
    let entry = ENTRIES.iter().find(|entry| entry.is_named(name))?;
    let subcommand_length = entry
        .subcommand
        .split('|')
        .map(|subcommand| Vec::from_iter(subcommand.split_whitespace()))
        .filter(|subcommand| words.starts_with(subcommand))
        .map(|subcommand| subcommand.len())
        .max()?;
    Some((entry, subcommand_length))
}

fn define_tool(names: &'static str) -> ProgramSpec {
    ProgramSpec::new(names, OperandSpec::Words).with_permuted_options()
}

/// Builds the entry of each tool. A subcommand list that starts with `|` also matches the tool with
/// no subcommand.
fn build_entries() -> Vec<ProgramSpec> {
    vec![
        define_tool("jest")
            .with_flags(
                "-i -u -b -o --ci --coverage --no-coverage --runInBand --verbose --silent --bail \
                --no-cache --passWithNoTests --forceExit --detectOpenHandles --onlyChanged --listTests \
                --findRelatedTests --runTestsByPath --updateSnapshot --no-watchman --colors --no-colors \
                --json",
            )
            .with_valued_options(
                "-t -w --testNamePattern --testPathPattern --testPathPatterns --testPathIgnorePatterns \
                --maxWorkers --testTimeout --selectProjects --shard --watchAll=false \
                --collectCoverageFrom --coverageReporters=text|text-summary",
            )
            .with_path_options("-c --config"),
        define_tool("vitest")
            .subcommand("|run|related")
            .with_flags(
                "-u --run --coverage --no-coverage --silent --passWithNoTests --update --typecheck \
                --no-color --no-file-parallelism --changed",
            )
            .with_valued_options(
                "-t --testNamePattern --project --bail --retry --shard --testTimeout --exclude \
                --maxWorkers --reporter=default|verbose|dot|basic|json|tap \
                --coverage.reporter=text|text-summary|json-summary --coverage.include",
            )
            .with_path_options("-c --config"),
        define_tool("mocha ava")
            .with_flags("-b --bail --exit --recursive --parallel --verbose")
            .with_valued_options("-g -t --grep --timeout --match --reporter=spec|dot|min|json|tap")
            .with_path_options("--config"),
        define_tool("playwright")
            .subcommand("test")
            .with_flags("-x --headed --list --quiet --last-failed")
            .with_valued_options(
                "-g -j --grep --grep-invert --project --workers --retries --timeout --max-failures \
                --repeat-each --reporter=list|line|dot|json",
            )
            .with_path_options("-c --config"),
        define_tool("tsc vue-tsc tsgo")
            .with_flags(
                "-b --build --noEmit --pretty --strict --skipLibCheck --incremental --listFiles \
                --showConfig --noUnusedLocals --noUnusedParameters --esModuleInterop --force --verbose",
            )
            .with_valued_options("-p --project --target --module --moduleResolution --jsx --lib"),
        define_tool("eslint oxlint stylelint standard xo")
            .with_flags(
                "--fix --fix-dry-run --quiet --cache --no-color --no-warn-ignored \
                --report-unused-disable-directives --no-error-on-unmatched-pattern",
            )
            .with_valued_options(
                "--ext --max-warnings --ignore-pattern -f=json|stylish|compact|unix \
                --format=json|stylish|compact|unix",
            )
            .with_path_options("-c --config"),
        define_tool("prettier")
            .with_flags("-c -w -l -u --check --write --list-different --ignore-unknown --cache --no-color")
            .with_valued_options("--log-level")
            .with_path_options("--config --ignore-path"),
        define_tool("biome")
            .subcommand("check|lint|format|ci")
            .with_flags("--write --fix --apply --unsafe --staged --changed --verbose --error-on-warnings")
            .with_valued_options("--max-diagnostics --diagnostic-level --colors --reporter"),
        define_tool("markdownlint markdownlint-cli2 svelte-check knip")
            .with_flags("--fix")
            .with_path_options("--config --tsconfig"),
        define_tool("vite nuxt astro nest").subcommand("build").with_valued_options("--mode"),
        define_tool("prisma").subcommand("generate|validate|format").with_path_options("--schema"),
        define_tool("nx").subcommand("build|test|lint|typecheck").with_flags("--skip-nx-cache --verbose"),
        define_tool("tsup rollup").with_flags("--silent").with_path_options("-c --config"),
        define_tool("dprint taplo").subcommand("fmt|format|check|lint").with_flags("--check --diff"),
        define_tool("next").subcommand("build|lint").with_flags("--no-lint --fix"),
        define_tool("ng react-scripts")
            .subcommand("build|lint|test")
            .with_valued_options("--watch=false --watchAll=false"),
        define_tool("node")
            .subcommand("--test|--check|-c")
            .with_flags("--test-only --experimental-strip-types --experimental-test-coverage")
            .with_valued_options("--test-name-pattern --test-concurrency --test-reporter=spec|dot|tap"),
        define_tool("bun")
            .subcommand("test")
            .with_flags("-u --coverage --bail --only --todo --update-snapshots")
            .with_valued_options("-t --test-name-pattern --timeout --rerun-each"),
        define_tool("deno")
            .subcommand("test|lint|fmt|check")
            .with_flags(
                "-q -A --quiet --check --allow-all --allow-read --allow-write --allow-env --allow-net \
                --no-check --parallel",
            )
            .with_valued_options("--filter"),
        define_tool("pytest py.test")
            .with_flags(
                "-q -v -x -s -l --quiet --verbose --exitfirst --lf --ff --sw --last-failed --failed-first \
                --co --collect-only --no-header --no-summary --no-cov --cov --cov-branch \
                --disable-warnings --strict-markers --showlocals --doctest-modules",
            )
            .with_valued_options(
                "-k -m -n -r --tb --maxfail --durations --timeout --ignore --deselect --color \
                -W=error|ignore|default --asyncio-mode --import-mode --capture --log-level \
                --log-cli-level --cov-fail-under --cov-report=term|term-missing|html|xml \
                -p=no:cacheprovider|no:warnings|no:randomly|no:xdist|no:cov",
            )
            .with_path_options("-c"),
        define_tool("unittest")
            .subcommand("|discover")
            .with_flags("-v -q -f -b --verbose --failfast --buffer")
            .with_valued_options("-k -s -p -t"),
        define_tool("py_compile compileall").with_flags("-q"),
        define_tool("json.tool")
            .with_flags("--sort-keys --no-ensure-ascii --json-lines --compact")
            .with_valued_options("--indent"),
        define_tool("coverage")
            .subcommand("report")
            .with_flags("-m --show-missing --skip-covered")
            .with_valued_options("--fail-under --include --omit"),
        define_tool("pre-commit")
            .subcommand("run")
            .with_flags("-a -v --all-files --files --verbose --show-diff-on-failure"),
        define_tool("bash sh zsh").subcommand("-n"),
        define_tool("ruby").subcommand("-c"),
        define_tool("php").subcommand("-l"),
        define_tool("ty pyrefly").subcommand("check"),
        define_tool("bandit codespell vulture pydocstyle").with_flags("-q -r"),
        define_tool("manage.py artisan rails")
            .subcommand("test|check")
            .with_flags("--parallel --keepdb --failfast --noinput --stop-on-failure")
            .with_valued_options("-k -v -n --filter --verbosity --testsuite"),
        define_tool("ruff")
            .subcommand("check|format")
            .with_flags(
                "-q --fix --no-fix --unsafe-fixes --diff --check --quiet --statistics --show-fixes \
                --no-cache --preview",
            )
            .with_valued_options(
                "--select --ignore --extend-select --exclude --line-length --target-version \
                --output-format",
            )
            .with_path_options("--config"),
        define_tool("mypy pyright basedpyright pylint flake8 pyflakes pycodestyle")
            .with_flags(
                "-E --strict --pretty --no-pretty --ignore-missing-imports --no-error-summary \
                --show-error-codes --check-untyped-defs --no-incremental --outputjson --errors-only \
                --count --statistics",
            )
            .with_valued_options(
                "-p --python-version --exclude --select --ignore --extend-ignore --disable --enable \
                --max-line-length",
            )
            .with_path_options("--config-file"),
        define_tool("black isort")
            .with_flags("-q --check --check-only --diff --quiet")
            .with_valued_options("-l --line-length --profile"),
        define_tool("cargo")
            .subcommand("test|build|check|clippy|fmt|doc|bench|nextest run|tree|metadata")
            .with_flags(
                "-q -v -r --quiet --verbose --release --workspace --all --lib --bins --tests --benches \
                --examples --doc --all-targets --all-features --no-default-features --locked --frozen \
                --offline --no-run --no-fail-fast --no-deps --keep-going --check --fix --allow-dirty \
                --allow-staged --nocapture --no-capture --exact --ignored --include-ignored \
                --show-output --list",
            )
            .with_valued_options(
                "-p -j -F -D -W -A --package --exclude --bin --test --bench --example --features --jobs \
                --profile --target --color --message-format --format-version --test-threads --skip",
            )
            .with_path_options("--manifest-path"),
        define_tool("rustfmt").with_flags("--check").with_valued_options("--edition"),
        define_tool("golangci-lint")
            .subcommand("run|fmt")
            .with_flags(
                "-v --verbose --fix --fast --fast-only --new --disable-all --enable-all --no-config \
                --tests",
            )
            .with_valued_options(
                "-E -D --enable --disable --enable-only --default --timeout --new-from-rev --build-tags \
                --max-issues-per-linter --max-same-issues --color",
            )
            .with_path_options("-c --config"),
        define_tool("swift")
            .subcommand("build|test")
            .with_flags("-v -q --verbose --quiet --parallel --build-tests --skip-build --enable-code-coverage")
            .with_valued_options("-c --filter --skip --configuration --target --product --package-path"),
        define_tool("swiftlint swiftformat")
            .subcommand("|lint")
            .with_flags("--strict --quiet --fix --lint")
            .with_path_options("--config"),
        define_tool("xcodegen").subcommand("generate").with_flags("-q --quiet").with_path_options("--spec"),
        define_tool("dotnet")
            .subcommand("build|test|format")
            .with_flags("--no-restore --no-build --nologo --no-incremental --verify-no-changes")
            .with_valued_options("-c -f -v --configuration --framework --verbosity --filter"),
        define_tool("rspec")
            .with_flags("-b --backtrace --fail-fast --only-failures --next-failure --no-color")
            .with_valued_options(
                "-e -t --example --tag --seed --order -f=d|p|documentation|progress \
                --format=documentation|progress|json",
            ),
        define_tool("rubocop standardrb")
            .with_flags("-a -A -P --autocorrect --autocorrect-all --fix --parallel --force-exclusion")
            .with_valued_options("--only --except")
            .with_path_options("-c --config"),
        define_tool("phpunit pest pint")
            .with_flags("--testdox --stop-on-failure --no-coverage --parallel --test --dirty")
            .with_valued_options("--filter --testsuite --group")
            .with_path_options("-c --configuration"),
        define_tool("phpstan")
            .subcommand("analyse|analyze")
            .with_flags("--no-progress")
            .with_valued_options("-l --level --memory-limit")
            .with_path_options("-c --configuration"),
        define_tool("phpcs phpcbf psalm").with_flags("-p -s"),
        define_tool("mix")
            .subcommand("test|compile|format|credo|dialyzer")
            .with_flags("--trace --failed --stale --cover --force --strict --check-formatted --warnings-as-errors")
            .with_valued_options("--only --exclude --include --seed --max-failures"),
        define_tool("dart flutter")
            .subcommand("test|analyze|format")
            .with_flags("--coverage --no-pub --fatal-infos --set-exit-if-changed")
            .with_valued_options("--name --plain-name"),
        define_tool("ctest")
            .with_flags("-V -N --verbose --output-on-failure --rerun-failed")
            .with_valued_options("-R -E -L -j -C --parallel --timeout --test-dir"),
        define_tool("cmake").subcommand("--build").with_flags("-v --verbose --parallel").with_valued_options("-j --config"),
        define_tool("meson").subcommand("test").with_flags("-v --verbose --print-errorlogs").with_valued_options("-C -j"),
        define_tool("pio platformio").subcommand("run|check").with_flags("-s -v").with_valued_options("-e --environment"),
        define_tool("esphome arduino-cli").subcommand("compile").with_valued_options("--fqbn"),
        define_tool("west mdbook mkdocs jekyll").subcommand("build").with_flags("--strict").with_valued_options("-b"),
        define_tool("templ sqlc").subcommand("generate|fmt|vet"),
        define_tool("stylua luacheck").with_flags("--check"),
        define_tool("shellcheck hadolint yamllint actionlint")
            .with_flags("-x --strict")
            .with_valued_options("-e -S --exclude --severity"),
        define_tool("shfmt").with_flags("-d -l -w -s").with_valued_options("-i"),
        define_tool("go")
            .subcommand("test|build|vet|fmt|doc|list|mod verify|mod graph|mod why")
            .with_single_dash_long_options()
            .with_flags("-all -src -deps -m -v -race -short -cover -failfast -json -benchmem -trimpath")
            .with_valued_options(
                "-run -skip -count -timeout -tags -bench -benchtime -parallel -p -cpu -shuffle -covermode \
                -coverpkg -list -o -coverprofile",
            ),
        define_tool("gofmt goimports gofumpt staticcheck").with_single_dash_long_options().with_flags("-l -d -s -w -e"),
        define_tool("terraform tofu")
            .subcommand("fmt|validate")
            .with_single_dash_long_options()
            .with_flags("-check -recursive -no-color"),
        define_tool("clang-format").with_single_dash_long_options().with_flags("-i -n --dry-run --Werror"),
        define_tool("xcodebuild")
            .with_single_dash_long_options()
            .with_flags("-quiet -list -showBuildSettings -alltargets")
            .with_valued_options(
                "-project -workspace -scheme -target -configuration -destination -sdk -arch -testPlan \
                -only-testing -skip-testing -enableCodeCoverage -parallel-testing-enabled",
            ),
    ]
}
