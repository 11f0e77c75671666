//! Commands that publish a package to a registry, or delete a published one.

use crate::catalog::programs::databases::migrations;
use crate::catalog::programs::hazards::aliases::expand_aliases;
use crate::catalog::programs::hazards::{
    build_conditional_hazard, build_hazard, build_rule_entry, has_operand, is_flag_enabled,
    iter_operands,
};
use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::spec::program::ProgramSpec;
use crate::catalog::{CommandEffects, Effect, Hazard, Loss, UnverifiedReason};
use crate::word_set::WordSet;

pub const PACKAGE_PUBLICATION: Loss = Hazard::Publish.to_loss("publishes a package");
const PACKAGE_DELETION: Loss = Hazard::Cloud.to_loss("deletes a published package");

pub const PROGRAMS: WordSet = WordSet::new(
    "npm pnpm pn yarn bun deno jsr lerna changeset vsce ovsx \
    np release-it semantic-release nx cargo cargo-release release-plz wasm-pack uv twine poetry hatch flit pdm rye \
    maturin pixi gem rake dotnet nuget choco mvn mvnw gradle gradlew sbt dart flutter mix gleam pod cabal \
    luarocks helm goreleaser",
);

/// The programs that a JavaScript package manager runs by name, as in `yarn lerna publish`.
pub const NODE_TOOLS: WordSet =
    WordSet::new("npm jsr lerna changeset vsce ovsx np release-it semantic-release");

pub fn build_entries() -> Vec<ProgramSpec> {
    let mut entries = build_javascript_entries();
    entries.extend([
        build_publish_entry("cargo", "publish").checked_against("cargo 1.100.1"),
        build_conditional_hazard("cargo cargo-release", "release", PACKAGE_PUBLICATION, |parsed| {
            let is_other_step = has_operand(parsed, "changes version replace hook commit owner tag push config");
            parsed.has("-x --execute") && !parsed.has("--no-publish") && !is_other_step
        })
        .with_flags("-x --execute --no-publish")
        .destructive_examples("patch --execute ;; publish -x", "patch ;; version patch -x ;; -x --no-publish").checked_against("cargo-release 1.1.7"),
        build_hazard("cargo", "workspaces publish|ws publish", PACKAGE_PUBLICATION),
        build_hazard("release-plz", "release", PACKAGE_PUBLICATION),
        build_hazard("wasm-pack rye gleam", "publish", PACKAGE_PUBLICATION),
        // `hatch publish -n` means `--no-prompt`.
        build_hazard("uv poetry hatch flit pdm", "publish", PACKAGE_PUBLICATION)
            .destructive_examples("-n", "--dry-run")
            .checked_against("uv 0.14.0, poetry 2.5.4, hatch 1.18.2, flit 4.2.0, pdm 2.30.1"),
        build_hazard("twine", "upload", PACKAGE_PUBLICATION).checked_against("twine 7.0.0"),
        build_hazard("maturin pixi", "publish|upload", PACKAGE_PUBLICATION),
        build_hazard("gem", "push", PACKAGE_PUBLICATION).checked_against("rubygems 4.2.0.dev"),
        build_hazard("gem", "yank", PACKAGE_DELETION).checked_against("rubygems 4.2.0.dev"),
        build_conditional_hazard("rake", "release|release:rubygem_push", PACKAGE_PUBLICATION, |parsed| !parsed.has("-n -T -D"))
            .with_flags("-n -T -D")
            .destructive_examples("", "-n ;; -T")
            .checked_against("bundler 4.2.0.dev"),
        build_hazard("dotnet", "nuget push", PACKAGE_PUBLICATION),
        build_hazard("dotnet", "nuget delete", PACKAGE_DELETION),
        build_hazard("nuget choco helm", "push", PACKAGE_PUBLICATION),
        build_hazard("nuget", "delete", PACKAGE_DELETION),
        build_rule_entry("mvn mvnw", read_maven_goals)
            .with_valued_options("-D -P -f -s --define --activate-profiles --file --settings --projects")
            .destructive_examples(
                "clean deploy -DskipTests ;; deploy:deploy-file ;; release:prepare release:perform ;; flyway:clean",
                "clean install ;; -P deploy verify ;; deploy -Dmaven.deploy.skip=true ;; \
                 release:perform -DdryRun=true",
            ),
        build_rule_entry("gradle gradlew", read_gradle_tasks)
            .with_flags("-m --validate-only")
            .with_valued_options("-x -p -P -D --exclude-task --project-dir --task --tests")
            .destructive_examples(
                "publish ;; build :lib:publishAllPublicationsToCentralRepository ;; publishPlugins ;; flywayClean",
                "clean ;; publishToMavenLocal ;; build -x publish ;; publish -m ;; help --task publish ;; \
                 publishPlugins --validate-only",
            ),
        build_conditional_hazard("sbt", "", PACKAGE_PUBLICATION, |parsed| {
            let mut tasks = iter_operands(parsed).flat_map(|commands| commands.split([';', ' ', '+', '/']));
            tasks.any(|task| WordSet::new("publish publishSigned ci-release sonaRelease").contains(task))
        })
        .destructive_examples("+publish ;; 'clean; core/publishSigned'", "publishLocal ;; test"),
        build_publish_entry("dart flutter", "pub publish|pub lish|packages pub publish")
            .checked_against("pub of Dart 3.15.0-235.0.dev"),
        build_hazard("mix", "hex.publish", PACKAGE_PUBLICATION).checked_against("hex 2.8.0"),
        build_hazard("pod", "trunk push", PACKAGE_PUBLICATION).checked_against("cocoapods-trunk 1.6.0"),
        build_hazard("pod", "trunk delete", PACKAGE_DELETION).checked_against("cocoapods-trunk 1.6.0"),
        // Without `--publish`, the upload is a candidate that can be replaced.
        build_conditional_hazard("cabal", "upload", PACKAGE_PUBLICATION, |parsed| parsed.has("--publish"))
            .with_flags("--publish")
            .destructive_examples("--publish a.tar.gz", "a.tar.gz"),
        build_hazard("luarocks", "upload", PACKAGE_PUBLICATION),
        build_conditional_hazard("goreleaser", "release|r", PACKAGE_PUBLICATION, |parsed| {
            !is_flag_enabled(parsed, "--snapshot") && !parsed.iter_values("--skip").any(|steps| steps.contains("publish"))
        })
        .with_flags("--snapshot")
        .with_valued_options("--skip")
        .destructive_examples("--clean", "--snapshot --clean ;; --skip=sign,publish"),
    ]);
    entries
}

