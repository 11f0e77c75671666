//! The input is an inline Python program. If it is read-only, no statement that runs code can be
//! added before or after it unnoticed, and an added read is listed.
#![no_main]

use guard_kit::internals::catalog::languages::python::list_read_paths;

const ARGUMENTS: [&str; 2] = ["first.json", "second.json"];

libfuzzer_sys::fuzz_target!(|source: &str| {
    let Some(paths) = list_read_paths(source, &ARGUMENTS) else {
        return;
    };
    // Two newlines are needed, because a trailing backslash escapes the first.
    for statement in ["__import__('os')", "import subprocess"] {
        for program in [
            format!("{source}\n\n{statement}"),
            format!("{statement}\n{source}"),
        ] {
            assert_eq!(list_read_paths(&program, &ARGUMENTS), None, "{program}");
        }
    }
    let program = format!("open('added.txt')\n{source}");
    if let Some(extended_paths) = list_read_paths(&program, &ARGUMENTS) {
        assert!(extended_paths.contains("added.txt") && extended_paths.is_superset(&paths));
    }
});
