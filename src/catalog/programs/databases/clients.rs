//! Database clients, and the utilities that drop or replace a database.

use crate::catalog::programs::hazards::{
    build_conditional_hazard, build_hazard, build_rule_entry, has_operand, iter_operands,
};
use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::spec::program::ProgramSpec;
use crate::catalog::{
    ArgOrigin, CommandEffects, Effect, Hazard, Loss, QueryLanguage, UnverifiedReason,
};
use crate::word_set::WordSet;

pub const DATABASE_DROP: Loss = Hazard::Databases.to_loss("drops a database");
const DATA_REPLACEMENT: Loss =
    Hazard::Databases.to_loss("drops what a database holds before it loads other data");
pub const BULK_DATA_DELETION: Loss = Hazard::Databases.to_loss("deletes stored data in bulk");

pub const PROGRAMS: WordSet = WordSet::new(
    "psql pgcli mysql mariadb mycli sqlite3 sqlite \
    duckdb litecli clickhouse clickhouse-client cqlsh sqlcmd cockroach usql snow snowsql trino sqlplus mongosh \
    mongo redis-cli valkey-cli keydb-cli dropdb pg_dropcluster pg_resetwal mysqladmin mariadb-admin \
    pg_restore mongorestore mongoimport etcdctl influx kafka-topics kafka-topics.sh rabbitmqctl turso \
    wrangler wrangler2 typeorm bq prisma cypher-shell heroku supabase convex rails artisan manage.py",
);