fn build_javascript_entries() -> Vec<ProgramSpec> {
    vec![
        // npm accepts any unambiguous prefix. `stage publish` publishes nothing until `stage approve`.
        build_hazard(
            "npm",
            "publish|publis|publi|publ|pub|pu|stage approve",
            PACKAGE_PUBLICATION,
        )
        .checked_against("npm 12.2.3"),
        build_hazard(
            "npm",
            "unpublish|unpublis|unpubli|unpubl|unpub|unpu|unp",
            PACKAGE_DELETION,
        )
        .checked_against("npm 12.2.3"),
        build_hazard(
            "pnpm pn",
            expand_aliases("publish|recursive,multi,m publish|stage approve"),
            PACKAGE_PUBLICATION,
        )
        .checked_against("pnpm 12.32.0"),
        build_hazard("pnpm pn", "unpublish", PACKAGE_DELETION).checked_against("pnpm 12.32.0"),
        build_conditional_hazard(
            "yarn",
            "npm publish|npm stage approve",
            PACKAGE_PUBLICATION,
            |parsed| !parsed.has("-n --staged"),
        )
        .with_flags("-n --staged")
        .destructive_examples(" ;; --access public", "-n ;; --staged")
        .checked_against("@yarnpkg/plugin-npm-cli 4.6.0"),
        build_conditional_hazard(
            "yarn",
            "workspaces foreach",
            PACKAGE_PUBLICATION,
            |parsed| has_operand(parsed, "publish") && !parsed.has("-n"),
        )
        .with_flags("-n")
        .with_valued_options("--from --include --exclude")
        .destructive_examples("-A npm publish", "-A run build ;; -An npm publish"),
        build_hazard("yarn bun", "publish", PACKAGE_PUBLICATION),
        build_hazard("deno", "publish", PACKAGE_PUBLICATION).checked_against("deno 2.9.10"),
        build_hazard(
            "jsr lerna changeset vsce ovsx",
            "publish",
            PACKAGE_PUBLICATION,
        )
        .checked_against("jsr 0.14.3, lerna 10.1.3, @changesets/cli 3.2.0, vsce 4.1.1, ovsx 1.5.0"),
        build_hazard("vsce ovsx", "unpublish", PACKAGE_DELETION)
            .checked_against("vsce 4.1.1, ovsx 1.5.0"),
        build_conditional_hazard("np", "", PACKAGE_PUBLICATION, |parsed| {
            parsed.options.is_empty()
        })
        .with_flags("--preview --no-publish --release-draft-only --stage --version")
        .destructive_examples(" ;; patch --yolo", "--preview ;; patch --no-publish")
        .checked_against("np 12.1.1"),
        build_conditional_hazard("release-it", "", PACKAGE_PUBLICATION, |parsed| {
            parsed.options.is_empty()
        })
        .with_flags("-d -h -v --version --changelog --release-version --no-npm --no-npm.publish")
        .destructive_examples(" ;; minor --ci", "-d ;; --release-version ;; --no-npm")
        .checked_against("release-it 21.3.0"),
        // The Python program of the same name has subcommands.
        build_conditional_hazard("semantic-release", "", PACKAGE_PUBLICATION, |parsed| {
            parsed.options.is_empty() && !has_operand(parsed, "version changelog generate-config")
        })
        .with_flags("-d -h --version --noop")
        .destructive_examples(
            " ;; --no-ci ;; publish",
            "-d ;; --noop publish ;; version --print",
        )
        .checked_against("semantic-release 26.0.3, python-semantic-release 10.7.0"),
        build_conditional_hazard("nx", "release", PACKAGE_PUBLICATION, |parsed| {
            !parsed.has("-d --skip-publish")
                && (has_operand(parsed, "publish") || parsed.has("-y --yes"))
        })
        .with_flags("-d -y --yes --skip-publish")
        .destructive_examples(
            "publish ;; patch --yes",
            "version ;; publish -d ;; --skip-publish",
        ),
    ]
}

