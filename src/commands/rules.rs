//! `gate rules`: lists all rules that apply to a call in this project.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use super::{EffectiveProfile, format_project_path};
use crate::catalog::Hazard;
use crate::config::{
    OneLineRule, Profile, Provenance, Restriction, RuleLevel, SettingSource, SettingStatus,
};
use crate::output::{DIM_STYLE, Report, UntrustedText, write_section};
use crate::policy::{RULES, Rule, RuleClass};
use crate::project::Project;
use crate::verdict::Verdict;

/// A one-line summary of each built-in rule. SPEC.md has the full definitions.
const RULE_SUMMARIES: &str = "\
cd_compound                  `cd` in a compound command
git_c_root                   A prefix that changes nothing, such as `git -C <root>`
scratch_redirect             A log file written into the tracked tree
abs_script                   A project script run by its absolute path
abs_prefix                   A path that spells out the project's root
expansion                    A variable or a substitution
brace_glyph                  An unquoted brace
sed_file                     `sed` or the like, used to read or edit a file
find_glob                    A `find` that only lists
find_exec                    `find -exec` of a read-only command
cat_file                     `cat` of one file
git_grep                     `git grep` of the working tree
pgrep_self_match             A `pgrep -f` or `pkill -f` that finds its own shell
bare_sleep                   A `sleep` outside a loop
git_mutation_under_producer  A git change while a recorded run is alive
background_no_record         A background launch that records no PID
wait_no_producer             A wait that nothing can end
commit_only_paths            `git add`, then a commit of the whole index
git_stash                    `git stash` in the main checkout
truncate_scratch             Emptying a scratch file
append_scratch               Printing into a scratch file
ro_pipeline                  A read-only pipeline
bounded_wait                 A wait on a read-only condition, or a recorded launch
bounded_write                Writes inside a scratch dir
allowlist_chain              An allowed command with more chained onto it
git_rewrite                  An amend, a soft reset or `git commit -F`
rm_tracked                   Deleting a tracked file
script_interpreter           Running a scratch file unseen
grant_path_slot              A path that escapes an allow entry's wildcard
emitter_write                Writing a project file by redirect
shell_wrapper                `bash -c` and `sh -c`
worktree_confinement         Reaching from a worktree into the main checkout
own_files                    A change to the guard's own files
proven_call                  Any call that is proven safe";

const QUIET_LEVELS_LEGEND: &str = "`narrowed` blocks only the harmful forms, `when it saves` also where a better form saves a prompt,\n\
    and `respell` swaps in the spelling that the harness accepts.\n";

#[derive(clap::Args)]
pub struct Args {
    /// The profile, in place of the installed hook's. GUARD_KIT_PROFILE outranks both
    #[arg(long, value_name = "name")]
    profile: Option<Profile>,
    /// List the built-in rules that are off too
    #[arg(long)]
    all: bool,
    /// Print one JSON object, which always has every rule
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct RulesReport {
    #[serde(rename = "profile")]
    profile: EffectiveProfile,
    #[serde(rename = "one_line")]
    one_line: Vec<OneLineRuleRow>,
    #[serde(rename = "rule_command")]
    rule_command: Vec<UntrustedText>,
    #[serde(rename = "net")]
    net: SafetyNetRules,
    #[serde(rename = "built_in")]
    built_in: Vec<BuiltInRuleRow>,
    #[serde(skip)]
    shows_all: bool,
}

#[derive(Serialize)]
struct OneLineRuleRow {
    #[serde(rename = "verdict")]
    verdict: Verdict,
    #[serde(rename = "pattern")]
    pattern: UntrustedText,
    #[serde(rename = "reason")]
    reason: UntrustedText,
    /// The file and line that define the rule.
    #[serde(rename = "place")]
    source_location: UntrustedText,
}

#[derive(Serialize)]
struct SafetyNetRules {
    #[serde(rename = "on")]
    is_enabled: bool,
    #[serde(rename = "asks")]
    enabled_groups: Vec<&'static str>,
    #[serde(rename = "off")]
    disabled_groups: Vec<&'static str>,
}

#[derive(Serialize)]
struct BuiltInRuleRow {
    #[serde(rename = "name")]
    name: &'static str,
    #[serde(rename = "level")]
    level: &'static str,
    #[serde(rename = "grants")]
    grants: bool,
    #[serde(rename = "about")]
    summary: &'static str,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let project = Project::open()?;
    let config = &project.config;
    let profile = EffectiveProfile::detect(&project, args.profile);
    super::warn_unaccepted_settings(&project)?;
    let settings = project.knobs.list_provenance();
    let (enabled_groups, disabled_groups) =
        Hazard::ALL.map(Hazard::name).into_iter().partition(|name| {
            config.safety_net.is_enabled
                && !config
                    .safety_net
                    .disabled_groups
                    .iter()
                    .any(|group| group == name)
        });
    let report = RulesReport {
        one_line: config
            .one_line_rules
            .iter()
            .map(|rule| build_one_line_row(&project, &settings, rule))
            .collect(),
        rule_command: config
            .consumer_command
            .iter()
            .cloned()
            .map(UntrustedText)
            .collect(),
        net: SafetyNetRules {
            is_enabled: config.safety_net.is_enabled,
            enabled_groups,
            disabled_groups,
        },
        built_in: RULES
            .iter()
            .map(|rule| build_built_in_row(&project, profile.name, rule))
            .collect(),
        shows_all: args.all,
        profile,
    };
    report.print(args.json)
}

fn build_built_in_row(project: &Project, profile: Profile, rule: &Rule) -> BuiltInRuleRow {
    let level = match rule.get_level(&project.config, profile) {
        RuleLevel::Off => "off",
        RuleLevel::Advise => "advise",
        RuleLevel::On => rule.get_mode_name(&project.config, profile),
    };
    BuiltInRuleRow {
        name: rule.name,
        level,
        grants: rule.class == RuleClass::Grant,
        summary: get_rule_summary(rule),
    }
}

fn build_one_line_row(
    project: &Project,
    settings: &[Provenance],
    rule: &OneLineRule,
) -> OneLineRuleRow {
    let mut source_location = String::new();
    for setting in settings {
        if let SettingSource::File(file) = setting.origin
            && let Some((pattern, _)) = setting.pair
            && setting.knob == rule.restriction.get_knob()
            && *pattern == rule.pattern
            && setting.force == SettingStatus::Active
        {
            source_location = format!("{}:{}", format_project_path(project, file), setting.line);
            break;
        }
    }
    OneLineRuleRow {
        verdict: if rule.restriction == Restriction::Block {
            Verdict::Block
        } else {
            Verdict::Ask
        },
        pattern: UntrustedText(rule.pattern.clone()),
        reason: UntrustedText(rule.reason.clone()),
        source_location: UntrustedText(source_location),
    }
}

fn get_rule_summary(rule: &Rule) -> &'static str {
    let mut rows = RULE_SUMMARIES
        .lines()
        .filter_map(|line| line.split_once(' '));
    rows.find(|(name, _)| *name == rule.name)
        .map_or("", |(_, summary)| summary.trim_start())
}

