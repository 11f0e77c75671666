#![no_main]

use guard_kit::internals::shell::{CommandContext, Shell, powershell};
use guard_kit_fuzz::{check_parser, check_span};

libfuzzer_sys::fuzz_target!(|source: &str| {
    check_parser(Shell::PowerShell, source);
    let script = Shell::PowerShell.parse_script(source);
    for word in script
        .collect_commands()
        .iter()
        .flat_map(CommandContext::get_words)
    {
        powershell::parse_parameter(word);
        for element in powershell::split_array_elements(&script, word) {
            check_span(source, element.span);
        }
    }
});
