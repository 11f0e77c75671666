#!/usr/bin/env bash
# Installs the last commit from a git URL and from a packaged crate, and has each copy guard another repository.
#
#   smoke/cargo-install.sh [option for cargo install]...
#
# Needs git and jq. --debug makes it quick.
set -euo pipefail
# shellcheck source=smoke/consumer.sh
. "$(dirname "$0")/consumer.sh"

# One target directory for every build, so that the dependencies compile once.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$kit/target}/install-smoke

git clone -q "$kit" "$scratch/clone"
cargo install -q --locked --root "$scratch/from-git" --git "file://$scratch/clone" "$@" guard-kit

rm -rf "$CARGO_TARGET_DIR/package"
cargo package -q --locked --no-verify --manifest-path "$scratch/clone/Cargo.toml"
tar -xzf "$CARGO_TARGET_DIR"/package/guard-kit-*.crate -C "$scratch"
cargo install -q --locked --root "$scratch/from-crate" --path "$scratch"/guard-kit-* "$@"

# An installed copy must need nothing of its source.
rm -rf "$scratch/clone" "$scratch"/guard-kit-*
enter_consumer
echo text >notes.md
for source in git crate; do
    (
        PATH=$scratch/from-$source/bin:$PATH
        expect_answer 2 '(rule git_stash)' Bash 'git stash' gate --hook shell-guard
        expect_answer 0 '"permissionDecision":"allow"' Bash 'grep -c text notes.md | sort' gate --hook shell-guard
        expect_answer 0 '' Bash "make from-$source" gate --hook shell-guard
        grep -qx "make from-$source" .workflow/prompt-friction.log || fail "the copy from $source logged nothing"
        gate --run-guard-tests || fail "the copy from $source fails its own decision tables"
    )
done

echo "cargo-install.sh: ok (from a git URL and from a crate)"
