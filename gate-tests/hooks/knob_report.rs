//! Tests `--emit knob-roster` and `--emit knob-values`.

use crate::support::Repo;

#[test]
fn roster_prints_defaults_regardless_of_project_config() {
    let mut repo = Repo::new();
    repo.set_env("GATE_SDK_WORKFLOW_DIR", "var")
        .write_knobs("malformed");
    let roster = repo.run_gate(&["--emit", "knob-roster"]).stdout;
    for lines in [
        "GUARD_KIT_LOG\tscalar\t.workflow/prompt-friction.log\n",
        "GUARD_KIT_SEARCH_TOOLS\tindexed\tGlob\nGUARD_KIT_SEARCH_TOOLS\tindexed\tGrep\n",
        "GUARD_KIT_RO_FORMS\tkeyed\t\n",
        "LIFECYCLE_KIT_STATE_FILE\tscalar\t.workflow/WORKFLOW-STATE.txt\n",
    ] {
        assert!(roster.contains(lines), "{lines}");
    }
}

#[test]
fn values_resolve_from_all_config_file_kinds() {
    let mut repo = Repo::new();
    repo.write_knobs("GUARD_KIT_RO_FORMS[bat] = --pager\nGUARD_KIT_SEARCH_TOOLS =\n");
    repo.write(
        "scripts/gate-sdk-config.knobs",
        "GATE_SDK_WORKFLOW_DIR = var\nGATE_SDK_TMP_DIR = a\n",
    );
    repo.set_env("GATE_SDK_TMP_DIR", "b").cwd = repo.resolve_path("src");
    let names = [
        "GUARD_KIT_RO_FORMS",
        "GUARD_KIT_SEARCH_TOOLS",
        "GATE_SDK_TMP_DIR",
        "LIFECYCLE_KIT_STATE_FILE",
    ];
    assert_eq!(
        repo.run_gate(&[&["--emit-knob-values"], &names[..]].concat())
            .stdout,
        "GUARD_KIT_RO_FORMS\tkeyed\tbat=--pager\nGUARD_KIT_SEARCH_TOOLS\tindexed\t\n\
         GATE_SDK_TMP_DIR\tscalar\tb\nLIFECYCLE_KIT_STATE_FILE\tscalar\tvar/WORKFLOW-STATE.txt\n"
    );
}

#[test]
fn unknown_name_or_invalid_file_exits_2() {
    let repo = Repo::new();
    repo.write_knobs("\nmalformed");
    for (name, cause) in [
        ("GUARD_KIT_LGO", "did you mean GUARD_KIT_LOG?"),
        ("GUARD_KIT_LOG", "guard-config.knobs:2:"),
    ] {
        let output = repo.run_gate(&["--emit", "knob-values", "GATE_SDK_TMP_DIR", name]);
        assert!(
            output.code == 2 && output.stdout.is_empty() && output.stderr.contains(cause),
            "{output:?}"
        );
    }
    assert_eq!(repo.run_gate(&["--emit", "knob-values"]).code, 2);
    assert_eq!(
        repo.run_gate(&["--emit", "knob-values", "GATE_SDK_TMP_DIR"])
            .code,
        0
    );
}
