//! Tests files that are secret because of their content, and searches that print a line of a secret file.

use serde_json::json;

use super::*;

#[track_caller]
fn assert_no_ask(repo: &Repo, commands: &[&str]) {
    for command in commands {
        let result = repo.evaluate_quiet(command);
        assert!(
            matches!(result.get_verdict(), "allow" | "fallthrough"),
            "{command}: {result:?}"
        );
    }
}

fn commit_files(repo: &Repo, files: &[(&str, &str)]) {
    for (name, content) in files {
        repo.write(name, content).run_git(&["add", "-f", name]);
    }
    repo.run_git(&["commit", "-qm", "Add files"]);
}

fn create_repo_with_dotenv() -> Repo {
    let repo = Repo::new();
    repo.write(".gitignore", ".env\n")
        .write(".env", "# Local settings\nPORT=3000\nAPI_TOKEN=canary\n");
    repo.write("src/main.rs", "// Reads API_TOKEN.\n");
    repo
}

#[test]
fn untracked_credential_files_are_not_granted() {
    for (name, content) in [
        ("auth.json", r#"{"github-oauth":{"github.com":"canary"}}"#),
        ("auth.json.bak", "canary"),
        (".mcp.json", r#"{"env":{"API_TOKEN":"canary"}}"#),
        (
            "app-firebase-adminsdk-a1.json",
            r#"{"private_key":"canary"}"#,
        ),
        ("wp-config.php", "define('DB_PASSWORD', 'canary');"),
        ("android/gradle.properties", "RELEASE_STORE_PASSWORD=canary"),
        (
            ".claude/settings.local.json",
            r#"{"env":{"GITHUB_TOKEN":"canary"}}"#,
        ),
    ] {
        let repo = Repo::new();
        repo.write(name, content)
            .assert_quiet_verdict("ask", &[&format!("cat {name}"), "grep -r canary ."]);
        repo.assert_verdict_in_both_profiles(
            "ungranted",
            &[&format!("awk 1 {name}"), "grep -r absent ."],
        );
    }
}

#[test]
fn well_known_names_without_credentials_are_granted() {
    let repo = Repo::new();
    commit_files(
        &repo,
        &[
            (".mcp.json", r#"{"env":{"API_TOKEN":"${API_TOKEN}"}}"#),
            ("design/tokens.json", r#"{"color":"red"}"#),
            ("locales/de/auth.json", r#"{"password":"Passwort"}"#),
        ],
    );
    repo.write("local.properties", "sdk.dir=/opt/android\n");
    repo.assert_quiet_verdict(
        "allow",
        &[
            "cat .mcp.json design/tokens.json local.properties",
            "grep -r password .",
        ],
    );
}

#[test]
fn exemption_glob_applies_to_credential_file() {
    let repo = Repo::new();
    repo.write("auth.json", "canary")
        .write_user_knobs("GUARD_KIT_SECRET_PATHS[] = !auth.json");
    repo.assert_quiet_verdict("allow", &["cat auth.json"]);
}

#[test]
fn committed_files_without_credentials_do_not_ask() {
    let repo = Repo::new();
    let certificate = "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----\n";
    commit_files(
        &repo,
        &[
            (".npmrc", "legacy-peer-deps=true\n"),
            (".env.test", "NODE_ENV=test\nAPI_KEY=\nAPP=shop\n"),
            (".env.ci", "API_KEY=canary\n"),
            ("ca.pem", certificate),
            (
                "bundle.pem",
                &format!("{certificate}-----BEGIN PRIVATE KEY-----\n"),
            ),
            ("master.key", "canary\n"),
        ],
    );
    repo.write(".env.local", "NODE_ENV=test\n");
    assert_no_ask(
        &repo,
        &[
            "cat .npmrc",
            "cat .env.test",
            "head ca.pem",
            "grep KEY .env.test",
            "grep -r shop .",
        ],
    );
    repo.assert_quiet_verdict(
        "ask",
        &[
            "cat .env.ci",
            "cat bundle.pem",
            "cat master.key",
            "cat .env.local",
            "cat .env.ci >> .env.test; cat .env.test",
        ],
    );
    repo.write_user_knobs("GUARD_KIT_SECRET_PATHS[] = .npmrc")
        .assert_quiet_verdict("ask", &["cat .npmrc"]);
    repo.write_permissions(json!({"deny": ["Read(ca.pem)"]}))
        .assert_verdict_in_both_profiles("ungranted", &["head ca.pem"]);
}

#[test]
fn committed_file_asks_after_possible_write() {
    let repo = create_repo_with_dotenv();
    commit_files(
        &repo,
        &[
            (".npmrc", "legacy-peer-deps=true\n"),
            (".env.test", "NODE_ENV=test\n"),
        ],
    );
    repo.assert_quiet_verdict(
        "ask",
        &[
            "npm config set --location project _authToken $NPM_TOKEN; cat .npmrc",
            "sh setup.sh; cat .env.test",
            "git stash pop; cat .env.test",
            "cat .env >> $TARGET; cat .env.test",
        ],
    );
    assert_no_ask(
        &repo,
        &[
            "ls -a 2>/dev/null; git status && cat .npmrc 2>/dev/null",
            "cat .npmrc; npm test",
        ],
    );
}

#[test]
fn search_printing_secret_line_asks() {
    create_repo_with_dotenv().assert_quiet_verdict(
        "ask",
        &[
            "grep -rn TOKEN .",
            "grep -Rni token",
            r"grep -r 'absent\|can[[:alpha:]]\+' . | head -20",
            "grep -rn TOKEN . | grep -v node_modules",
            "grep -r -A1 PORT .",
            "grep -r -2 PORT .",
            "grep -rv PORT .",
            r"grep -rhoP '(?<=TOKEN=)\w+' .",
            "cd src && grep -rw API_TOKEN ..",
            "rg -uu TOKEN",
            "rg -uuS token",
            "find . -type f | xargs grep TOKEN",
            "find . -type f -print0 | xargs -0 grep -n TOKEN",
            "find . -type f -exec grep -H TOKEN {} +",
            r"find . -type f -exec grep TOKEN {} \;",
            "git grep --no-index TOKEN",
            "git grep --untracked --no-exclude-standard TOKEN",
            "grep canary .env",
        ],
    );
}

#[test]
fn search_without_secret_match_does_not_ask() {
    assert_no_ask(
        &create_repo_with_dotenv(),
        &[
            "grep -rn absent .",
            "grep -rn token .",
            "grep -rw TOKEN .",
            "grep -rF 'API.TOKEN' .",
            "grep -r 'absent|TOKEN' .",
            "grep -rn PORT .",
            "grep -rn settings .",
            "grep -rl TOKEN .",
            "grep -rc TOKEN .",
            "grep -rho 'API_[A-Z]*' .",
            "grep -r TOKEN src",
            "grep -r --exclude=.env TOKEN .",
            "grep -r --include='*.rs' TOKEN .",
            "grep -r TOKEN . | wc -l",
            "grep -r TOKEN . | cut -d: -f1",
            r"grep -r TOKEN . | grep -v '\.env'",
            "grep -r TOKEN . > /dev/null",
            "rg TOKEN",
            "rg --hidden TOKEN",
            "git log | rg -uu TOKEN",
            "git grep TOKEN",
            "find . -name '*.rs' | xargs grep TOKEN",
            "find . -type f -exec grep -l TOKEN {} +",
        ],
    );
}

#[test]
fn git_grep_of_committed_secret_asks() {
    let repo = Repo::new();
    commit_files(&repo, &[("config/secrets.yml", "password: canary\n")]);
    repo.assert_quiet_verdict(
        "ask",
        &["git grep -n password", "git -C config grep -i PASSWORD"],
    );
    assert_no_ask(
        &repo,
        &[
            "git grep -l password",
            "git grep absent",
            "git grep password -- '*.rs'",
        ],
    );
    repo.run_git(&["rm", "-q", "config/secrets.yml"])
        .assert_quiet_verdict("ask", &["git grep password HEAD"]);
}

#[test]
fn global_ignore_negation_withholds_ripgrep_grant() {
    let mut repo = Repo::new();
    let config_home = tempfile::tempdir().unwrap();
    repo.set_env("XDG_CONFIG_HOME", config_home.path().to_str().unwrap());
    repo.write(".gitignore", "")
        .write(".env", "TOKEN=canary\n")
        .assert_quiet_verdict("allow", &["rg canary"]);

    let git_directory = config_home.path().join("git");
    std::fs::create_dir(&git_directory).unwrap();
    std::fs::write(git_directory.join("ignore"), "!.env\n").unwrap();
    repo.assert_verdict_in_both_profiles("ungranted", &["rg canary"]);

    let excludes_file = git_directory.join("excludes");
    std::fs::rename(git_directory.join("ignore"), &excludes_file).unwrap();
    let config = format!(
        "[core]\n\texcludesFile = {}\n",
        excludes_file.to_string_lossy().replace('\\', "/")
    );
    std::fs::write(git_directory.join("config"), config).unwrap();
    repo.assert_verdict_in_both_profiles("ungranted", &["rg canary"]);
}

#[test]
fn invalid_secret_glob_is_configuration_error() {
    let repo = Repo::new();
    repo.write("a.k", "canary").write_user_knobs(&format!(
        "GUARD_KIT_SECRET_PATHS[] = a.k{}",
        "{,x}".repeat(11)
    ));
    repo.assert_verdict_in_both_profiles("ungranted", &["cat a.k"]);
    assert!(
        repo.evaluate_quiet("cat a.k")
            .get_notice()
            .unwrap()
            .contains("not a valid glob")
    );
}

#[test]
fn only_credential_variables_ask() {
    let repo = Repo::new();
    assert_no_ask(
        &repo,
        &[
            "echo $ISSUE_KEY $CACHE_KEY ${SORT_KEY} $MAX_TOKENS",
            "printenv CACHE_KEY",
        ],
    );
    repo.assert_quiet_verdict(
        "ask",
        &["echo $STRIPE_KEY", "echo $API_KEY", "printenv STRIPE_KEY"],
    );
}

#[test]
fn credential_in_earlier_revision_withholds_grant() {
    let repo = Repo::new();
    commit_files(
        &repo,
        &[
            (".mcp.json", r#"{"env":{"API_TOKEN":"canary"}}"#),
            ("settings.json", "{}"),
        ],
    );
    commit_files(&repo, &[(".mcp.json", "{}")]);
    repo.assert_verdict_in_both_profiles(
        "ungranted",
        &["git show HEAD~1:.mcp.json | sort", "git log -p | sort"],
    );
    repo.assert_quiet_verdict(
        "allow",
        &["git show HEAD:settings.json | awk 1", "awk 1 .mcp.json"],
    );
}
