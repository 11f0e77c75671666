//! Tests that a granted command prints no secret file, including one that is not an operand.

mod credential_files;

use serde_json::json;

use super::*;

fn create_repo_with_secrets() -> Repo {
    let repo = Repo::new();
    repo.write(".env", "TOKEN=canary\n")
        .write("config/secrets.yml", "TOKEN\n")
        .write("config/app.toml", "");
    repo.write(".gitignore", ".tmp/\n.env\nsecrets.yml\n");
    repo
}

#[test]
fn git_diff_of_untracked_paths_checks_filesystem() {
    let repo = create_repo_with_secrets();
    repo.assert_verdict_in_both_profiles(
        "ungranted",
        &["git diff src ../repo/config", "git diff @ROOT@ @ROOT@/src"],
    );
    std::fs::remove_dir_all(repo.resolve_path(".git")).unwrap();
    repo.assert_verdict_in_both_profiles("ungranted", &["git diff config src"]);
}

#[test]
fn grep_is_checked_against_filtered_files() {
    let repo = create_repo_with_secrets();
    repo.assert_verdict_in_both_profiles(
        "ungranted",
        &[
            "grep -r TOKEN .",
            "egrep -rn TOKEN",
            "grep -d recurse TOKEN config",
            "grep -r TOKEN . > .tmp/found",
            "cd config && grep -r TOKEN --include='*.yml'",
            "grep -r TOKEN --include='*.{yml,rs}' .",
            "grep -r TOKEN --exclude=.env .",
            "grep -r TOKEN --exclude='*.md' --include='*.rs' .",
            "grep -r TOKEN --exclude='*.yml' --include='s*' config",
        ],
    );
    repo.assert_quiet_verdict(
        "allow",
        &[
            "grep -r TOKEN src",
            "grep -r TOKEN --include='*.rs' --include='*.{ts,tsx}' .",
            "grep -r TOKEN --exclude='.env*' --exclude-dir=config/ .",
            "grep -rl TOKEN .",
            "grep -rc TOKEN .",
            "grep -rq TOKEN .",
            "git log | grep -5 TOKEN",
        ],
    );
    assert!(
        repo.run_gate(&["--explain", "--profile", "quiet", "grep -r TOKEN config"])
            .stdout
            .contains("config/secrets.yml")
    );
}

#[test]
fn counted_or_discarded_output_is_granted() {
    let repo = create_repo_with_secrets();
    let discarding_suffixes = [
        "| wc -l",
        "2>/dev/null | grep -v a | sort -u | wc -l",
        "| sha256sum",
        "> /dev/null",
    ];
    let printing_suffixes = [
        "| head",
        ">&2 | wc -l",
        "> .tmp/a | wc",
        "| tee .tmp/a | wc",
        "| sort -c | wc",
        "| wc <(cat >&2)",
    ];
    for suffix in discarding_suffixes {
        repo.assert_quiet_verdict("allow", &[&format!("grep -r TOKEN . {suffix}")]);
    }
    for suffix in printing_suffixes {
        repo.assert_verdict_in_both_profiles("ungranted", &[&format!("grep -r TOKEN . {suffix}")]);
    }
}

#[test]
fn ripgrep_check_applies_globs_types_and_ignore_files() {
    let mut repo = create_repo_with_secrets();
    let safe_searches = [
        "rg TOKEN",
        "rg --hidden TOKEN",
        "rg -uu -trust TOKEN",
        "rg -u -g '!config' a",
        "rg -uul TOKEN",
        "rg -tsh a",
    ];
    repo.assert_quiet_verdict("allow", &safe_searches);
    repo.assert_quiet_verdict(
        "allow",
        &[
            "ls | rg -uu a",
            "rg -u -g '!config/**' a",
            "rg -u --max-depth 1 a",
            "rg -u -Tyaml a",
        ],
    );
    let leaking_searches = [
        "rg -uu a",
        "rg -u a",
        "rg -g '*.yml' a",
        "rg -g '*' a",
        "rg -u -tyaml a",
        "ls | xargs -I{} rg -uu a",
    ];
    repo.assert_verdict_in_both_profiles("ungranted", &leaking_searches);

    repo.write("../home/rg", "--no-ignore\n")
        .write(".ignore", "!.env\n");
    repo.assert_verdict_in_both_profiles("ungranted", &["rg TOKEN"]);
    repo.remove_file(".ignore")
        .write("config/.gitignore", "!*.yml\n")
        .assert_verdict_in_both_profiles("ungranted", &["rg TOKEN"]);
    repo.remove_file("config/.gitignore")
        .write("config/.git/HEAD", "")
        .assert_verdict_in_both_profiles("ungranted", &["rg TOKEN"]);
    std::fs::remove_dir_all(repo.resolve_path("config/.git")).unwrap();
    let configuration = repo.expand_root("@ROOT@/../home/rg");
    repo.set_env("RIPGREP_CONFIG_PATH", &configuration)
        .assert_verdict_in_both_profiles("ungranted", &["rg TOKEN"]);
    repo.assert_quiet_verdict("allow", &["rg --no-config TOKEN"]);
}