pub fn build_entries() -> Vec<ProgramSpec> {
    vec![
        build_rule_entry("heroku", read_postgres_client)
            .subcommand("pg:psql|psql")
            .with_valued_options("-c -f -a --command --file")
            .destructive_examples("-a a -c 'drop table a'", "-a a"),
        build_rule_entry("psql pgcli usql", read_postgres_client)
            .with_valued_options("-c -d -f -h -p -U -v -o -F -P -L -R -T --command --file")
            .destructive_examples(
                "-c 'DROP TABLE a' ;; -Atc 'select 1; truncate a' ;; app -c 'delete from a' ;; -c 'delete \
                 from a where 1=1' ;; -c 'alter table a drop column b' ;; -c 'update a set b = 1' ;; -c \
                 'begin; drop schema a cascade; commit' ;; -c '/* a */ drop database b' ;; -c 'with a as \
                 (select 1) delete from b' ;; -c 'do $$ begin drop table a; end $$'",
                "-c 'select * from drops' ;; -c 'delete from a where b = 1' ;; -c 'drop index a' ;; -c \
                 'select 1 -- ; drop table a' ;; -c 'begin; delete from a; rollback' ;; -c 'explain delete \
                 from a' ;; -c 'create temp table a (b int); drop table a' ;; -c 'alter table a alter b \
                 drop not null' ;; -c 'select \"; drop table a\"' ;; -c 'create function f() as $$ select \
                 1; delete from a; $$'",
            ),
        build_rule_entry("mysql mariadb mycli", |parsed, effects| {
            record_option_statements(parsed, "-e --execute", QueryLanguage::MySql, effects)
        })
        .with_valued_options("-e -u -h -P -D -S --execute")
        .with_optional_value_options("-p")
        .destructive_examples(
            "-uroot -psecret -e 'drop database a'",
            r#"-e 'select "\"; drop table a"' ;; -e 'delete from a limit 1'"#,
        ),
        build_rule_entry("litecli", read_embedded_client)
            .with_valued_options("-D -e -R -l --database --execute --prompt --logfile --liteclirc")
            .destructive_examples("a.db -e 'drop table b' ;; -D a.db --execute 'drop table b'", "a.db -e .tables"),
        build_rule_entry("sqlite3 sqlite duckdb", read_embedded_client)
            .with_single_dash_long_options()
            .with_flags("-readonly --readonly")
            .with_valued_options("-c -s -e -cmd -init -separator -newline -nullvalue -maxsize -mmap -nonce -vfs")
            .destructive_examples(
                "a.db 'drop table b' ;; -cmd 'delete from b' a.db",
                "a.db .tables ;; :memory: 'drop table b' ;; /tmp/a.db 'drop table b'",
            ),
        build_rule_entry("clickhouse clickhouse-client snow snowsql", |parsed, effects| {
            record_option_statements(parsed, "-q --query", QueryLanguage::MySql, effects)
        })
        .with_valued_options("-q --query")
        .destructive_examples("-q 'truncate table a'", "--query 'show tables'"),
        build_rule_entry("cqlsh cockroach trino sqlplus", |parsed, effects| {
            record_option_statements(parsed, "-e --execute", QueryLanguage::Sql, effects)
        })
        .with_valued_options("-e --execute")
        .destructive_examples("-e 'drop keyspace a'", "-e 'select 1'"),
        build_rule_entry("sqlcmd", |parsed, effects| {
            record_script_reads(parsed.iter_values("-i"), effects);
            record_option_statements(parsed, "-Q -q --query", QueryLanguage::Sql, effects)
        })
        .with_valued_options("-i -Q -q -S -U -P -d --query")
        .destructive_examples("-S h -Q 'DROP DATABASE a'", "-Q 'delete top (1) from a'"),
        build_rule_entry("mongosh mongo", |parsed, effects| {
            record_script_reads(
                parsed.iter_values("-f --file").chain(iter_operands(parsed).filter(|word| word.ends_with(".js"))),
                effects,
            );
            record_option_statements(parsed, "--eval", QueryLanguage::Mongo, effects)
        })
        .with_valued_options("-f --file --eval")
        .destructive_examples(
            "--eval db.dropDatabase() ;; app --eval 'db.a.deleteMany({ })' ;; --eval db.a.drop()",
            "--eval 'db.a.deleteMany({b: 1})' ;; --eval 'db.a.dropIndex(1)' ;; --eval \
                 'print(\".drop()\")'",
        ),
        build_rule_entry("redis-cli valkey-cli keydb-cli", read_redis_client)
            .with_valued_options(
                "-h -p -a -n -u -s -r -i -d -D -t -X --user --pass --name --cacert --cacertdir --cert --key --sni \
                 --tls-ciphers --tls-ciphersuites --tls-groups --tls-expected-peer-name --pattern --quoted-pattern \
                 --count --show-pushes --pipe-timeout --eval --cluster --cluster-timeout",
            )
            .destructive_examples(
                "FLUSHALL ;; DEL NAMES ;; unlink NAMES ;; -h h -n 2 flushdb async ;; --cacertdir d flushall ;; \
                 --cluster call h:1 flushall ;; --cluster call h:1 --cluster-only-masters FLUSHDB ;; sflush 0 99 ;; \
                 eval 'redis.call(\"flushall\")' 0 ;; eval 'redis.call(\"del\", unpack(redis.call(\"keys\", ARGV[1])))' 0 a",
                "get flushall ;; del a ;; unlink a ;; ping ;; --cluster call h:1 dbsize ;; --cluster check h:1 ;; \
                 eval 'return redis.call(\"del\", KEYS[1])' 1 a",
            )
            .checked_against("redis 8.12"),
        build_rule_entry("wrangler wrangler2", |parsed, effects| {
            record_script_reads(parsed.iter_values("--file"), effects);
            record_option_statements(parsed, "--command", QueryLanguage::Sql, effects)
        })
        .subcommand("d1 execute")
        .with_valued_options("--command --file")
        .destructive_examples("a --remote --command 'drop table b'", "a --command 'select 1'").checked_against("wrangler 4.178.0"),
        build_rule_entry("typeorm", |parsed, effects| record_statements(iter_operands(parsed), QueryLanguage::Sql, effects))
            .subcommand("query")
            .with_valued_options("-d --dataSource")
            .destructive_examples("-d a.ts 'drop table b'", "'select 1'")
            .checked_against("typeorm 1.1.4"),
        build_rule_entry("cypher-shell", |parsed, effects| record_statements(iter_operands(parsed), QueryLanguage::Cypher, effects))
            .with_valued_options("-u -p -a -d")
            .destructive_examples("'match (n) detach delete n'", "'match (n) return n' ;; 'match (n {id: 1}) delete n'"),
        // Framework consoles.
        build_rule_entry("rails artisan manage.py", |parsed, effects| {
            record_statements(parsed.iter_values("-c --command --execute").chain(iter_operands(parsed)), QueryLanguage::Snippet, effects)
        })
        .subcommand("runner|tinker|shell|shell_plus")
        .with_valued_options("-c -e --command --execute --env")
        .destructive_examples(
            "User.delete_all ;; --execute 'User::truncate()' ;; -c 'User.objects.all().delete()'",
            "User.count ;; 'User.where(id: 1).delete_all'",
        ),
        build_conditional_hazard("convex", "import", DATA_REPLACEMENT, |parsed| parsed.has("--replace --replace-all"))
            .with_flags("--replace --replace-all")
            .destructive_examples("--replace-all a.zip", "--append a.zip").checked_against("convex 1.51.2"),
        build_rule_entry("turso bq supabase", |parsed, effects| record_statements(iter_operands(parsed), QueryLanguage::Sql, effects))
            .subcommand("db shell|query|db query")
            .destructive_examples("'drop table b'", "'select 1'"),
        build_rule_entry("prisma", |parsed, effects| {
            record_script_reads(parsed.iter_values("--file"), effects);
            record_statements([].into_iter(), QueryLanguage::Sql, effects)
        })
        .subcommand("db execute")
        .with_valued_options("--file"),
        build_conditional_hazard("dropdb pg_dropcluster pg_resetwal", "", DATABASE_DROP, |parsed| {
            !parsed.operands.is_empty() && !parsed.has("-n")
        })
        .with_flags("-n")
        .destructive_examples("app ;; -h h --if-exists app", "--version"),
        build_conditional_hazard("mysqladmin mariadb-admin", "", DATABASE_DROP, |parsed| has_operand(parsed, "drop"))
            .destructive_examples("-f drop a", "status"),
        build_conditional_hazard("pg_restore", "", DATA_REPLACEMENT, |parsed| parsed.has("-c --clean") && parsed.has("-d --dbname"))
            .with_flags("-c --clean")
            .with_valued_options("-d -h -p -U -f -F -I -j -L -n -N -P -S -t -T --dbname")
            .destructive_examples("-c -d a f", "-d a f ;; --clean -f out f ;; -d a -npublic f")
            .checked_against("postgresql 15.18"),
        build_conditional_hazard("mongorestore mongoimport", "", DATA_REPLACEMENT, |parsed| parsed.has("--drop") && !parsed.has("--dryRun"))
            .with_flags("--drop --dryRun")
            .destructive_examples("--drop d", "d ;; --drop --dryRun d"),
        build_conditional_hazard("etcdctl", "del", BULK_DATA_DELETION, |parsed| parsed.has("--prefix --from-key"))
            .with_flags("--prefix --from-key")
            .destructive_examples("--prefix /", "a"),
        build_conditional_hazard("kafka-topics kafka-topics.sh", "", BULK_DATA_DELETION, |parsed| parsed.has("--delete"))
            .with_flags("--delete")
            .destructive_examples("--delete --topic a", "--list"),
        build_hazard("influx", "delete|bucket delete", BULK_DATA_DELETION),
        build_hazard("rabbitmqctl", "reset|force_reset|purge_queue|delete_queue|delete_vhost", BULK_DATA_DELETION),
        build_hazard("bq", "rm|truncate", BULK_DATA_DELETION),
    ]
}

