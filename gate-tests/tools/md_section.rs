//! Tests `--emit md-section`.

use super::{assert_refused, encode_utf16};
use crate::support::{ProcessOutput, Repo};

#[test]
fn section_output_is_independent_of_encoding() {
    let repo = Repo::new();
    let document = "## Setup\n```\n# not a heading\n```\n### Détail\n\tx\n## Use\n";
    let windows = document.replace('\n', "\r\n");
    for encoded in [
        document.into(),
        format!("\u{feff}{windows}").into_bytes(),
        encode_utf16(&windows),
    ] {
        let output =
            repo.write("doc.md", encoded)
                .run_gate(&["--emit", "md-section", "doc.md", "§setup"]);
        assert_eq!(
            (output.code, Some(&*output.stdout)),
            (0, document.strip_suffix("## Use\n"))
        );
    }
}

#[test]
fn heading_may_start_with_dashes() {
    let repo = Repo::new();
    let output = repo.write("doc.md", "# `--rewrite`\na\x1b\n").run_gate(&[
        "--emit-md-section",
        "doc.md",
        "--rewrite",
    ]);
    assert_eq!(output.stdout, "# `--rewrite`\na\\u{1b}\n");
}

#[test]
fn missing_heading_file_or_argument_is_reported() {
    let repo = Repo::new();
    assert_refused(
        &repo.run_gate(&["--emit", "md-section", "tracked.md", "Use"]),
        "no heading 'Use'",
    );
    assert_refused(
        &repo.run_gate(&["--emit", "md-section", "absent.md", "Use"]),
        "absent.md",
    );
    assert_refused(
        &repo.run_gate(&["--emit", "md-section", "tracked.md"]),
        "<heading>",
    );
}

#[test]
fn secret_file_is_refused() {
    let repo = Repo::new();
    let output = repo.write(".env", "# Database\nKEY=canary\n").run_gate(&[
        "--emit",
        "md-section",
        ".env",
        "Database",
    ]);
    assert_refused(&output, "secret");
}

fn read_section(repo: &Repo, file: &str) -> ProcessOutput {
    repo.run_gate(&["--emit", "md-section", file, "A"])
}

#[test]
fn file_outside_read_roots_is_refused() {
    let repo = Repo::new();
    repo.write("../outside/a.md", "# A\n");
    assert_refused(
        &read_section(&repo, "../outside/a.md"),
        "outside the project",
    );
    #[cfg(unix)]
    {
        super::create_symlink(&repo, "a.md", "../outside/a.md");
        assert_refused(&read_section(&repo, "a.md"), "outside the project");
    }
}
