//! Tests the plan parser and `gate roadmap`.

use std::path::Path;

use guard_kit::internals::plans::{MAX_PLAN_BYTES, Roadmap, StepState, classify_path, is_named};
use serde_json::{Value, json};

use crate::support::Repo;

#[path = "limits/plan_shapes.rs"]
mod plan_shapes;

const PLAN: &str = "---\ndepends: [schema]\nexecution:\n  mode: autonomous\n---\n# Plan\n\n\
    ## Phase 1: Build\n\n- [x] One\n- [ ] Edit `src/a.rs`\n  and test it\n- [~] Three\n- [-] Four\n\n\
    ```\n- [ ] Example\n```\n\n## Blockers\n\n### blocker: review\n- **Status:** open\n- **Owner:** user\n";

/// Returns the numbers of done, open, deferred and cancelled steps.
fn count_steps(path: &str, text: &str) -> [usize; 4] {
    use StepState::{Cancelled, Deferred, Done, Open};
    let roadmap = Roadmap::parse_file(Path::new(path), text).unwrap();
    [Done, Open, Deferred, Cancelled].map(|state| roadmap.count_steps(state))
}

fn parse_with_frontmatter(frontmatter: &str) -> Result<Roadmap, String> {
    Roadmap::parse(&format!("---\n{frontmatter}\n---\n- [ ] Step\n"))
        .map_err(|error| error.to_string())
}

#[test]
fn encodings_and_bullets_give_the_same_summary() {
    let repo = Repo::new();
    let expected = repo
        .write("plan.md", PLAN)
        .run_gate(&["roadmap", "--json", "plan.md"])
        .parse_json();
    for key in ["done", "open", "deferred", "cancelled", "open_blockers"] {
        assert_eq!(expected[0][key], 1, "{key}");
    }
    let marked_plan = format!("\u{feff}{}", PLAN.replace('\n', "\r\n"));
    let mut variants = vec![
        Vec::from_iter(marked_plan.encode_utf16().flat_map(u16::to_le_bytes)),
        Vec::from_iter(marked_plan.encode_utf16().flat_map(u16::to_be_bytes)),
        marked_plan.into_bytes(),
        PLAN.replace("[x]", "[X]").into_bytes(),
    ];
    for bullet in ["\n* ", "\n+ ", "\n1. ", "\n12) ", "\n-\t"] {
        variants.push(PLAN.replace("\n- ", bullet).into_bytes());
    }
    for variant in variants {
        let output = repo
            .write("plan.md", variant)
            .run_gate(&["roadmap", "--json", "plan.md"]);
        assert_eq!(output.parse_json(), expected);
    }
}

#[test]
fn steps_count_only_in_phases_and_outside_fences() {
    for (text, expected_count) in [
        ("- [ ] a\n## Notes\n- [ ] b\n", 2),
        (
            "- [ ] a\n## Phase 1\n- [ ] b\n### Detail\n- [ ] c\n## Acceptance\n- [ ] d\n",
            2,
        ),
        (
            "### Phase 2.3\n- [ ] a\n#### Detail\n- [ ] b\n### Notes\n- [ ] c\n",
            2,
        ),
        (
            "## Phase 4a\n- [ ] a\n## Phase IV\n- [ ] b\n## Phase B1: x\n- [ ] c\n## Phase out\n- [ ] d\n",
            3,
        ),
        (
            "## Phase 1\n\n        - [ ] a\n- [ ]\n- [ ]b\n- [?] c\n> - [ ] d\n",
            1,
        ),
        ("## Phase 1\n```\n## Notes\n- [ ] a\n```\n- [ ] b\n", 1),
        ("````md\n```\n- [ ] a\n```\n- [ ] b\n````\n- [ ] c\n", 1),
        ("~~~\n- [ ] a\n```\n- [ ] b\n~~~\n- [ ] c\n", 1),
        (
            "- [ ] a\n  - [ ] b\n    ```\n    - [ ] c\n    ```\n  - [ ] d\n",
            3,
        ),
        ("- [ ] a\n  ```\n  - [ ] b\n- [ ] c\n", 2),
        ("- [ ] a ```b```\n- [ ] c\n\n```\n- [ ] d\n", 2),
        ("---\n- [ ] a\n---\n- [ ] b\n", 2),
    ] {
        assert_eq!(
            count_steps("plan.md", text),
            [0, expected_count, 0, 0],
            "{text}"
        );
    }
}

