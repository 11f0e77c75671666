name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-latest, target: x86_64-unknown-linux-gnu, platform: linux-x64, linked: static-pie }
          # For this target, rustc links a static program at a fixed address.
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, platform: linux-arm64, linked: static(ally|-pie) }
          - { os: macos-latest, target: aarch64-apple-darwin, platform: darwin-arm64 }
          - { os: macos-15-intel, target: x86_64-apple-darwin, platform: darwin-x64 }
          - { os: windows-latest, target: x86_64-pc-windows-msvc, platform: win32-x64, suffix: .exe }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
      # On Linux the binary then needs no particular glibc, and starts sooner. On Windows it needs no C runtime.
      # With --target given, build scripts and macros are still linked dynamically.
      RUSTFLAGS: -C target-feature=+crt-static
      BINARY: target/${{ matrix.target }}/release/gate${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.100
      - run: rustup target add "$TARGET"
      - if: matrix.platform != 'linux-x64'
        run: cargo build --locked --release --target "$TARGET"
      - if: matrix.platform == 'linux-x64'
        run: sudo apt-get update && sudo apt-get install -y valgrind && release/static.sh
      - name: Run the decision tables with the binary that ships
        run: '"$BINARY" --run-guard-tests'
      - name: Check that it is static
        if: runner.os == 'Linux'
        run: file "$BINARY" | grep -E '${{ matrix.linked }} linked'
      - name: Pack it
        run: |
          mkdir "gate-$TARGET"
          cp -R "$BINARY" LICENSE README.md SPEC.md docs templates "gate-$TARGET"
          tar -czf "gate-$TARGET.tar.gz" "gate-$TARGET"
          mkdir -p "binaries/$PLATFORM"
          cp "$BINARY" "binaries/$PLATFORM"
        env:
          PLATFORM: ${{ matrix.platform }}
      - uses: actions/upload-artifact@v4
        with:
          name: gate-${{ matrix.target }}
          path: |
            gate-${{ matrix.target }}.tar.gz
            binaries
          if-no-files-found: error

  package:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: built
          merge-multiple: true
      - name: Try the packages with the binary that ships
        run: chmod +x built/binaries/linux-x64/gate && smoke/release.sh built/binaries/linux-x64/gate
      - run: release/build.sh built/binaries dist && mv built/gate-*.tar.gz dist
      - run: sha256sum -- *.tar.gz *.tgz > SHA256SUMS
        working-directory: dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: package
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
