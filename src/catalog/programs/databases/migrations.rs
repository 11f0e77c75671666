//! Migration tools and frameworks. Reverting all migrations is reported as a reset; reverting one
//! is not.

use super::clients::DATABASE_DROP;
use crate::catalog::programs::cloud::RESOURCE_DELETION;
use crate::catalog::programs::hazards::{
    build_conditional_hazard, build_hazard, has_operand, is_flag_enabled, iter_operands,
};
use crate::catalog::programs::hosting::platforms::DATABASE_ROLLBACK;
use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::spec::program::ProgramSpec;
use crate::catalog::{Hazard, Loss};
use crate::word_set::WordSet;

pub const DATABASE_RESET: Loss = Hazard::Databases.to_loss("drops or empties a database's tables");
pub const FORCED_SCHEMA_CHANGE: Loss =
    Hazard::Databases.to_loss("changes a schema and accepts whatever data that loses");

pub const PROGRAMS: WordSet = WordSet::new(
    "prisma drizzle-kit supabase rails rake manage.py \
    django-admin django alembic flask flyway liquibase knex sequelize sequelize-cli typeorm \
    typeorm-ts-node-commonjs typeorm-ts-node-esm mikro-orm artisan sail ace console symfony mix diesel sqlx \
    sea-orm-cli cargo dbmate goose migrate atlas dotnet dotnet-ef heroku wp drush \
    make just task turbo nx",
);

const RAILS_RESET_TASKS: WordSet = WordSet::new(
    "db:drop db:reset db:purge db:truncate_all db:schema:load db:structure:load \
                           db:migrate:reset db:seed:replant db:setup",
);

