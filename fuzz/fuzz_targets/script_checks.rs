//! Checks that the sed, awk and jq checks terminate on any input, and that no prefix hides a
//! following unsafe line.
#![no_main]

use guard_kit::internals::catalog::languages::{awk, jq, sed};

libfuzzer_sys::fuzz_target!(|text: &str| {
    // Two newlines are needed, because a trailing backslash escapes the first.
    if sed::verify_script(text).is_ok() {
        assert!(sed::verify_script(&format!("{text}\n\nw file")).is_err());
    }
    if awk::verify_program(text).is_ok() {
        assert!(awk::verify_program(&format!("{text}\n\nEND {{ system(1) }}")).is_err());
    }
    if jq::verify_filter(text).is_ok() {
        assert!(jq::verify_filter(&format!("{text}\n\n| env")).is_err());
    }
});