#[test]
fn task_lists_of_other_tools_are_parsed() {
    let open_spec =
        "## 1. Schema\n- [x] 1.1 a\n- [-] 1.2 b\n## 2. API\n+ [~] 2.1 c\n- [ ]* 2.2 d\n";
    assert_eq!(count_steps("add-api/tasks.md", open_spec), [1, 3, 0, 0]);

    let spec_kit = "## Phase 1: Setup\n- [X] T001 [P] Create src/models/user.py.\n## Final Phase: Polish\n- [ ] T002 Tidy and/or test\n";
    let roadmap = Roadmap::parse_file(Path::new("specs/001-users/tasks.md"), spec_kit).unwrap();
    assert_eq!(roadmap.steps[1].phase_index, Some(1));
    assert_eq!(
        roadmap.find_references().owned_paths,
        ["src/models/user.py"]
    );

    let superpowers = "### Task 1: A\n- Modify: `src/a.py:12-30`\n- [ ] **Step 1**\n### Task 2: B\n- [ ] **Step 1**\n";
    let roadmap = Roadmap::parse(superpowers).unwrap();
    assert_eq!(roadmap.steps[1].phase_index, Some(1));
    assert_eq!(roadmap.find_references().owned_paths, ["src/a.py"]);
}

#[test]
fn step_text_joins_wrapped_lines_and_omits_comments() {
    let text =
        "- [ ] Add it <!-- blocked-by: review -->\r\n  and test it\r\n  - a note\r\n\r\nProse\r\n";
    let step = &Roadmap::parse(text).unwrap().steps[0];
    assert_eq!(step.text, "Add it and test it");
    assert_eq!(step.blocked_by, ["review"]);
    assert!(text[step.source_range.clone()].ends_with("a note\r\n"));
}

#[test]
fn blockers_are_open_unless_resolved() {
    let text = "> Blocked until the release\n\n> Blocked until May\n\n- [ ] a\n### blocker: outside\n## Blockers\n\
        ### blocker: a\n- **Status:** Resolved (May)\n### blocker: b\n- **Status:** unresolved\n### Blocker: c\n";
    let blockers = Roadmap::parse(text).unwrap().blockers;
    assert_eq!(
        Vec::from_iter(
            blockers
                .iter()
                .map(|blocker| (&*blocker.id, blocker.is_open))
        ),
        [
            ("blocked-until", true),
            ("a", false),
            ("b", true),
            ("c", true)
        ]
    );
}

#[test]
fn dependencies_parse_in_every_notation() {
    for frontmatter in [
        "depends: [a, 'b']",
        "depends: a, b # comment",
        "depends:\n  - a\n  - agents/roadmaps/b.md",
        "depends:\r\n- a\r\n- b",
        "depends:\n\t- a\n\t- b",
        "title: Plan: `one` of \"two\ndepends: [a, b]\nnote: @user: [",
    ] {
        let depends = parse_with_frontmatter(frontmatter).unwrap().depends;
        assert_eq!(
            Vec::from_iter(depends.iter().map(|item| &item.slug)),
            ["a", "b"],
            "{frontmatter}"
        );
    }
    for frontmatter in ["depends:", "depends: []", "depends: ~", "depends: none", ""] {
        assert_eq!(parse_with_frontmatter(frontmatter).unwrap().depends, []);
    }
}

#[test]
fn mode_is_read_beside_invalid_yaml() {
    let roadmap =
        parse_with_frontmatter("execution:\n  note: it's this: `a`\n  mode: autonomous # why: b");
    assert_eq!(roadmap.unwrap().mode.unwrap().to_string(), "autonomous");
}

