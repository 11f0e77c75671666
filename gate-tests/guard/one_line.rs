//! Tests `GUARD_KIT_BLOCK` and `GUARD_KIT_ASK` rules.

use serde_json::json;

use super::{assert_decision, assert_message_contains};
use crate::support::Repo;

/// Asserts that a block rule for `pattern` matches each Bash command in `matching` and none in `non_matching`.
#[track_caller]
fn assert_bash_pattern(pattern: &str, matching: &[&str], non_matching: &[&str]) {
    assert_pattern("Bash", pattern, matching, non_matching);
}

#[track_caller]
fn assert_pattern(tool: &str, pattern: &str, matching: &[&str], non_matching: &[&str]) {
    let repo = Repo::new_unaccepted();
    repo.write_knobs(&format!("GUARD_KIT_BLOCK[{pattern}] = Not here."));
    for (commands, should_match) in [(matching, true), (non_matching, false)] {
        for command in commands {
            let output = repo.run_guard_with_profile("quiet", &repo.build_payload(tool, command));
            let combined_output = format!("{}{}", output.stderr, output.stdout);
            assert_eq!(
                combined_output.contains("Not here."),
                should_match,
                "[{pattern}] {command}: {output:?}"
            );
            assert!(
                !should_match || output.code == 2,
                "[{pattern}] {command}: {output:?}"
            );
        }
    }
}

#[test]
fn pattern_matches_nested_calls_but_not_mentions() {
    assert_bash_pattern(
        "terraform import",
        &[
            "terraform import a b",
            "A=1 terraform -chdir=x import a",
            "terraform -chdir x import a",
            "for e in x y; do timeout 6 terraform import $e; done",
            "T=terraform; V=import; $T $V a",
            "/opt/bin/terraform 'import' a",
            "sudo -u me env A=1 terraform import a",
            "bash -c 'terraform import a'",
            "echo \"$(terraform import a)\"",
            "echo a | xargs terraform import",
            "f() { terraform import a; }; f",
            "eval terraform import a",
            "if x; then (cd y && terraform.exe import a); fi",
            "while read r; do terraform import $r; done < list",
            "case $x in a) terraform import a;; esac",
        ],
        &[
            "terraform plan -out import",
            "git log --grep 'terraform import'",
            "echo terraform import",
            "terraform",
            "terraform-docs import",
            "cat <<E\nterraform import\nE",
            "ls # terraform import",
            "terraform imports",
        ],
    );
}

#[test]
fn pattern_matches_through_launchers_and_indirection() {
    assert_bash_pattern(
        "tool ship",
        &[
            "strace -f -o log tool ship",
            "xvfb-run -a tool ship",
            "taskset -c 0 tool ship",
            "script -qc 'tool ship' /dev/null",
            "script -q /dev/null tool ship",
            "tmux new -d -s a 'tool ship'",
            "screen -dmS a tool ship",
            "parallel tool ::: x ship",
            "hyperfine -w 1 ls 'tool ship'",
            "nix develop .#a -c tool ship",
            "nix run nixpkgs#tool -- ship",
            "nix-shell -p a --run 'tool ship'",
            "ls | entr -r tool ship",
            "concurrently -k ls 'tool ship'",
            "python -mtool ship",
            "sh /dev/stdin <<< 'tool ship'",
            "asdf exec tool ship",
            "nvm exec 20 tool ship",
            "rustup run stable tool ship",
            "corepack tool ship",
            "aws-vault exec prod tool ship",
            "sops exec-env s.yml 'tool ship'",
            "coverage run -m tool ship",
            "fish -c 'tool ship'",
            "yarn tool ship",
            "pnpm -F a run tool ship",
            "yarn workspace a tool ship",
            "fd -e a -x tool ship",
            "git rebase -x 'tool ship' main",
            "git bisect run tool ship",
            "git submodule foreach --recursive tool ship",
            "$(which tool) ship",
            "\"$(command -v tool)\" ship",
            "${TOOL:-tool} ship",
            "a=(tool 'ship'); \"${a[@]}\"",
            "set -- ship; tool \"$@\"",
        ],
        &[
            "pnpm add tool ship",
            "yarn why tool ship",
            "tmux kill-session -t tool ship",
            "rg -- tool ship",
            "a=(tool ship); a=(ls); \"${a[@]}\"",
            "a=(tool ship); echo \"${a[@]}\"",
            "git log -- tool ship",
            "yarn",
            "yarn run",
        ],
    );
    assert_bash_pattern(
        "git clean",
        &["git submodule foreach -q git clean -fd"],
        &["git submodule foreach git status"],
    );
    assert_bash_pattern("rm", &["pnpm exec rm a"], &["pnpm rm a"]);
    assert_bash_pattern(
        "pip install",
        &["pip3 install x", ".venv/bin/pip3.12 install x"],
        &["pipx install x"],
    );
    assert_bash_pattern("base", &["base"], &["base64"]);
}

