//! Adds the linker arguments that shorten a hook's start-up in a release build for GNU/Linux.
//! `docs/performance.md` gives the effect of each.

use std::env;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

const LINKER_SCRIPT: &str = "build/hot-functions.ld";

fn main() {
    println!("cargo::rerun-if-changed={LINKER_SCRIPT}");
    if get_variable("PROFILE") != "release" || !get_variable("TARGET").ends_with("-linux-gnu") {
        return;
    }
    let script_path = PathBuf::from(get_variable("CARGO_MANIFEST_DIR")).join(LINKER_SCRIPT);
    let arguments = [
        format!("-T{}", script_path.display()),
        // With the unwinder in the binary, `libgcc_s` is not loaded.
        "-Wl,--push-state,--whole-archive,-l:libgcc_eh.a,--pop-state".to_owned(),
        "-Wl,-z,pack-relative-relocs".to_owned(),
    ];
    for argument in arguments {
        if can_run_with(&argument) {
            println!("cargo::rustc-link-arg-bins={argument}");
        }
    }
}

fn get_variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// Returns true if an empty program links with `argument` and then runs. Some linkers reject the
/// script, and glibc loads packed relocations only from version 2.36. A cross build gets no argument.
fn can_run_with(argument: &str) -> bool {
    let output_directory = PathBuf::from(get_variable("OUT_DIR"));
    fs::write(output_directory.join("empty.rs"), "fn main() {}").expect("OUT_DIR is writable");
    let mut rustc = Command::new(get_variable("RUSTC"));
    rustc
        .args(["empty.rs", "--target", &get_variable("TARGET")])
        .args(get_variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'))
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .arg(format!("-Clink-arg={argument}"))
        .current_dir(&output_directory)
        .stderr(Stdio::null());
    [rustc, Command::new(output_directory.join("empty"))]
        .iter_mut()
        .all(|command| command.status().is_ok_and(|status| status.success()))
}
