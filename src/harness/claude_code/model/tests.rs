//! Each row is a call that was run against the real harness.

use serde_json::{Value, json};

use super::*;
use crate::harness::claude_code::settings::{SettingsContent, SettingsFile, SettingsScope};
use crate::shell::Shell;

fn create_settings(permissions: Value) -> Settings {
    let content = SettingsContent::Parsed(json!({ "permissions": permissions }));
    Settings {
        files: vec![SettingsFile::new(
            SettingsScope::Project,
            "settings.json".into(),
            content,
        )],
        ..Settings::default()
    }
}

fn create_model_input(settings: &Settings, mode: PermissionMode) -> ModelInput<'_> {
    ModelInput {
        settings,
        root: Path::new("/repo"),
        cwd: Path::new("/repo"),
        mode,
    }
}

/// Rows are separated by ` · ` or a line break, and `⏎` is a newline inside one.
fn parse_rows(table: &str) -> impl Iterator<Item = Script> {
    table
        .lines()
        .flat_map(|line| line.split(" · "))
        .map(|row| Shell::Bash.parse_script(&row.trim().replace('⏎', "\n")))
}

#[track_caller]
fn assert_predictions(
    permissions: Value,
    mode: PermissionMode,
    allowed_commands: &str,
    prompting_commands: &str,
) {
    let settings = create_settings(permissions);
    let expected = parse_rows(allowed_commands)
        .map(|script| (script, false))
        .chain(parse_rows(prompting_commands).map(|script| (script, true)));
    let mismatches = expected.filter(|(script, expects_prompt)| {
        is_prompt_expected(script, &create_model_input(&settings, mode)) != *expects_prompt
    });
    assert_eq!(
        mismatches
            .map(|(script, _)| script.source)
            .collect::<Vec<_>>(),
        [""; 0]
    );
}

#[test]
fn read_only_commands_run_without_rules() {
    let allowed_commands = r#"ls -la sub · ls *.txt · cat /repo/README.md · cat < a.txt · sort a.txt | uniq -c | sort -rn
        [ -f a.txt ] && echo y · [[ -f a.txt ]] && echo y · grep -rn foo --include=*.md . · grep /etc/passwd a.txt
        find . -name '*.rs' -print0 | xargs -0 grep main · sed -n '1p;3p' a · cat a | sed 's/foo/x/g'
        jq '{b: .a}' d.json · git show HEAD@{0} · git branch -a · git tag -l 'v*' · git remote -v · git stash list
        cd sub && ls · cd /repo && git status · ls |& head · ls &>/dev/null · echo "$HOME" · echo $((1+2))
        LC_ALL=C sort a.txt · for i in 1 2; do ls; done · timeout 5 ls · node -v · cat <<'EOF'⏎hi $x⏎EOF
        # look⏎ls · docker ps · ls ../repo · du /etc · x=$(date) && echo "at $x" · cut -d / -f 1 a
        grep -e /a -e /b a · rg -t rust /a · ls | xargs -n 1 grep a"#;
    let prompting_commands = r#"ls /tmp · ls .. · ls ~ · cat sub/../a.txt · sort -o out a · sort *.txt · uniq a.txt · env
        grep -E "foo$" a · grep -E 'o{1,2}' a · rg --files · rg foo *.md · find . -name *.rs · ls | xargs cat
        sed -n '/foo/p' a · sed 's/foo/x/' a · awk '{print $1}' a · git diff --output=o · git branch newb
        git -C . status · git stash · cd sub && cat ../a.txt · cd sub && cd .. && ls · cd sub && git status · cd
        (cd sub && ls) · ls > out.txt · ls & · echo $(pwd) · echo "$(pwd)" · echo "n: $(ls | wc -l)" · echo `pwd`
        echo "${HOME}" · ls "$HOME" · ls; echo "exit: $?" · F=a.txt; cat "$F" · FOO=1 ls · ls {a,b}.txt · time ls
        for i in 1 2; do echo $i; done · case a in a) ls;; esac · /bin/ls · cat <<EOF⏎hi⏎EOF · echo 'open
        grep -f /etc/a b · git diff HEAD -- /etc/a · git branch -d · ls a\ b · echo $'a' · echo a$ · PATH=x; ls
        sort -uo out a · sort -T .tmp a · jq -n env · git log -p --textconv · rg -z a src"#;
    assert_predictions(
        json!({}),
        PermissionMode::Manual,
        allowed_commands,
        prompting_commands,
    );
}

#[test]
fn allow_entry_covers_single_command() {
    let allowed_commands =
        "make build 2>&1 | tail -5 · cd sub && make build · time make build · CI=1 nice -n 5 make build
        make 2>/dev/null build · if make build; then ls; fi";
    let prompting_commands =
        "make  build · make 'build' · make build > log · make build; echo $? · cd /tmp && make build
        FOO=1 make build · CI='1' make build · sudo make build · ls | xargs make build · make build && rm x";
    assert_predictions(
        json!({ "allow": ["Bash(make build)"] }),
        PermissionMode::Manual,
        allowed_commands,
        prompting_commands,
    );
}