#[test]
fn uncertain_program_match_asks() {
    let repo = Repo::new();
    repo.write_knobs("GUARD_KIT_BLOCK[tool ship] = Not here.\nGUARD_KIT_BLOCK[node] = Nor that.");
    repo.assert_quiet_verdict(
        "ask",
        &[
            "acme --env a -- tool ship",
            "docker run --rm -v a:b acme/tool:1.9 ship",
        ],
    );
    repo.assert_quiet_verdict("ask", &["T=acme; [ -f a ] && T=tool; $T ship"]);
    repo.assert_quiet_verdict(
        "fallthrough",
        &[
            "T=acme; [ -f a ] && T=tools; $T ship",
            "acme tool ship",
            "docker exec tool ship",
            "docker run node:22 npm test",
        ],
    );
}

#[test]
fn pattern_matches_any_task_runner_target() {
    assert_bash_pattern(
        "make deploy",
        &["make build deploy", "make ENV=prod -j4 deploy"],
        &["make -C deploy test"],
    );
    assert_bash_pattern("mvn deploy", &["mvn clean deploy"], &["mvn clean install"]);
}

#[test]
fn operands_match_in_order_with_alternatives_and_wildcards() {
    assert_bash_pattern(
        "npm install|i|add",
        &[
            "CI=1 npm i x",
            "npm --prefix web install",
            "npm -g add x",
            "npm.cmd install",
        ],
        &[
            "pnpm install",
            "npm run install",
            "npm --silent run install",
            "npm --prefix install test",
            "npm init",
        ],
    );
    assert_bash_pattern(
        "npm|pnpm run deploy*",
        &["pnpm run deploy:prod", "npm run -s deploy"],
        &["npm deploy run", "npm run x deploy"],
    );
    assert_bash_pattern(
        "npm install *",
        &["npm install", "npm install a b"],
        &["npm -s run install"],
    );
    assert_bash_pattern(
        "cargo publish",
        &["cargo +nightly publish", "cargo -q publish"],
        &["cargo test publish"],
    );
    assert_bash_pattern(
        "pip install",
        &["python3 -m pip install x", "uv run pip install x"],
        &["pip list"],
    );
    assert_bash_pattern(
        "scripts/deploy.sh prod",
        &["./scripts/deploy.sh prod", "bash scripts/deploy.sh prod"],
        &["cat scripts/deploy.sh"],
    );
    assert_bash_pattern("rm dist", &["rm -r ./dist/"], &["rm -r dist2"]);
}

#[test]
fn option_matches_in_any_position_and_form() {
    assert_bash_pattern(
        "git commit --no-verify|-n",
        &[
            "git commit -m x --no-verify",
            "git -C . -c a=b commit --no-verify",
            "git commit -anm x",
            "git commit --no-veri",
        ],
        &[
            "git commit -m x",
            "git commit -m --no-verify",
            "git commit -mnothing",
            "git commit -- --no-verify",
            "git -C commit log -n 1",
            "git log --grep commit -n 1",
        ],
    );
    assert_bash_pattern(
        "git push --force",
        &["git push origin --force"],
        &["git push --force-with-lease"],
    );
    assert_bash_pattern(
        "tool -rf",
        &["tool -fr x", "tool -r x -f", "tool -vrf"],
        &["tool -r x", "tool --rf"],
    );
    assert_bash_pattern(
        "terraform apply -auto-approve",
        &["terraform apply --auto-approve=true"],
        &["terraform apply"],
    );
    for pattern in [
        "kubectl delete --context prod|live",
        "kubectl delete --context=prod|live",
    ] {
        assert_bash_pattern(
            pattern,
            &[
                "kubectl --context prod delete x",
                "kubectl delete x --context=live",
            ],
            &[
                "kubectl --context dev delete x",
                "kubectl --context prod get x",
            ],
        );
    }
}