#[test]
fn file_listing_passed_to_printer_is_checked() {
    let repo = create_repo_with_secrets();
    repo.assert_verdict_in_both_profiles(
        "ungranted",
        &[
            "find . -type f | xargs cat",
            "find config -type f -exec cat {} +",
            "find . -type f -print0 | sort -z | xargs -0 head",
            "find . -name src -prune -o -type f -print | xargs cat",
            "find . -depth -name config -prune -o -name '*.yml' -print | xargs cat",
            "find . -mindepth 2 -name config -prune -o -name '*.yml' -print | xargs cat",
            "find . -path './c*l' | xargs cat",
            "find . -name '*.rs' -o -size +0 | xargs cat",
            "find . -name config -exec grep -r TOKEN src {} +",
            "rg --files -uu | xargs cat",
            "fd -HI -tf | xargs cat",
            "grep -rl TOKEN . | xargs grep TOKEN",
            "cd config && ls | xargs cat",
            "git ls-files -o | xargs cat",
            "diff -rN --no-dereference src config",
        ],
    );
    repo.assert_quiet_verdict(
        "allow",
        &[
            "find . -type f | xargs wc -l",
            "find . -type f -exec sha256sum {} +",
            "find . -type f | xargs grep -l TOKEN",
            "find . -type f | xargs cat | wc -c",
            "find . -name '*.rs' -o -name '*.md' | xargs cat",
            "find . -name config -prune -o -type f ! -name '.e*' -print | xargs cat",
            "find . -maxdepth 1 -name '*.yml' | xargs cat",
            "find . -not -path './config/*' -iname '*.YML' | xargs cat",
            "rg --files | xargs cat",
            "fd -tf | xargs cat",
            "fd -u -e rs | xargs cat",
            "git ls-files | xargs cat",
            "cd config && ls | xargs wc -l",
            "diff -rq --no-dereference src config",
            "diff -rN --no-dereference -x '*.yml' src config",
        ],
    );
}

#[test]
fn read_rule_marks_file_as_secret() {
    let repo = Repo::new();
    repo.write("src/main.go", "");
    let searches = [
        "grep -r a src",
        "rg a",
        "git grep main",
        "git show",
        "git ls-files | xargs cat",
        "gofmt .",
    ];
    repo.assert_quiet_verdict("allow", &searches);
    for list in ["deny", "ask"] {
        repo.write_permissions(json!({ list: ["Read(./src/main.*)"] }))
            .assert_verdict_in_both_profiles("ungranted", &searches);
    }
}

#[test]
fn directory_walk_over_budget_is_not_granted() {
    let repo = Repo::new();
    for index in 0..700 {
        repo.write(&format!(".tmp/many/{index}"), "");
    }
    let roots = ".tmp/many ".repeat(30);
    repo.assert_quiet_verdict(
        "allow",
        &["grep -r a .tmp/many", &format!("grep -rl a {roots}")],
    );
    repo.assert_quiet_verdict("ungranted", &[&format!("grep -r a {roots}")]);
}

#[test]
fn git_output_is_checked_against_tracked_files() {
    let repo = Repo::new();
    repo.write("tls/site.pem", "canary\n")
        .run_git(&["add", "-A"])
        .run_git(&["commit", "-qm", "key"]);
    repo.run_git(&["tag", "-am", "note", "v1"])
        .write("tracked.md", "b\n")
        .run_git(&["commit", "-qam", "text"]);
    repo.write("tls/site.pem", "stashed\n")
        .run_git(&["stash", "-q"])
        .write("tls/site.pem", "canary 2\n");
    let blob = repo
        .build_command("git")
        .args(["rev-parse", "HEAD:tls/site.pem"])
        .output()
        .unwrap()
        .stdout;
    let blob = String::from_utf8(blob).unwrap().trim().to_owned();
    repo.assert_verdict_in_both_profiles(
        "ungranted",
        &[
            "git diff",
            "git diff --stat -p --color=always",
            "git diff --check",
            "git -C tls diff --relative",
            "git show HEAD~",
            "git show v1",
            "git log -p --oneline --graph",
            "git log -2 -p --format=%s",
            "git log -p -- '*.pem'",
            "git diff-tree -p HEAD~",
            "git stash show -p",
            "git stash list -p",
            "git status -vv",
            "git grep canary",
            "git grep -h canary HEAD",
            "git diff --no-index src tls",
            &format!("git show {blob}"),
            &format!("git show {blob} HEAD"),
            &format!("git diff {blob} HEAD:tracked.md"),
            &format!("git cat-file -p {blob}"),
        ],
    );
    repo.assert_quiet_verdict(
        "allow",
        &[
            "git diff --stat",
            "git diff --cached",
            "git diff -- src",
            "git diff -- . ':!tls'",
            "git diff | wc -l",
            "git show",
            "git show --name-only HEAD~",
            "git show HEAD:.gitignore",
            "git log -1 -p",
            "git log --stat",
            "git stash show",
            "git status -v",
            "git grep main",
            "git grep -l canary",
        ],
    );
}