/// Records the statements in the values of `options`. The client may also read statements from
/// stdin.
fn record_option_statements(
    parsed: &ParsedArgs,
    options: &str,
    language: QueryLanguage,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    record_statements(parsed.iter_values(options), language, effects)
}

fn read_postgres_client(
    parsed: &ParsedArgs,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    record_script_reads(parsed.iter_values("-f --file"), effects);
    record_option_statements(parsed, "-c --command", QueryLanguage::Sql, effects)
}

/// Records a read of each SQL script in `files`, so that the policy inspects its statements.
fn record_script_reads<'f>(files: impl Iterator<Item = &'f str>, effects: &mut CommandEffects) {
    effects.side_effects.extend(
        files
            .filter(|file| *file != "-")
            .map(|file| Effect::Read(file.into())),
    );
}

fn record_statements<'t>(
    texts: impl Iterator<Item = &'t str>,
    language: QueryLanguage,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    // Join the texts, because one transaction may span several of them.
    let text = Vec::from_iter(texts).join("\n;");
    for text_line in text.lines() {
        if let Some((command, file)) = text_line.trim_matches([' ', ';']).split_once(' ')
            && WordSet::new(r"\i \. .read source SOURCE").contains(command)
        {
            effects.side_effects.push(Effect::Read(file.trim().into()));
        }
    }
    effects
        .side_effects
        .extend(language.find_loss(&text).map(Effect::Destroy));
    effects
        .side_effects
        .push(Effect::ExecuteStatements(language));
    Ok(())
}