#[test]
fn cmdlet_matches_alias_abbreviation_and_any_case() {
    for pattern in ["Remove-Item -Recurse -Force", "del -rec -fo", "rm -rf"] {
        assert_pattern(
            "PowerShell",
            pattern,
            &[
                "REMOVE-ITEM a -recurse -FORCE",
                "ri -r -fo a",
                "gci a | % { erase $_ -Force -Recurse:$true }",
                "Set-Alias zap ri; zap a -Recurse -Force",
            ],
            &[
                "Remove-Item a -Recurse",
                "ri a -Force -Recurse:$false",
                "echo 'Remove-Item -Recurse -Force'",
            ],
        );
    }
    assert_pattern(
        "PowerShell",
        "Remove-Item data/db",
        &[r"rd .\Data\DB", r"ri -LiteralPath:data\db", "ri a, data/db"],
        &["ri data"],
    );
    assert_pattern(
        "PowerShell",
        "Stop-Service -Name sql*",
        &["spsv -n SQLServer", "stop-service -Name:sql"],
        &["Stop-Service -Name web"],
    );
    assert_pattern(
        "PowerShell",
        "Publish-Module -Force",
        &["publish-module -for"],
        &["Publish-Module -Name a"],
    );
    assert_pattern("PowerShell", "curl", &["iwr a", "curl.exe a"], &["irm a"]);
    assert_pattern(
        "PowerShell",
        "npm install",
        &[
            "NPM.cmd install",
            "if ($a) { & 'npm' install }",
            "cmd /c npm install",
        ],
        &["npm test"],
    );
    assert_pattern(
        "PowerShell",
        "docker-compose down",
        &["docker-compose down"],
        &["docker-compose logs down"],
    );
}

#[test]
fn dynamic_subcommand_asks() {
    let repo = Repo::new();
    repo.write_knobs("GUARD_KIT_BLOCK[tool import] = Not here.");
    repo.assert_quiet_verdict("ask", &["tool \"$ACTION\" a"]);
    repo.assert_quiet_verdict(
        "fallthrough",
        &["tool plan \"$X\"", "tool --dir \"$X\" plan"],
    );
}

#[test]
fn rules_accumulate_and_override_grants() {
    let repo = Repo::new_unaccepted();
    repo.write_allow_entries(&["make *"])
        .write_user_knobs("GUARD_KIT_BLOCK[wc -c] = Count lines.\nGUARD_KIT_ASK[make] =");
    repo.write_knobs("GUARD_KIT_BLOCK =\nGUARD_KIT_ASK[wc] = Ask first, #1.");
    repo.assert_verdict_in_both_profiles("block", &["wc -c tracked.md"]);
    repo.assert_verdict_in_both_profiles("ask", &["wc -l tracked.md", "make x"]);
    assert_message_contains(
        &repo.evaluate_quiet("wc tracked.md"),
        &["Ask first, #1.", "GUARD_KIT_ASK[wc]"],
    );
    for mode in [
        "default",
        "plan",
        "acceptEdits",
        "auto",
        "dontAsk",
        "bypassPermissions",
    ] {
        let mut payload = repo.build_payload("Bash", "wc -l tracked.md");
        payload["permission_mode"] = json!(mode);
        assert_decision(&repo.run_guard(&payload), "ask");
    }
    assert_decision(&repo.evaluate_powershell("& WC.exe -c tracked.md"), "block");
}

#[test]
fn unmatchable_pattern_is_reported() {
    for pattern in [
        "--force",
        "A=1 make",
        "Bash(npm install:*)",
        "curl | sh",
        "make > out",
        "say \"a b\"",
        "^npm i",
        "$ npm i",
        "`npm i`",
        "npm (i|add)",
        "npm {i,add}",
        "npm:*",
        "npm –g",
        "npm i ...",
    ] {
        let repo = Repo::new();
        let output = repo
            .write_knobs(&format!("GUARD_KIT_BLOCK[{pattern}] = No."))
            .evaluate_quiet("ls");
        assert!(
            output
                .get_notice()
                .unwrap()
                .contains(&format!(":1: GUARD_KIT_BLOCK[{pattern}] ")),
            "{output:?}"
        );
    }
}

#[test]
fn malformed_rule_reports_correct_syntax() {
    for (line, hint) in [
        (
            "GUARD_KIT_DENY[make] = No.",
            "did you mean GUARD_KIT_BLOCK? Nothing",
        ),
        (
            "GUARD_KIT_ASK[] = make",
            "as in GUARD_KIT_ASK[npm install] = ",
        ),
    ] {
        let output = Repo::new().write_knobs(line).evaluate_quiet("ls");
        assert!(output.get_notice().unwrap().contains(hint), "{output:?}");
    }
}
