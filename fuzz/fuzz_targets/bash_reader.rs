#![no_main]

use guard_kit::internals::shell::Shell;

libfuzzer_sys::fuzz_target!(|source: &str| guard_kit_fuzz::check_parser(Shell::Bash, source));