fn read_redis_client(
    parsed: &ParsedArgs,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    // `--cluster call HOST:PORT COMMAND` runs the command on every node.
    let command_index = usize::from(
        parsed
            .iter_values("--cluster")
            .any(|action| action == "call"),
    );
    let command = parsed.operands.get(command_index..).unwrap_or_default();
    if let [verb, argument, ..] = command {
        let deletes_in_bulk = match verb.text.to_ascii_lowercase().as_str() {
            "del" | "unlink" => argument.origin == ArgOrigin::Supplied,
            "eval" => is_bulk_deletion_script(&argument.text),
            "sflush" => true,
            _ => false,
        };
        if deletes_in_bulk {
            effects
                .side_effects
                .push(Effect::Destroy(BULK_DATA_DELETION));
        }
    }
    record_statements(
        iter_operands(parsed).skip(command_index).take(1),
        QueryLanguage::Redis,
        effects,
    )
}

/// Returns true if a Lua `script` flushes a database, or deletes the keys that match a pattern.
fn is_bulk_deletion_script(script: &str) -> bool {
    let script = script.to_ascii_lowercase();
    has_string_literal(&script, "flushall flushdb")
        || (has_string_literal(&script, "keys scan") && has_string_literal(&script, "del unlink"))
}

/// Returns true if `script` contains one of `commands` as a quoted string.
fn has_string_literal(script: &str, commands: &str) -> bool {
    script
        .split(['\'', '"'])
        .any(|literal| WordSet::new(commands).contains(literal))
}

/// Records the statements of a SQLite or DuckDB client. The first operand is the database file. An
/// in-memory database and a file directly in `/tmp` are treated as disposable.
fn read_embedded_client(
    parsed: &ParsedArgs,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    let is_persistent = parsed
        .iter_values("-D --database")
        .chain(iter_operands(parsed))
        .next()
        .is_some_and(|file| {
            file != ":memory:"
                && file
                    .rsplit_once('/')
                    .is_none_or(|(directory, _)| directory != "/tmp")
        });
    if !is_persistent || parsed.has("-readonly --readonly") {
        return Ok(());
    }
    record_script_reads(parsed.iter_values("-init"), effects);
    record_statements(
        parsed
            .iter_values("-c -s -e -cmd --execute")
            .chain(iter_operands(parsed).skip(1)),
        QueryLanguage::Sql,
        effects,
    )
}
