use std::time::{Duration, Instant};

use super::*;

#[test]
fn common_credentials_are_redacted_idempotently() {
    let lines = include_str!("credentials.txt")
        .lines()
        .filter(|line| !line.starts_with('#'));
    let mut failures = Vec::new();
    for line in lines {
        assert!(line.contains("CANARY"), "{line}");
        let command = line.replace('⏎', "\n");
        // A credential must be found despite an apostrophe in a comment or an unterminated string.
        for text in [
            command.clone(),
            format!("cd a; {command}\nrm b"),
            format!("# it's a\n{command}\nls \"b"),
        ] {
            let redacted = redact_text(&text);
            if redacted.contains("CANARY") || redact_text(&redacted) != redacted {
                failures.push(redacted.into_owned());
            }
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn redaction_replaces_only_secret_value() {
    let token = format!("ghp_{}", "a1".repeat(18));
    for (before, value, after) in [
        ("gh auth ", token.as_str(), " é"),
        ("GH_TOKEN=", &token, " gh pr list"),
        ("PGPASSWORD='", "hunter2", "' psql"),
        ("curl -H \"Authorization: Bearer ", "abc123def", "\""),
        ("curl -H 'X-Api-Key: ", "abc123", "'"),
        ("curl -s -u me:", "hunter2", " x"),
        ("psql postgres://me:", "hunter2", "@db/x"),
        ("tool --auth-token ", "abc123", ""),
        ("DB_PASSWORD=\"", "two wörds; \\\" more", "\" make"),
        ("export STRIPE_KEY='", "$ecret", "'"),
        ("$env:API_TOKEN = '", "abc123", "'"),
        ("SECRET_KEY_BASE=", "abc123", " rails s"),
        ("npm config set //host/:_authToken ", "abc123", ""),
        ("tool --password=", "hunter2", "; ls"),
        ("curl -d '{\"password\": \"", "hunter2", "\"}' x"),
        ("curl -d \"{\\\"password\\\":\\\"", "hunter2", "\\\"}\" x"),
        ("curl 'https://h/a?access_token=", "abc123", "&b=1'"),
        ("curl -H 'Cookie: ", "a=b; c=d", "' x"),
        ("curl -H 'Authorization: ", "abc123", "' x"),
        ("curl --user 'me:", "two words", "' x"),
        ("git clone https://me:", "p@ss", "@host/a@b"),
        ("git clone https://", "abcdefgh12345678", "@host/a"),
        ("mysql -u root -p", "hunter2", " db"),
        ("sshpass -p '", "hunter2", "' ssh -p 22 host"),
        ("docker login -u me -p ", "hunter2", ""),
        ("redis-cli -a ", "hunter2", " ping"),
        ("gh secret set A --body ", "hunter2", ""),
        ("aws configure set aws_secret_access_key ", "a/b+c", ""),
        ("psql -c \"alter user a password '", "hunter2", "'\""),
        ("cat > .env <<'EOF'\n", "A=b\nC=d", "\nEOF\nls"),
        (
            "cat <<-END | sudo tee -a app/.env.local\n",
            "\tA=b",
            "\n\tEND",
        ),
        ("cat <<EOF >\"$HOME/.netrc\"\n", "cut short", ""),
        ("echo ", "'A=b;\nC=d'", " >> .env"),
        ("ssh host 'printf ", "%s abc", ">.pgpass'"),
        ("tee .env <<< ", "A=b", ""),
        ("echo ", "hunter2", " | docker login --password-stdin"),
        ("Set-Content .env '", "A=b", "'"),
        ("fly secrets set DB_URL=", "abc", " --app web"),
        ("vault kv put secret/db url=", "abc", ""),
        ("psql postgres://me:", "a/b#c", "@db/x"),
        ("curl 'https://h/a?key=", "abc", "&page=2'"),
        ("run 'Server=h;Pwd=", "a b", ";Encrypt=true'"),
        ("bash -c 'vault login ", "abc", " && ls'"),
        ("tool ", &"0f".repeat(16), ""),
    ] {
        assert_eq!(
            redact_text(&format!("{before}{value}{after}")),
            format!("{before}{PLACEHOLDER}{after}")
        );
    }
}

#[test]
fn configured_secret_paths_are_applied() {
    assert_eq!(
        redact_command("echo a > my.vault", &["*.vault".into()]),
        "echo [masked] > my.vault"
    );
}

#[test]
fn repeated_command_is_redacted_under_current_secret_paths() {
    let command = "echo hunter2 > notes.private";
    assert_eq!(redact_command(command, &[]), command);
    assert!(!redact_command(command, &["*.private".into()]).contains("hunter2"));
}

#[test]
fn message_omits_command_secret() {
    assert_eq!(
        redact_message("bad value hunter2 in `hunt…`", "vault login hunter2", &[]),
        "bad value [masked] in `…`"
    );
    assert_eq!(redact_message("use `rg`", "grep a b", &[]), "use `rg`");
}

#[test]
fn harmless_commands_are_unchanged() {
    let commit_id = "0f".repeat(20);
    let commands = [
        &format!("git show {commit_id}"),
        &format!("gh api repos/a/b/commits/{commit_id}"),
        &format!("docker pull a@sha256:{}", "0f".repeat(32)),
        "go test -run TestResolvesEveryConfiguredProviderInOrder2",
        "TOKEN=$TOKEN make",
        "TOKEN_FILE=a make",
        "PWD=/tmp GIT_ASKPASS=true make",
        "echo \"pwd: /tmp\"",
        "Bash(gh auth token:*)",
        "Bash(vault login *)",
        "Bash(curl -u:*)",
        "cat src/token.rs",
        "task-runner-with-long-name",
        "mkdir -p a && docker run -p 80:80 -u 1:1 x",
        "docker run --name mongo -p 27017:27017 mongo",
        "mkdir mongo -p a",
        "mysql -p db; cp -pr a b",
        "mysql -P 3306 -h db",
        "ssh -p 22 host",
        "sshpass -e ssh -p 22 host",
        "psql -p 5432 --no-password db",
        "git clone ssh://git@host:22/a",
        "git commit -m 'Fix vault login for new users'",
        "grep -r 'cargo login' docs",
        "cargo test -p web login -- token::parse",
        "sort --key=2,3 a",
        "curl http://localhost:5173/@vite/client",
        "curl https://host.invalid/@scope/name?page=2",
        "curl -u \"$USER:$PASSWORD\" x",
        "openssl req -new -key a.pem -keyout b.pem",
        "pulumi config set aws:region us-east-1",
        "poetry config virtualenvs.create false",
        "fly secrets list --app web",
        "vault login -method=oidc",
        "vault login \"$VAULT_TOKEN\"",
        "vault kv get secret/db",
        "echo \"$TOKEN\" | docker login --password-stdin",
        "echo start && vercel env add A production",
        "echo a | sudo tee b",
        "echo a | sudo sort -S 1G",
        "aws secretsmanager create-secret --name db --secret-string file://a.json",
        "echo A=b > .env.example",
        "sed -n 1,5p .env",
        "cat > notes.md <<EOF\nsee .env\nEOF",
        "python3 -c \"open('a.txt','w').write('b')\"",
        "node -e \"process.stdout.write(process.env.HOME)\"",
    ];
    let changed = Vec::from_iter(
        commands
            .iter()
            .filter(|text| contains_secret(text))
            .map(|text| redact_text(text)),
    );
    assert!(changed.is_empty(), "{changed:#?}");
}

/// A quadratic scan of these inputs takes minutes.
#[test]
fn repetitive_input_is_scanned_within_timeout() {
    for unit in [
        "mysql ",
        "vault login ",
        "$(",
        "\\\" ",
        "<<a ",
        "a://b:",
        "<token>",
        "token=(",
        "echo 'a' ",
        "\\",
        "@'\n",
    ] {
        let text = format!("curl {}", unit.repeat(100_000 / unit.len()));
        let start_time = Instant::now();
        redact_text(&text);
        assert!(start_time.elapsed() < Duration::from_secs(20), "{unit}");
    }
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 3000, failure_persistence: None, ..Default::default() })]

    #[test]
    fn ranges_are_on_character_boundaries(
        text in r#"(token|cookie|curl -u|mysql -p|vault login |sudo -|echo|> \.env|'\.env'|write\(|<<|://|@tcp\(|bearer|# |[ =:@'"`$()<>|;&/\\\né😀a-]){0,14}"#
    ) {
        assert_eq!(contains_secret(&text), redact_text(&text).contains(PLACEHOLDER));
    }
}
