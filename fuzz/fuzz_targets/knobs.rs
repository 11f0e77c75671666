//! Checks that parsing a knob file either fails with an error that names the file, or resolves
//! every knob.
#![no_main]

use std::path::Path;

use guard_kit::internals::config::table::{ConfigFileKind, KNOBS};
use guard_kit::internals::config::{Config, Knobs};

libfuzzer_sys::fuzz_target!(|text: &str| {
    for file_kind in ConfigFileKind::ALL {
        match Knobs::from_text(text, Path::new("fuzzed.knobs"), file_kind) {
            Ok(knobs) => {
                KNOBS.iter().for_each(|knob| drop(knobs.get_pairs(knob)));
                let config = Config::new(&knobs);
                config.format_gate_command();
                config.get_first_scratch_dir();
            }
            Err(error) => assert!(error.to_string().starts_with("fuzzed.knobs:"), "{error}"),
        }
    }
});