pub fn build_entries() -> Vec<ProgramSpec> {
    vec![
        build_conditional_hazard("prisma", "db update", FORCED_SCHEMA_CHANGE, |parsed| {
            parsed.has("--delete")
        })
        .with_valued_options("--delete --rename")
        .destructive_examples(
            "--delete User",
            " ;; --rename A:B ;; --delete User --dry-run",
        )
        .checked_against("prisma 8.0.2"),
        build_conditional_hazard("prisma", "db migrate", DATABASE_RESET, |parsed| {
            parsed
                .iter_values("--to")
                .any(|contract| contract == "@empty")
        })
        .with_valued_options("--to")
        .destructive_examples("--to @empty", " ;; --to production")
        .checked_against("prisma 8.0.2"),
        build_hazard(
            "prisma",
            "postgres delete|bucket delete|project delete|service delete",
            RESOURCE_DELETION,
        )
        .checked_against("prisma 8.0.2"),
        build_hazard("prisma", "postgres backup restore", DATABASE_ROLLBACK)
            .checked_against("prisma 8.0.2"),
        // Prisma 7 and earlier have `migrate reset`, `db push` and `migrate diff`.
        build_hazard("prisma", "migrate reset", DATABASE_RESET),
        build_conditional_hazard("prisma", "db push", FORCED_SCHEMA_CHANGE, |parsed| {
            is_flag_enabled(parsed, "--force-reset --accept-data-loss")
        })
        .with_flags("--force-reset --accept-data-loss")
        .destructive_examples("--force-reset ;; --accept-data-loss", " ;; --skip-generate"),
        // `migrate diff` resets the database that `--shadow-database-url` names.
        build_conditional_hazard("prisma", "migrate diff", DATABASE_RESET, |parsed| {
            parsed.iter_values("--shadow-database-url").any(|url| {
                !["shadow", "test", "file:"]
                    .iter()
                    .any(|marker| url.contains(marker))
            })
        })
        .with_valued_options("--shadow-database-url")
        .destructive_examples(
            "--shadow-database-url postgres://h/app",
            "--script ;; --shadow-database-url postgres://h/shadow",
        ),
        // Without `--force`, drizzle-kit prompts before a statement that loses data.
        build_conditional_hazard(
            "drizzle-kit",
            "push|push:pg|push:mysql|push:sqlite",
            FORCED_SCHEMA_CHANGE,
            |parsed| is_flag_enabled(parsed, "--force"),
        )
        .with_flags("--force")
        .destructive_examples("--force", " ;; --force=false")
        .checked_against("drizzle-kit 0.31.11"),
        build_hazard(
            "supabase",
            "db reset|migration down|migrations down",
            DATABASE_RESET,
        )
        .checked_against("supabase 3.9.0-beta.10"),
        build_conditional_hazard("supabase", "stop", DATABASE_DROP, |parsed| {
            is_flag_enabled(parsed, "--no-backup")
        })
        .with_flags("--no-backup")
        .destructive_examples("--no-backup", "")
        .checked_against("supabase 3.9.0-beta.10"),
        build_conditional_hazard("rails rake", "", DATABASE_RESET, is_rails_reset)
            .with_flags("-n -T -D")
            .destructive_examples(
                "db:drop ;; db:drop:all db:create ;; db:migrate VERSION=0",
                "db:migrate ;; db:reset RAILS_ENV=test ;; -T db:drop",
            ),
        build_hazard(
            "manage.py django-admin django",
            "flush|reset_db|reset_schema",
            DATABASE_RESET,
        )
        .checked_against("django 5.2.20, django-extensions 4.1"),
        build_conditional_hazard(
            "manage.py django-admin django",
            "migrate",
            DATABASE_RESET,
            |parsed| has_operand(parsed, "zero") && !parsed.has("--plan --fake"),
        )
        .with_flags("--plan --fake")
        .destructive_examples("app zero", "app ;; app zero --plan")
        .checked_against("django 5.2.20"),
        build_conditional_hazard(
            "alembic flask",
            "downgrade|db downgrade",
            DATABASE_RESET,
            |parsed| has_operand(parsed, "base") && !parsed.has("--sql"),
        )
        .with_flags("--sql")
        .destructive_examples("base", "-1 ;; base --sql")
        .checked_against("alembic 1.21.0, flask-migrate 4.1.0"),
        build_conditional_hazard("flyway", "", DATABASE_RESET, |parsed| {
            has_operand(parsed, "clean")
        })
        .destructive_examples("clean ;; -url=u clean migrate", "migrate"),
        build_hazard("liquibase", "drop-all|dropAll", DATABASE_RESET),
        build_conditional_hazard("knex", "migrate:rollback", DATABASE_RESET, |parsed| {
            is_flag_enabled(parsed, "--all")
        })
        .with_flags("--all")
        .destructive_examples("--all", "")
        .checked_against("knex 3.3.0"),
        build_hazard(
            "sequelize sequelize-cli",
            "db:drop|db:migrate:undo:all|db:seed:undo:all",
            DATABASE_RESET,
        )
        .checked_against("sequelize-cli 6.6.5"),
        build_hazard(
            "typeorm typeorm-ts-node-commonjs typeorm-ts-node-esm",
            "schema:drop",
            DATABASE_RESET,
        )
        .checked_against("typeorm 1.1.4"),
        build_conditional_hazard(
            "mikro-orm",
            "schema:drop|schema:fresh",
            DATABASE_RESET,
            |parsed| parsed.has("-r --run"),
        )
        .with_flags("-r --run")
        .destructive_examples("--run", "--dump")
        .checked_against("@mikro-orm/cli 7.2.5"),
        build_hazard("mikro-orm", "migration:fresh", DATABASE_RESET)
            .checked_against("@mikro-orm/cli 7.2.5"),
        build_conditional_hazard("artisan sail", "", DATABASE_RESET, |parsed| {
            has_operand(
                parsed,
                "migrate:fresh migrate:refresh migrate:reset db:wipe",
            )
        })
        .with_valued_options("--env")
        .destructive_examples(
            "migrate:fresh --seed ;; db:wipe",
            "migrate ;; migrate:rollback",
        ),
        build_hazard(
            "ace",
            "migration:fresh|migration:refresh|migration:reset|db:wipe|db:truncate",
            DATABASE_RESET,
        )
        .checked_against("@adonisjs/lucid 22.7.0"),
        build_conditional_hazard("console symfony", "", DATABASE_RESET, is_doctrine_reset)
            .with_flags("-f --force --append")
            .with_valued_options("-e --env")
            .destructive_examples(
                "doctrine:database:drop --force ;; doctrine:fixtures:load -n",
                "doctrine:schema:drop ;; d:f:l --append",
            ),
        build_conditional_hazard("mix", "", DATABASE_RESET, |parsed| {
            has_operand(parsed, "ecto.drop ecto.reset ash.reset")
                || (has_operand(parsed, "ecto.rollback") && parsed.has("--all"))
        })
        .with_flags("--all")
        .destructive_examples(
            "ecto.reset ;; ecto.rollback --all",
            "ecto.migrate ;; ecto.rollback",
        )
        .checked_against("ecto_sql 3.15.0"),
        build_hazard(
            "diesel sqlx",
            "database reset|database drop|db reset|db drop",
            DATABASE_DROP,
        ),
        build_hazard(
            "cargo",
            "sqlx database reset|sqlx database drop|sqlx db reset|sqlx db drop",
            DATABASE_DROP,
        ),
        build_conditional_hazard(
            "diesel",
            "migration revert|migration redo",
            DATABASE_RESET,
            |parsed| parsed.has("-a --all"),
        )
        .with_flags("-a --all")
        .destructive_examples("--all", ""),
        build_hazard(
            "sea-orm-cli",
            "migrate fresh|migrate refresh|migrate reset",
            DATABASE_RESET,
        ),
        build_hazard("dbmate migrate", "drop", DATABASE_DROP).checked_against("dbmate 2.39.0"),
        build_conditional_hazard("goose", "", DATABASE_RESET, |parsed| {
            has_operand(parsed, "reset")
                || (has_operand(parsed, "down-to") && has_operand(parsed, "0"))
        })
        .destructive_examples("postgres u reset ;; down-to 0", "up ;; down-to 3")
        .checked_against("goose 3.30.2"),
        build_conditional_hazard("migrate", "down", DATABASE_RESET, |parsed| {
            parsed.operands.is_empty()
        })
        .destructive_examples(" ;; -all", "1"),
        build_hazard("atlas", "schema clean", DATABASE_RESET),
        build_conditional_hazard("atlas", "schema apply", FORCED_SCHEMA_CHANGE, |parsed| {
            is_flag_enabled(parsed, "--auto-approve")
        })
        .with_flags("--auto-approve")
        .destructive_examples("--auto-approve", ""),
        build_hazard(
            "dotnet dotnet-ef",
            "ef database drop|database drop",
            DATABASE_DROP,
        ),
        build_conditional_hazard(
            "dotnet dotnet-ef",
            "ef database update|database update",
            DATABASE_RESET,
            |parsed| has_operand(parsed, "0"),
        )
        .destructive_examples("0", " ;; Initial"),
        build_hazard(
            "heroku",
            "pg:reset|pg:backups:restore|pg:copy",
            DATABASE_RESET,
        )
        .checked_against("heroku 11.10.0"),
        build_hazard("wp", "db reset|db drop|db clean|site empty", DATABASE_RESET),
        build_hazard(
            "drush",
            "sql:drop|sql-drop|site:install|site-install|si",
            DATABASE_RESET,
        ),
        build_conditional_hazard("make just task turbo nx", "", DATABASE_RESET, |parsed| {
            !parsed.has("-n --dry") && iter_operands(parsed).any(is_database_reset_name)
        })
        .with_flags("-n --dry")
        .destructive_examples(
            "db-reset ;; reset_db",
            "clean ;; -n db-reset ;; test-db-reset",
        ),
    ]
}