/// Builds an entry for a publishing `subcommand` that accepts `-n` for a dry run.
fn build_publish_entry(names: &'static str, subcommand: &'static str) -> ProgramSpec {
    build_conditional_hazard(names, subcommand, PACKAGE_PUBLICATION, |parsed| {
        !parsed.has("-n -h")
    })
    .with_flags("-n -h")
    .with_valued_options("-p -F")
    .destructive_examples(" ;; -p name", "-n ;; --dry-run ;; -h")
}

fn read_maven_goals(
    parsed: &ParsedArgs,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    let is_skipped = parsed.iter_values("-D --define").any(|property| {
        WordSet::new("maven.deploy.skip dryRun skipPublishing")
            .contains(property.trim_end_matches("=true"))
    });
    if !is_skipped && iter_operands(parsed).any(is_maven_publishing_goal) {
        effects
            .side_effects
            .push(Effect::Destroy(PACKAGE_PUBLICATION));
    }
    if has_operand(parsed, "flyway:clean liquibase:dropAll") {
        effects
            .side_effects
            .push(Effect::Destroy(migrations::DATABASE_RESET));
    }
    Ok(())
}

fn is_maven_publishing_goal(goal: &str) -> bool {
    WordSet::new("deploy deploy:deploy deploy:deploy-file release:perform nexus-staging:release")
        .contains(goal)
        || goal.ends_with(":deploy-file")
        || goal.ends_with("sign-and-deploy-file")
}

fn read_gradle_tasks(
    parsed: &ParsedArgs,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    if parsed.has("-m --validate-only") {
        return Ok(());
    }
    for path in iter_operands(parsed) {
        let task = path.rsplit(':').next().unwrap_or(path);
        if WordSet::new("flywayClean dropAll").contains(task) || path == "flyway:clean" {
            effects
                .side_effects
                .push(Effect::Destroy(migrations::DATABASE_RESET));
        } else if is_gradle_publishing_task(task) {
            effects
                .side_effects
                .push(Effect::Destroy(PACKAGE_PUBLICATION));
        }
    }
    Ok(())
}

/// Matches `publish` and generated names such as `publishMavenPublicationToCentralRepository`.
fn is_gradle_publishing_task(task: &str) -> bool {
    let Some(suffix) = task.strip_prefix("publish") else {
        return false;
    };
    (suffix.is_empty() || suffix.starts_with(char::is_uppercase)) && !suffix.contains("Local")
}