#[test]
fn allow_entry_does_not_bypass_syntax_or_path_checks() {
    let allow = ["git commit *", "cat *", "echo *", "find *", "python3 *"]
        .map(|pattern| format!("Bash({pattern})"));
    let allowed_commands = r#"git commit -m "$(cat <<'EOF'⏎a⏎EOF⏎)" · git commit -F - <<'EOF'⏎a⏎EOF · echo "x: $?"
        python3 /etc/x.py"#;
    let prompting_commands = r#"git commit -m "$(date)" · git commit -m "a⏎# b" · cd sub && git commit · cat /etc/hostname
        echo x > out · find . -exec ls {} + · python3 - <<'EOF'⏎{'a': 1}⏎EOF · echo "x $(make)""#;
    assert_predictions(
        json!({ "allow": allow }),
        PermissionMode::Manual,
        allowed_commands,
        prompting_commands,
    );
}

#[test]
fn edit_entries_and_edit_mode_allow_writes() {
    let rules = json!({ "allow": ["Edit(.tmp/**)"], "additionalDirectories": ["/data"] });
    assert_predictions(
        rules,
        PermissionMode::Manual,
        "echo x >> .tmp/x · cat /data/a",
        "echo x > a · make > .tmp/x · rm .tmp/x",
    );
    let allowed_commands = "echo x > a · mkdir -p d · touch a · rm a · cp a b · sed -i 's/a/b/' a";
    let prompting_commands =
        "echo x > /tmp/a · rm ../a · cp a .git/hooks/x · sed -i 's/a/b/' /etc/a · make
        mv a b · cp -r a b · sed -i '/a/d' a · sed -i 's/a/b/e' a · echo x > .bashrc";
    assert_predictions(
        json!({}),
        PermissionMode::AcceptEdits,
        allowed_commands,
        prompting_commands,
    );
}

#[test]
fn restrictions_override_allow_all_entry() {
    let rules = json!({ "allow": ["Bash"], "ask": ["Bash(git push *)"], "deny": ["Read(./.env)", "Edit(b.txt)"] });
    let allowed_commands = format!(
        "cat /etc/hostname $(make) > /tmp/o · (cd sub; git log) · echo {}",
        "x".repeat(12_000)
    );
    let prompting_commands = "true & · echo x > .git/hooks/x · echo $(timeout 5 git push) · cat .env
        nice -n5 git push · /usr/bin/nohup stdbuf -o L git push · A=1 xargs git push · echo x >> sub/b.txt";
    assert_predictions(
        rules,
        PermissionMode::Manual,
        &allowed_commands,
        prompting_commands,
    );
}

#[test]
fn read_deny_entry_prompts_for_relative_read_after_relative_cd() {
    let rules =
        json!({ "allow": ["Bash(make *)"], "deny": ["Read(./.env)"], "ask": ["Read(./d.json)"] });
    let allowed_commands =
        "cd sub && cat /repo/a.txt · cd /repo && cat a.txt · cd /repo/sub && head -1 s.txt
        cd sub && make build | tail -5 · cat sub/s.txt · cat d.json";
    let prompting_commands = "cd sub && cat s.txt · cd sub && ls · cd sub && rg s · cat a.txt && cd sub · cd sub && cat < s.txt";
    assert_predictions(
        rules,
        PermissionMode::Manual,
        allowed_commands,
        prompting_commands,
    );
}

fn format_echo(text: &str, count: usize) -> String {
    format!("echo {}", text.repeat(count))
}

#[test]
fn length_limit_counts_utf16_units() {
    let allowed_commands = [format_echo("x", 9_995), format_echo("é", 9_000)].join("\n");
    let prompting_commands = [format_echo("x", 9_996), format_echo("😀", 5_100)].join("\n");
    assert_predictions(
        json!({}),
        PermissionMode::Manual,
        &allowed_commands,
        &prompting_commands,
    );
}

fn find_prompt_reason(model: &PromptModel, command: &str) -> Option<PromptReason> {
    model
        .predict_prompt(&Shell::Bash.parse_script(command))
        .prompt_reason
}

#[test]
fn syntax_reason_precedes_path_reason() {
    let settings = create_settings(json!({}));
    let model = PromptModel::new(&create_model_input(&settings, PermissionMode::Manual));
    assert_eq!(
        find_prompt_reason(&model, "cat /etc/a; tee >(wc)"),
        Some(PromptReason::Expansion)
    );
    assert_eq!(
        find_prompt_reason(&model, "cat /etc/a 2> b"),
        Some(PromptReason::WriteRedirect)
    );
    assert_eq!(
        find_prompt_reason(&model, "cat /etc/a"),
        Some(PromptReason::Path)
    );
    assert_eq!(
        find_prompt_reason(
            &model,
            r"make '$a' \$b 2>&1 >/dev/null |& cat <<'E'
$(x) > y &
E"
        ),
        None
    );
}

#[test]
fn powershell_uses_separate_entries_and_builtins() {
    let settings = create_settings(json!({ "allow": ["Bash(make *)", "PowerShell(npm test *)"] }));
    let input = create_model_input(&settings, PermissionMode::Manual);
    assert_eq!(
        [
            "Get-ChildItem src; git status",
            "npm test",
            "make",
            "Get-Contents"
        ]
        .map(|command| is_prompt_expected(&Shell::PowerShell.parse_script(command), &input)),
        [false, false, true, true]
    );
}
