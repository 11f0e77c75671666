#!/usr/bin/env bash
# Seeds and runs fuzz targets, one at a time: fuzz/run.sh [SECONDS [TARGET...]]
# Needs `cargo install cargo-fuzz` and a C++ compiler. A finding stops the run and lands in fuzz/artifacts/.
set -euo pipefail
cd "$(dirname "$0")/.."

# The commands of the decision tables, which are the last field of a row.
table_rows() {
    awk -F '\t' '!/^#/ && NF > 1 { print $NF }' "$@"
}

# Each example of a catalog entry, after the entry's first program name.
catalog_examples() {
    awk -F '"' '
        /Program::new\(/ { split($2, names, " ") }
        / ;; / { for (n = split(NF > 2 ? $2 : $0, examples, " ;; "); n; n--) print names[1], examples[n] }
    ' src/catalog/programs/*.rs src/catalog/programs/*/*.rs
}

# The string literals of source files, which hold the cases of their unit tests.
literals() {
    grep -oh '"[^"]*"' "$@" | sed 's/^"//; s/"$//; s/\\n/@NL@/g'
}

seeds() {
    case $1 in
    bash_reader) table_rows guard-tests/*.tsv && literals src/shell/bash/tests.rs ;;
    powershell_reader) table_rows guard-tests/powershell-*.tsv && cat gate-tests/powershell_differential/inputs.txt ;;
    knobs) sed -n 's/^[# ]*\([A-Z_]\{8,\}.*=\)/\1/p' templates/guard-config.knobs ;;
    plan) literals gate-tests/plans.rs ;;
    ere) literals src/posix_regex/mod.rs ;;
    script_checks) literals src/catalog/languages/{sed,awk,jq}.rs ;;
    python) literals src/catalog/languages/python/tests.rs ;;
    store)
        awk 1 gate-tests/stored_formats/*/saves/manifests/*
        sed -n 's/^{"version":1,"entry":\(.*\)}$/\1/p' gate-tests/stored_formats/*/history/journal.jsonl
        ;;
    decision_record) literals gate-tests/tools/adr.rs ;;
    decide) table_rows guard-tests/*.tsv && catalog_examples ;;
    esac
}

seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <(cargo fuzz list)

for target in "${targets[@]}"; do
    mkdir -p "fuzz/corpus/$target"
    seeds "$target" | awk -v into="fuzz/corpus/$target/seed-" -v root="${TMPDIR:-/tmp}/guard-kit-fuzz" '{
        gsub(/@NL@/, "\n"); gsub(/@TAB@/, "\t"); gsub(/@CR@/, "\r"); gsub(/@ROOT@/, root)
        printf "%s", $0 > (into NR); close(into NR)
    }'
    # The fuzzed code is safe Rust, so it needs no sanitizer, and so no nightly toolchain.
    cargo fuzz run --sanitizer none --debug-assertions -O --codegen-units 16 "$target" -- \
        -max_total_time="$seconds" -max_len=4096 -timeout=10 -rss_limit_mb=512 -print_final_stats=1
done
