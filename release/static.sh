#!/usr/bin/env bash
# Builds the static, position-independent binary for x86-64 Linux, and prints its path. Needs git, jq and valgrind.
#
# A first build is profiled, and the second has exactly the functions that ran side by side, including those of libc.
set -euo pipefail
cd "$(dirname "$0")/.."
target=x86_64-unknown-linux-gnu
gate=$(cargo metadata --no-deps --format-version 1 | jq -r .target_directory)/$target/release/gate
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# With --target given, build scripts and macros are still linked dynamically.
build() {
    RUSTFLAGS='-C target-feature=+crt-static' CARGO_PROFILE_RELEASE_STRIP=none \
        cargo rustc --locked --release --target $target --bin gate -- "$@"
}

build
release/list-hot-functions.sh "$gate" >"$work/order"
build -C strip=symbols -C "link-arg=-Wl,--symbol-ordering-file=$work/order,--no-warn-symbol-ordering"
echo "$gate"