#[test]
fn invalid_settings_report_their_line() {
    for (frontmatter, expected) in [
        (
            "a: b\nexecution:\n  mode: fast",
            "4: invalid `execution.mode`",
        ),
        ("late_artifacts: [halt]", "2: invalid `late_artifacts`"),
        (
            "execution:\n  deferred_policy: drop",
            "3: invalid `deferred_policy`",
        ),
        ("depends:\n  - a: b", "3: invalid `depends`"),
        ("a: b\ndepends: [a, b}", "3: invalid YAML"),
        (
            "depends: [&a [x, x], &b [*a, *a], [*b, *b]]",
            "2: YAML aliases",
        ),
        (
            "depends: [[[[[[[[[[[[[[[[[[a]]]]]]]]]]]]]]]]]]",
            "2: YAML is nested",
        ),
    ] {
        let error = parse_with_frontmatter(frontmatter).unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn owned_paths_are_relative_files_outside_fences() {
    let text = "- [ ] `./src/a.rs:3`, `../b/c.rs`, `/etc/d.conf`, `e.rs`, `src/f`, `https://example.com/g.html`\n\
        ```\n`src/h.rs`\n```\n";
    assert_eq!(
        Roadmap::parse(text).unwrap().find_references().owned_paths,
        ["src/a.rs"]
    );
}

#[test]
fn artifacts_are_named_by_path_or_by_noun() {
    let text = "- [ ] Fill `src/skills/review/`\n- [ ] Add a `terse` rule\n- [ ] Edit `src/commands/run.rs`\n";
    let artifacts = Roadmap::parse(text).unwrap().find_references().artifacts;
    assert_eq!(artifacts, ["rules/terse", "src/skills/review/"]);
    assert!(is_named(&artifacts, "src/skills/review/SKILL.md"));
    assert!(is_named(&artifacts, ".cursor/rules/terse.mdc"));
    assert!(!is_named(&artifacts, "src/skills/terse/SKILL.md"));
    for path in [
        "a/SKILL.md",
        "docs/guidelines/a/b.md",
        ".gemini/commands/a.toml",
    ] {
        assert!(classify_path(path).is_some(), "{path}");
    }
    for path in [
        "src/commands/run.rs",
        "src/rules/README.md",
        "docs/rules.md",
    ] {
        assert_eq!(classify_path(path), None, "{path}");
    }
}

#[test]
fn traceability_findings_are_counted_and_do_not_fail() {
    let repo = Repo::new();
    repo.write("src/a.rs", "").write(
        "plan.md",
        "- [ ] a\n  verify: [AC:fast] x\n  verify: [AC:other] y\n\n> ```yaml\n> traceability:\n\
         >   - requirement_id: speed\n>     acceptance_id: fast\n>     evidence_refs:\n\
         >       - src/a.rs:1-2\n>       - src/b.rs\n>   - requirement_id: Bad_Id\n>     acceptance_id: b\n> ```\n",
    );
    let output = repo.run_gate(&["roadmap", "--json", "plan.md"]);
    assert_eq!(output.code, 0);
    assert_eq!(
        output.parse_json()[0]["traceability"],
        json!({
            "rows": 2, "linked": 1, "unlinked": 1, "refs": 2, "unresolved_refs": 1,
            "annotations": 2, "dangling_annotations": 1, "malformed_ids": 1,
            "findings": [
                "evidence `src/b.rs` does not exist",
                "requirement_id `Bad_Id` is not a kebab-case slug",
                "no row has the acceptance_id of [AC:other]",
            ],
        })
    );
}

#[test]
fn bad_files_do_not_hide_other_results() {
    let repo = Repo::new();
    repo.write("empty.md", "# Plan\n## Phase 1\n")
        .write("large.md", vec![b'a'; MAX_PLAN_BYTES as usize + 1])
        .write("mode.md", PLAN.replace("autonomous", "fast"))
        .write("plan.md", PLAN);
    let output = repo.run_gate(&[
        "roadmap",
        "--json",
        "empty.md",
        "large.md",
        "missing.md",
        "mode.md",
        "plan.md",
    ]);
    assert_eq!(output.code, 1);
    for expected in [
        "empty.md:2: the plan has no steps",
        "large.md: it is larger",
        "cannot read missing.md",
        "mode.md:4: invalid",
    ] {
        assert!(output.stderr.contains(expected), "{output:?}");
    }
    let summaries: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(summaries[3]["done"], 1);
    assert_eq!(
        summaries[4]["blockers"],
        json!([{"line": 22, "id": "review", "open": true, "owner": "user"}])
    );
    assert_eq!(summaries[4]["error"], Value::Null);
}

#[test]
fn default_operands_are_the_active_plans() {
    let repo = Repo::new();
    let expected = [
        ".kiro/specs/a/tasks.md",
        "agents/roadmaps/a.md",
        "docs/superpowers/plans/a.md",
        "modules/b/agents/roadmaps/b.md",
        "openspec/changes/a/tasks.md",
        "specs/001-a/tasks.md",
    ];
    let inactive_paths = [
        "agents/roadmaps/README.md",
        "agents/roadmaps/archive/c.md",
        "openspec/changes/archive/c/tasks.md",
    ];
    for path in expected.iter().chain(&inactive_paths) {
        repo.write(path, PLAN);
    }
    repo.write("agents/roadmaps/draft.md", "---\nstatus: draft\n---\n");
    #[cfg(unix)]
    std::os::unix::fs::symlink("a.md", repo.resolve_path("agents/roadmaps/link.md")).unwrap();
    let summaries = repo.run_gate(&["roadmap", "--json"]).parse_json();
    let paths = summaries
        .as_array()
        .unwrap()
        .iter()
        .map(|summary| &summary["path"]);
    assert_eq!(Vec::from_iter(paths), expected);
    assert_eq!(summaries[5]["slug"], "001-a");
}

#[test]
fn plan_text_is_escaped_in_the_terminal() {
    let repo = Repo::new();
    let plan = PLAN
        .replace("review", "a\x1b[2Jb")
        .replace("autonomous", "\"\\e[2J\"");
    let output = repo
        .write("plan.md", plan)
        .run_gate(&["roadmap", "plan.md"]);
    assert!(output.stdout.contains(r"blocker a\u{1b}[2Jb"), "{output:?}");
    assert!(output.stderr.contains(r"found \u{1b}[2J"), "{output:?}");
}

#[test]
fn largest_plans_parse_without_a_crash() {
    for shape in &plan_shapes::PLAN_SHAPES {
        match Roadmap::parse(&plan_shapes::build_plan(shape)) {
            Ok(roadmap) => {
                assert_eq!(roadmap.steps.last().unwrap().text, "Last step");
                assert!(roadmap.find_references().owned_paths.is_sorted());
            }
            Err(error) => assert!(error.message.contains("YAML"), "{shape:?}: {error}"),
        }
    }
}