/// Formats the built-in rules in `report` whose `grants` field equals `grants`.
fn format_built_in_rows(report: &RulesReport, grants: bool) -> Vec<String> {
    report
        .built_in
        .iter()
        .filter(|rule| rule.grants == grants && (report.shows_all || rule.level != "off"))
        .map(|rule| format!("{:<27}  {:<13}  {}", rule.name, rule.level, rule.summary))
        .collect()
}

impl Report for RulesReport {
    fn render(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "Profile {}", self.profile)?;
        let mut one_line_rows =
            Vec::from_iter(self.one_line.iter().map(|OneLineRuleRow { verdict, pattern, reason, source_location }| {
                format!("{:<5}  {pattern}  {DIM_STYLE}({source_location}){DIM_STYLE:#}\n         {reason}", verdict.as_str())
                    .trim_end()
                    .to_owned()
            }));
        if one_line_rows.is_empty() {
            one_line_rows.push(
                "None. A knob file's line makes one: GUARD_KIT_BLOCK[npm install] = Use pnpm."
                    .to_owned(),
            );
        }
        write_section(out, "Your one-line rules", &one_line_rows, "")?;
        let command =
            Vec::from_iter(self.rule_command.iter().map(UntrustedText::to_string)).join(" ");
        write_section(
            out,
            "Your rule command",
            &Vec::from_iter(Some(command).filter(|words| !words.is_empty())),
            "",
        )?;
        let defers_to_harness = self.net.is_enabled && self.profile.name == Profile::Strict;
        let hint = if defers_to_harness {
            "In the manual and plan modes, strict leaves the asking to the harness."
        } else {
            ""
        };
        write_section(out, "The safety net", &self.net.format_lines(), hint)?;
        write_section(
            out,
            "Built-in rules that grant",
            &format_built_in_rows(self, true),
            "",
        )?;
        let legend = if self.profile.name == Profile::Quiet {
            QUIET_LEVELS_LEGEND
        } else {
            ""
        };
        let hint = format!(
            "{legend}GUARD_KIT_RULES[<name>] = off | advise | on sets a level. `--all` adds the rules that are off."
        );
        write_section(
            out,
            "Built-in rules that stop or steer",
            &format_built_in_rows(self, false),
            &hint,
        )
    }
}

impl SafetyNetRules {
    fn format_lines(&self) -> Vec<String> {
        if !self.is_enabled {
            return vec!["Off, by GUARD_KIT_NET.".to_owned()];
        }
        let mut lines =
            vec!["Saves the files that a call would destroy, and asks when it cannot.".to_owned()];
        for (label, groups) in [
            ("Asks about", &self.enabled_groups),
            ("Turned off", &self.disabled_groups),
        ] {
            if !groups.is_empty() {
                lines.push(format!("{label}: {}", groups.join(", ")));
            }
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_has_summary() {
        assert_eq!(
            Vec::from_iter(
                RULES
                    .iter()
                    .filter(|rule| get_rule_summary(rule).is_empty())
            ),
            [&RULES[0]; 0]
        );
        assert_eq!(RULE_SUMMARIES.lines().count(), RULES.len());
    }
}