/// Returns true if `script`, a script or target name such as `db:reset`, indicates a database
/// reset.
pub fn is_database_reset_name(script: &str) -> bool {
    WordSet::new("resetdb dropdb").contains(script)
        || (!script.contains([' ', '/', '(', '='])
            && has_name_part(
                script,
                "db database prisma supabase migrate migration schema",
            )
            && has_name_part(script, "reset drop wipe nuke fresh destroy purge truncate")
            && !has_name_part(script, "test tests e2e"))
}

fn has_name_part(script: &str, keywords: &str) -> bool {
    script
        .split([':', '-', '_', '.'])
        .any(|part| WordSet::new(keywords).contains(part))
}

fn is_test_environment(parsed: &ParsedArgs) -> bool {
    parsed
        .iter_values("-e --env")
        .any(|name| name.starts_with("test"))
        || has_operand(parsed, "RAILS_ENV=test")
}

fn is_rails_reset(parsed: &ParsedArgs) -> bool {
    (iter_operands(parsed).any(is_rails_reset_task) || has_operand(parsed, "VERSION=0"))
        && !parsed.has("-n -T -D")
        && !is_test_environment(parsed)
}

/// Returns true if `task` is a reset task, optionally followed by a database name or `all`.
fn is_rails_reset_task(task: &str) -> bool {
    RAILS_RESET_TASKS.contains(task)
        || task
            .rsplit_once(':')
            .is_some_and(|(prefix, _)| RAILS_RESET_TASKS.contains(prefix))
}

fn is_doctrine_reset(parsed: &ParsedArgs) -> bool {
    let is_drop = has_operand(
        parsed,
        "doctrine:database:drop doctrine:schema:drop d:d:d d:s:d",
    ) && parsed.has("-f --force");
    let is_purge = has_operand(parsed, "doctrine:fixtures:load d:f:l") && !parsed.has("--append");
    (is_drop || is_purge) && !is_test_environment(parsed)
}