#[test]
fn diff_check_includes_files_staged_by_same_call() {
    let repo = Repo::new();
    let staged = [
        "git add -A && git diff --cached",
        "git add -A && git ls-files | xargs cat",
    ];
    repo.write_allow_entries(&["git add *"])
        .assert_quiet_verdict("allow", &staged);
    repo.write(".env", "canary\n")
        .assert_quiet_verdict("allow", &staged);
    repo.assert_verdict_in_both_profiles("ungranted", &["git add -f . && git diff --cached"]);
    repo.write("site.pem", "canary\n")
        .assert_verdict_in_both_profiles("ungranted", &staged);
}

#[test]
fn git_config_is_secret_only_with_credential() {
    let repo = Repo::new();
    repo.run_git(&["remote", "add", "origin", "ssh://git@example.invalid/r.git"]);
    let printers = [
        "git remote -v",
        "git remote get-url origin",
        "git config --get remote.origin.url",
        "head .git/config",
        "grep -r url .",
    ];
    repo.assert_quiet_verdict("allow", &printers);
    for credential in [
        "u:canary@example.invalid/r",
        "0123456789abcdef0123@example.invalid",
        "example.invalid?token=a",
    ] {
        repo.run_git(&[
            "remote",
            "set-url",
            "origin",
            &format!("https://{credential}"),
        ]);
        repo.assert_verdict_in_both_profiles("ungranted", &printers);
    }
    repo.assert_quiet_verdict(
        "allow",
        &["git remote", "git config core.bare", "git status"],
    );
}

#[test]
fn gh_api_secret_endpoint_is_not_granted() {
    let repo = Repo::new();
    for path in [
        "secret-scanning/alerts",
        "hooks",
        "contents/.env?ref=a",
        "contents/a%2F.env",
        "contents/%2Eenv",
    ] {
        repo.assert_quiet_verdict("ungranted", &[&format!("gh api 'repos/o/r/{path}'")]);
    }
    repo.assert_quiet_verdict("ungranted", &["gh api '/orgs/o/secret-scanning/alerts'"]);
    for path in [
        "repos/o/hooks/pulls",
        "repos/o/r/contents/src/hooks",
        "repos/o/r/contents/.env.example",
    ] {
        repo.assert_quiet_verdict("allow", &[&format!("gh api '{path}'")]);
    }
}

#[test]
fn secret_glob_with_leading_slash_matches_at_root() {
    let repo = Repo::new();
    repo.write_knobs("GUARD_KIT_SECRET_PATHS[] = /tracked.md")
        .assert_verdict_in_both_profiles("ungranted", &["head tracked.md"]);
    repo.assert_verdict_in_both_profiles("allow", &["head src/tracked.md"]);
}

#[test]
fn secret_file_name_variants_are_secret() {
    let repo = Repo::new();
    for file in [
        "a.tfvars",
        "terraform.tfstate.backup",
        ".envrc.local",
        ".env-prod",
        "a/secrets.toml",
        ".dev.vars.a",
        "a.tfvars.bak",
        "key.pem~",
        ".envrc-local",
        "secrets.prod.yaml",
    ] {
        repo.assert_verdict_in_both_profiles("ungranted", &[&format!("head {file}")]);
    }
    repo.assert_quiet_verdict(
        "allow",
        &[
            "head .env-example",
            "head a.tfvars.example",
            "head src/secrets.rs",
        ],
    );
}

#[test]
fn search_over_log_is_granted_unless_log_has_plaintext_secret() {
    let repo = Repo::new();
    repo.assert_quiet_verdict("fallthrough", &["PGPASSWORD=canary psql"]);
    repo.assert_quiet_verdict("allow", &["grep -r psql .; echo $?"]);
    repo.write(super::LOG, "PGPASSWORD=canary psql\n");
    repo.assert_quiet_verdict("fallthrough", &["grep -r psql .; echo $?"]);
}
