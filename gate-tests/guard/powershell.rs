//! Tests saves and grant vetoes for PowerShell calls that depend on files or settings.

use serde_json::json;

use super::{assert_decision, assert_decisions};
use crate::support::{ProcessOutput, Repo};

const DRAFT: &str = "notes/Draft.txt";

impl Repo {
    pub(super) fn evaluate_quiet_powershell(&self, command: &str) -> ProcessOutput {
        self.run_guard_with_profile("quiet", &self.build_payload("PowerShell", command))
    }
}

/// Returns true if `gate restore` recovers `DRAFT` when it is overwritten after the hook evaluates `command`.
fn is_draft_restorable(repo: &Repo, command: &str) -> bool {
    repo.write(DRAFT, command);
    assert_decision(&repo.evaluate_quiet_powershell(command), "fallthrough");
    repo.write(DRAFT, "lost").run_gate(&["restore"]);
    repo.read(DRAFT) == command
}

#[test]
fn file_is_saved_for_every_destructive_form() {
    let repo = Repo::new();
    repo.write("other.txt", "other");
    let commands = [
        r"ri -r -fo .\notes",
        r"Remove-Item -Path:missing, notes\d*.TXT",
        r"Remove-Item –LiteralPath notes\Draft.txt -WhatIf:$false",
        r"Remove-Item notes\* -Include *.txt -Recurse",
        r#"$Dir = 'notes'; del "$dir\Draft.txt""#,
        r"$d = 'a'; if (Test-Path x) { $d = 'notes' } else { $d = 'b' }; Remove-Item $d -Recurse",
        r"$all = @('a'); $all += 'notes'; foreach ($d in $all) { Remove-Item -Recurse $d }",
        r"foreach ($f in Get-ChildItem notes -File) { Remove-Item $f.FullName }",
        r"Get-ChildItem -Recurse | Where-Object { $_.Extension -eq '.txt' -and $_.Length -gt 0 } | Remove-Item",
        r"Get-ChildItem -Recurse Draft.txt | ForEach-Object { $_.Delete() }",
        r"Get-ChildItem notes | Select-Object -ExpandProperty FullName | % { Remove-Item -LiteralPath $_ }",
        r"Get-Item notes\*.txt | Clear-Content",
        r"Set-Location notes; Remove-Item Draft.txt",
        r"Set-Location missing; Remove-Item notes -Recurse",
        "Set-Location .claude; cd..; Remove-Item notes -Recurse",
        "Push-Location; Set-Location .claude; Pop-Location; Remove-Item notes -Recurse",
        r"Push-Location .claude; Pop-Location; Remove-Item (Join-Path $PWD 'notes') -Recurse",
        "try {\n  Remove-Item ('no' + 'tes') -Recurse\n}\ncatch { }",
        r"'x' | Set-Content notes\Draft.txt",
        r"'x' | Out-File -Encoding utf8 -FilePath notes\Draft.txt",
        r"Get-Date | Tee-Object notes\Draft.txt",
        r"Get-Date > notes\Draft.txt",
        r"Get-Date | Export-Csv notes\Draft.txt -NoTypeInformation",
        r"New-Item -Path notes -Name Draft.txt -Force",
        r"Copy-Item other.txt -Destination notes\Draft.txt",
        r"Move-Item other.txt notes\Draft.txt -Force",
        r"Rename-Item notes\old.txt Draft.txt -Force",
        r"Invoke-WebRequest https://example.com -OutFile notes\Draft.txt",
        r"[IO.File]::WriteAllText('notes\Draft.txt', 'a, b')",
        r#"[System.IO.Directory]::Delete("$PWD\notes", $true)"#,
        r"robocopy empty notes /MIR",
        r"cmd /c move /y other.txt notes\Draft.txt",
        r"Remove-Item ($PWD.Path+'\notes') -Recurse",
        r"Remove-Item 'notes.x'.TrimEnd('.x') -Recurse",
        r"Remove-Item ('{0}\Draft.txt' -f 'notes')",
        "Remove-Item “notes” -Recurse",
        "$d = 'a'; foreach ($i in 1, 2) { Remove-Item $d -Recurse; $d = 'notes' }",
        "function Clear-It { Remove-Item Draft.txt; Clear-It }; Set-Location notes; Clear-It",
        "$d = 'a'; $run = { Remove-Item $d -Recurse }; $d = 'notes'; & $run",
        "Set-Alias zap Remove-Item; zap notes -Recurse",
        "(New-Object IO.DirectoryInfo notes).Delete($true)",
        "Get-ChildItem -Recurse -Filter *.txt | Move-Item -Destination missing -Force",
        "cmd /c del /s /q Draft.txt",
        "cmd /c del /q notes",
        r#"cmd /c "cd missing & rd/s/q notes>nul""#,
        r#"cmd /c "echo x > notes\Draft.txt""#,
        r#"forfiles /p notes /m *.txt /c "cmd /c del @path""#,
        r"& git clean -fd",
        r"cmd /c rd /s /q notes",
        r#"pwsh -Command "Remove-Item notes -Recurse""#,
    ];
    let unsaved_commands = Vec::from_iter(
        commands
            .into_iter()
            .filter(|command| !is_draft_restorable(&repo, command)),
    );
    assert!(unsaved_commands.is_empty(), "{unsaved_commands:#?}");
}

#[test]
fn unaffected_file_is_not_saved() {
    let repo = Repo::new();
    for command in [
        "Remove-Item notes -Recurse -WhatIf",
        r"Remove-Item -LiteralPath notes\*.txt",
        "Get-ChildItem notes -Filter *.log | Remove-Item",
        "Get-ChildItem notes | ? Name -like '*.log' | Remove-Item",
        r"'x' | Out-File notes\Draft.txt -Append",
        r"New-Item notes\Draft.txt",
        "cmd /c del /s *.log",
        "cmd /c del *.txt",
    ] {
        assert!(!is_draft_restorable(&repo, command), "{command}");
    }
}

#[test]
fn deny_and_ask_rules_match_any_case_and_alias() {
    let repo = Repo::new();
    let commands = [
        "GC -Path .\\notes.md",
        "type notes.md",
        "Get-ChildItem | Out-Null",
        "git log",
        "sls a hidden.md",
    ];
    assert_decisions("allow", &commands, |command| {
        repo.evaluate_quiet_powershell(command)
    });
    repo.write_permissions(json!({
        "deny": ["PowerShell(get-content notes*)", "PowerShell(git log *)", "Read(./hidden.md)", "Bash"],
        "ask": ["PowerShell(dir *)"],
    }));
    assert_decisions("ungranted", &commands, |command| {
        repo.evaluate_quiet_powershell(command)
    });
    assert_decision(
        &repo.evaluate_quiet_powershell("Get-Content other.md"),
        "allow",
    );
    repo.write_permissions(json!({ "deny": ["PowerShell"] }));
    assert_decision(
        &repo.evaluate_quiet_powershell("Get-Content other.md"),
        "ungranted",
    );
}
