//! The shell guard on long calls, and on PowerShell calls against their Bash equivalents.

use guard_kit::internals::policy::MAX_COMMAND_BYTES;
use serde_json::json;

use crate::case::{Case, Suite};
use crate::fixture::{Fixture, SHELL_GUARD};
use crate::generator::Generator;

const MAX_POWERSHELL_RATIO: f64 = 2.0;

/// A name, and the templates of one statement in Bash and in PowerShell.
const STATEMENTS: [[&str; 3]; 5] = [
    ["git", "git log -NUMBER -- FILE", "git log -NUMBER -- FILE"],
    ["output", "echo 'WORD WORD'", "Write-Output 'WORD WORD'"],
    [
        "pipeline",
        "cat FILE | grep WORD | head -n NUMBER",
        "Get-Content FILE | Select-String WORD | Select-Object -First NUMBER",
    ],
    ["removal", "rm -f FILE", "Remove-Item -Force FILE"],
    ["unknown program", "WORD --WORD FILE", "WORD --WORD FILE"],
];

/// Returns the number of statements of `template` that fit in `byte_count` bytes, and at least one.
fn count_statements(template: &str, byte_count: usize) -> usize {
    let mut generator = Generator::new();
    let mut remaining_bytes = byte_count;
    let mut count = 0;
    while let Some(rest) =
        remaining_bytes.checked_sub(generator.expand_template(template).len() + "; ".len())
    {
        remaining_bytes = rest;
        count += 1;
    }
    count.max(1)
}

/// Creates a case whose call has as many statements of `template` as `size` bytes hold of
/// `longest_template`, so that both shells get the same number.
fn build_chain_case(
    tool: &'static str,
    name: &str,
    template: &'static str,
    longest_template: &'static str,
) -> Case {
    Case::from_payload(SHELL_GUARD, &format!("{tool} {name}"), move |fixture| {
        let mut generator = Generator::new();
        let count = count_statements(longest_template, fixture.size);
        let statements = Vec::from_iter((0..count).map(|_| generator.expand_template(template)));
        fixture.build_call(tool, json!({ "command": statements.join("; ") }))
    })
    .accept_any_output()
}

fn list_bash_cases() -> [Case; STATEMENTS.len()] {
    STATEMENTS.map(|[name, bash, powershell]| build_chain_case("Bash", name, bash, powershell))
}

fn list_powershell_cases() -> impl Iterator<Item = Case> {
    let peers = list_bash_cases().map(|case| case.with_name("Bash"));
    (STATEMENTS.into_iter().zip(peers)).map(|([name, _, powershell], peer)| {
        build_chain_case("PowerShell", name, powershell, powershell)
            .with_peer(peer, MAX_POWERSHELL_RATIO)
    })
}

pub fn list_suites() -> Vec<Suite> {
    let explain = Case::new("explain --profile quiet").with_operands("COMMAND", |fixture| {
        let template = STATEMENTS[0][1];
        let count = count_statements(template, fixture.size);
        let statements = (0..count).map(|_| fixture.generator.expand_template(template));
        vec![Vec::from_iter(statements).join("; ")]
    });
    let populate = Fixture::start_turn;
    vec![
        Suite::new(80, "byte call", populate, list_powershell_cases()).without_growth(),
        Suite::new(1_000, "byte call", populate, list_powershell_cases()),
        Suite::new(1_000, "byte call", populate, [explain]),
        Suite::new(
            MAX_COMMAND_BYTES / 10,
            "byte call",
            populate,
            list_powershell_cases().chain(list_bash_cases().into_iter().take(2)),
        ),
    ]
}
