//! Tests `--emit catalog`.

use crate::support::Repo;

#[test]
fn listing_groups_accepted_options() {
    let output = Repo::new()
        .write_knobs("GUARD_KIT_CATALOG_OFF[] = network\n")
        .run_gate(&["--emit", "catalog"]);
    assert_eq!((output.code, output.stderr.as_str()), (0, ""));
    for expected in [
        "\ngit\n",
        "\nnetwork (switched off",
        "\n  git status [PATH...]\n",
        "--include GLOB",
    ] {
        assert!(output.stdout.contains(expected), "{expected}");
    }
    assert!(!output.stdout.contains("--in-place"));
}

#[test]
fn json_marks_disabled_groups() {
    let output = Repo::new()
        .write_knobs("GUARD_KIT_CATALOG_OFF[] = network\n")
        .run_gate(&["--emit", "catalog", "--json"]);
    let catalog = output.parse_json();
    let entries = catalog.as_array().unwrap();
    assert!(
        entries
            .iter()
            .any(|entry| entry["program"] == "gh" && entry["subcommand"] == "pr view")
    );
    for entry in entries {
        assert_eq!(entry["enabled"], entry["group"] != "network", "{entry}");
    }
}
