//! Selects a scratch script's shell from its extension, and checks that its shebang matches.

use std::path::Path;

use anyhow::{Result, bail};

use crate::catalog::roles::extract_program_name;
use crate::catalog::{self, Arg};
use crate::shell::Shell;

pub fn select_shell(script: &Path, body: &str) -> Result<Shell> {
    let name = script.file_name().unwrap_or_default().to_string_lossy();
    let shell = if name.to_ascii_lowercase().ends_with(".ps1") {
        Shell::PowerShell
    } else {
        Shell::Bash
    };
    match (shell, parse_shebang_program(body).as_deref()) {
        (_, None)
        | (Shell::Bash, Some("bash" | "sh"))
        | (Shell::PowerShell, Some("pwsh" | "powershell")) => Ok(shell),
        (Shell::Bash, Some(host @ ("pwsh" | "powershell"))) => {
            bail!(
                "its shebang names {host}, but only a .ps1 file runs in PowerShell. Name the body .ps1"
            )
        }
        (Shell::PowerShell, Some(other)) => {
            bail!(
                "its shebang names {other}, but a .ps1 file is a PowerShell body. Drop the shebang or rename the file"
            )
        }
        (Shell::Bash, Some(other)) => bail!(
            "its shebang names {other}, but scratch scripts run only in bash, or in PowerShell where the project \
             names a host. Write a bash script that calls {other} with the program inline"
        ),
    }
}

/// Returns the name of the program that the shebang in `body` starts, directly or through `env`.
fn parse_shebang_program(body: &str) -> Option<String> {
    // `env -S` only splits the line into words, which is already done here.
    let words = body
        .lines()
        .next()?
        .strip_prefix("#!")?
        .split_whitespace()
        .filter(|word| *word != "-S");
    let words: Vec<_> = words.map(Arg::from_literal).collect();
    let (first, name) = words
        .first()
        .map(|first| (first, extract_program_name(&first.text)))?;
    let child_commands = if name == "env" {
        catalog::read_effects(name, &words[1..]).child_commands
    } else {
        Vec::new()
    };
    Some(
        extract_program_name(
            &child_commands
                .iter()
                .flat_map(|child| &child.argv)
                .next()
                .unwrap_or(first)
                .text,
        )
        .to_owned(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shebang_variants_yield_program_name() {
        for line in [
            "#!/bin/bash",
            "#! /bin/bash -eu\r",
            "#!/usr/bin/env bash",
            "#!/usr/bin/env -S A=b bash -e",
            "#!/usr/bin/env -Sbash -e",
            "#!/usr/bin/env -i -u HOME /bin/bash.exe",
        ] {
            assert_eq!(
                parse_shebang_program(&format!("{line}\necho")).as_deref(),
                Some("bash"),
                "{line}"
            );
        }
        for body in ["", "#!", "echo\n#!/bin/zsh", " #!/bin/zsh"] {
            assert_eq!(parse_shebang_program(body), None, "{body}");
        }
    }

    #[test]
    fn extension_selects_shell() {
        for (name, body, expected_shell) in [
            ("a.PS1", "echo", Shell::PowerShell),
            ("a.ps1", "#!/usr/bin/env pwsh", Shell::PowerShell),
            ("a.ps1/b", "#!/bin/sh", Shell::Bash),
            ("a.py", "echo", Shell::Bash),
        ] {
            assert_eq!(
                select_shell(Path::new(name), body).unwrap(),
                expected_shell,
                "{name}"
            );
        }
    }

    #[test]
    fn conflicting_shebang_is_rejected() {
        for (name, body, expected_message) in [
            ("a.sh", "#!/usr/bin/env pwsh", "Name the body .ps1"),
            ("a.ps1", "#!/bin/bash", "names bash"),
            ("a.sh", "#!/usr/bin/python3", "names python3"),
            ("a.sh", "#!/usr/bin/env", "names env"),
        ] {
            let message = select_shell(Path::new(name), body).unwrap_err().to_string();
            assert!(message.contains(expected_message), "{message}");
        }
    }
}
