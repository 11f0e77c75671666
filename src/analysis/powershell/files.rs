//! The effects of path-based cmdlets on the file system and on the shell's location.

use std::path::Path;

use super::PipelineInput;
use super::cmdlets::CmdletInvocation;
use super::listings::{build_inclusion_filter, build_listing_value};
use super::paths::{self, ResolvedPaths, WildcardMode};
use super::values::{AbstractValue, Bindings, ValueKind};
use crate::analysis::state::{Certainty, State, States, Value};
use crate::analysis::{Evaluator, Sink};
use crate::catalog::cmdlets::CmdletAction;
use crate::catalog::{
    Destination, Effect, EntryTest, Filter, Hazard, Loss, Output, Placeholder, ProgramGroup,
    SymbolicText,
};
use crate::shell::GLOB_CHARACTERS;
use crate::word_set::WordSet;

const REGISTRY_KEY_LOSS: Loss = Hazard::System.to_loss("deletes registry keys or certificates");

/// The state variable that stores the pushed locations, one per line.
const LOCATION_STACK_VARIABLE: &str = Placeholder::LocationStackName.as_str();

/// The maximum number of earlier steps that are searched for the creation of a directory.
const MAX_CREATION_SEARCH_STEPS: usize = 64;

/// Returns true if no component of `text` can be a number, a drive or a name that PowerShell rewrites.
fn is_plain_relative_path(text: &str) -> bool {
    text.split(['/', '\\']).all(|name| {
        matches!(name, "." | "..")
            || name.starts_with(|c: char| c.is_ascii_alphabetic())
                && !name.ends_with('.')
                && name
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte))
    })
}

/// Returns the effects of copying or moving each of `sources` to each of `destinations`.
pub fn build_transfer_effects(
    sources: Vec<String>,
    destinations: &[String],
    make_destination: fn(String) -> Destination,
    is_move: bool,
) -> Vec<Effect> {
    if destinations.is_empty() {
        return Vec::new();
    }
    let mut effects = Vec::new();
    for source in sources {
        effects.push(if is_move {
            Effect::Remove(source.clone())
        } else {
            Effect::Read(source.clone())
        });
        effects.extend(destinations.iter().map(|destination| Effect::CopyOrMove {
            source: source.clone(),
            destination: make_destination(destination.clone()),
        }));
    }
    effects
}

impl Evaluator<'_> {
    pub(super) fn resolve_items(
        &mut self,
        invocation: &mut CmdletInvocation,
        state: &State,
    ) -> ResolvedPaths {
        let mut paths =
            self.resolve_powershell_paths(&invocation.items, invocation.wildcards, state);
        invocation.effects.group = ProgramGroup::Files;
        invocation.effects.side_effects.append(&mut paths.effects);
        paths
    }

    pub(super) fn evaluate_read_cmdlet(
        &mut self,
        action: CmdletAction,
        invocation: &mut CmdletInvocation,
        pipeline_input: &PipelineInput,
        state: &State,
    ) -> AbstractValue {
        let search_input = if action == CmdletAction::Search {
            pipeline_input.value.as_ref()
        } else {
            None
        };
        match search_input.map(|input| (input.kind, &input.file_listing)) {
            // `Select-String` opens a piped file object, and searches any other input as text.
            Some((ValueKind::Files, Some(names))) => {
                invocation.effects.side_effects.extend([
                    Effect::FollowSymlinks(Box::new(names.listing.clone())),
                    Effect::Print(Box::new(names.listing.clone())),
                ]);
            }
            Some((ValueKind::Text | ValueKind::FileName, _)) => {}
            Some(_) => invocation.mark_unverified(
                "its pipeline input may include files that cannot be listed at analysis time",
            ),
            None => {
                let targets = self.resolve_items(invocation, state).paths;
                invocation
                    .effects
                    .side_effects
                    .extend(targets.iter().cloned().map(Effect::Read));
                invocation.effects.group = if action == CmdletAction::InspectItem {
                    ProgramGroup::Files
                } else {
                    ProgramGroup::Text
                };
                if action == CmdletAction::InspectItem {
                    invocation.effects.output = Output::Summary;
                    let absolute_paths = targets.into_iter().map(|path| {
                        if path.starts_with_unknown() {
                            path
                        } else {
                            state.cwd.join(path).to_string_lossy().into_owned()
                        }
                    });
                    return AbstractValue {
                        texts: absolute_paths.collect(),
                        file_listing: invocation.items.file_listing.clone(),
                        kind: ValueKind::Any,
                    };
                }
            }
        }
        AbstractValue::unknown(ValueKind::Text)
    }

    pub(super) fn evaluate_remove_cmdlet(
        &mut self,
        invocation: &mut CmdletInvocation,
        state: &State,
    ) {
        let ResolvedPaths {
            paths: mut targets,
            patterns,
            drives,
            ..
        } = self.resolve_items(invocation, state);
        let is_recursive = invocation.can_switch_be_enabled("Recurse");
        if (invocation.bound_parameters.has("Include") || invocation.bound_parameters.has("Filter"))
            && invocation.items.file_listing.is_none()
        {
            let descent_filter = if is_recursive {
                Filter::ALWAYS
            } else {
                Filter::Is(EntryTest::DepthLessThan(1))
            };
            invocation.items = build_listing_value(
                &targets,
                build_inclusion_filter(invocation),
                descent_filter,
                state,
            );
            targets = invocation.items.texts.clone();
        } else {
            targets.extend(patterns);
        }
        // Without `-Recurse`, `Remove-Item` prompts before it removes a non-empty directory.
        for path in targets {
            let is_unlink = path.is_listed_entry() && !is_recursive;
            invocation.effects.side_effects.push(if is_unlink {
                Effect::Unlink(path)
            } else {
                Effect::Remove(path)
            });
        }
        if drives
            .iter()
            .any(|drive| WordSet::new("hklm hkcu registry cert").contains(drive))
        {
            invocation
                .effects
                .side_effects
                .push(Effect::Destroy(REGISTRY_KEY_LOSS));
        }
    }

    pub(super) fn evaluate_transfer_cmdlet(
        &mut self,
        action: CmdletAction,
        invocation: &mut CmdletInvocation,
        state: &State,
    ) {
        let sources = self.resolve_items(invocation, state).paths;
        let name = invocation.get_value("NewName");
        let destination = match action {
            CmdletAction::Rename
                if name
                    .as_known_text()
                    .is_some_and(|name| name.contains(['/', '\\'])) =>
            {
                name
            }
            CmdletAction::Rename => {
                paths::join_path_components([invocation.items.get_parent_directories(), name])
            }
            _ if invocation.bound_parameters.has("Destination") => {
                invocation.get_value("Destination")
            }
            _ => AbstractValue::from_text("."),
        };
        let destinations = self
            .resolve_powershell_paths(&destination, WildcardMode::Literal, state)
            .paths;
        let make_destination = if action == CmdletAction::Rename {
            Destination::Exact
        } else {
            Destination::ExactOrInside
        };
        // Each pair is one effect, so the destination becomes unknown once fuel is exhausted.
        let destinations = if self.consume_fuel(50 * sources.len() * destinations.len()) {
            destinations
        } else {
            vec![Placeholder::Unknown.into()]
        };
        invocation
            .effects
            .side_effects
            .extend(build_transfer_effects(
                sources,
                &destinations,
                make_destination,
                action != CmdletAction::Copy,
            ));
    }

    pub(super) fn evaluate_write_cmdlet(
        &mut self,
        action: CmdletAction,
        invocation: &mut CmdletInvocation,
        state: &State,
    ) -> AbstractValue {
        let is_forced = invocation.can_switch_be_enabled("Force");
        let is_directory = invocation
            .get_value("ItemType")
            .as_known_text()
            .is_some_and(|kind| kind.starts_with(['d', 'D']));
        let make_effect: fn(String) -> Effect = match action {
            CmdletAction::Append => Effect::Append,
            CmdletAction::Write if invocation.is_switch_enabled("Append") => Effect::Append,
            CmdletAction::Write if invocation.is_switch_enabled("NoClobber") => Effect::Create,
            CmdletAction::Write | CmdletAction::Download => Effect::Overwrite,
            CmdletAction::New if is_forced && !is_directory => Effect::Overwrite,
            CmdletAction::Archive if is_forced || invocation.bound_parameters.has("Update") => {
                Effect::Overwrite
            }
            _ => Effect::Create,
        };
        let has_path_parameter = invocation.bound_parameters.has("Path")
            || invocation.bound_parameters.has("LiteralPath");
        let target = match action {
            CmdletAction::Download => invocation.get_value("OutFile"),
            CmdletAction::Archive if invocation.bound_parameters.has("DestinationPath") => {
                invocation.get_value("DestinationPath")
            }
            CmdletAction::Archive => AbstractValue::unknown(ValueKind::FileName),
            _ if invocation.bound_parameters.has("Name") => paths::join_path_components([
                if has_path_parameter {
                    invocation.items.clone()
                } else {
                    AbstractValue::from_text(".")
                },
                invocation.get_value("Name"),
            ]),
            // `Tee-Object -Variable` writes no file, and what is piped to `Set-Content -Value` is its path.
            _ if !has_path_parameter && invocation.bound_parameters.has("Variable") => {
                AbstractValue::default()
            }
            _ => invocation.items.clone(),
        };
        // Only some of these cmdlets treat a bracket literally, so both interpretations are
        // recorded.
        let ResolvedPaths {
            paths: targets,
            patterns,
            ..
        } = self.resolve_powershell_paths(&target, invocation.wildcards, state);
        invocation
            .effects
            .side_effects
            .extend(targets.iter().cloned().chain(patterns).map(make_effect));
        if action == CmdletAction::Download {
            let uploaded_paths = self
                .resolve_powershell_paths(
                    &invocation.get_value("InFile"),
                    WildcardMode::Literal,
                    state,
                )
                .paths;
            invocation.effects.side_effects.extend(
                uploaded_paths
                    .into_iter()
                    .map(Effect::Send)
                    .chain([Effect::Download]),
            );
        }
        match action {
            CmdletAction::New | CmdletAction::MakeDirectory => {
                AbstractValue::new(targets, ValueKind::Any)
            }
            _ => AbstractValue::unknown(ValueKind::Any),
        }
    }

    /// Applies a location change. A failure does not stop the script, so the previous location
    /// remains possible unless the change is certain.
    pub(super) fn evaluate_location_cmdlet(
        &mut self,
        action: CmdletAction,
        invocation: &mut CmdletInvocation,
        scope: &mut Bindings,
    ) {
        let mut old_state = scope.get_primary_state().clone();
        let stack = old_state
            .variables
            .get(LOCATION_STACK_VARIABLE)
            .map(|stack| stack.text.to_string())
            .unwrap_or_default();
        let (mut targets, stack) = match (action, stack.rsplit_once('\n')) {
            (CmdletAction::PopLocation, Some((rest, last))) => {
                (vec![last.to_owned()], rest.to_owned())
            }
            (CmdletAction::PopLocation, None) if stack.is_empty() => return,
            (CmdletAction::PopLocation, None) => (vec![Placeholder::Unknown.into()], stack),
            (CmdletAction::PushLocation, _) if self.consume_fuel(stack.len()) => (
                self.resolve_items(invocation, &old_state).paths,
                format!("{stack}\n{}", old_state.logical_cwd.display()),
            ),
            _ => (self.resolve_items(invocation, &old_state).paths, stack),
        };
        if invocation
            .items
            .as_known_text()
            .is_none_or(|text| text.contains(GLOB_CHARACTERS))
            || self.sink != Sink::Agent
        {
            invocation.mark_unverified("it is not a standalone change to one literal directory");
        }
        match invocation.items.as_known_text() {
            Some("-" | "+") => targets = vec![Placeholder::Unknown.into()],
            _ if invocation.items.texts.is_empty() && action == CmdletAction::SetLocation => {
                targets.push(
                    self.get_home_directory()
                        .unwrap_or(Placeholder::Unknown.into()),
                )
            }
            _ if invocation.items.texts.is_empty() && action == CmdletAction::PushLocation => {
                let stack = Value::new(&stack, Certainty::Known);
                return scope.states.0[0].set_variable(LOCATION_STACK_VARIABLE, stack);
            }
            _ => {}
        }
        let mut states = States::default();
        let mut may_fail = targets.is_empty();
        for target in targets {
            let mut new_state = self.enter_directory(&old_state, &target);
            may_fail |= !self.host.is_directory(&new_state.cwd)
                && !self.is_recently_created(&new_state.cwd);
            new_state.set_variable(
                LOCATION_STACK_VARIABLE,
                Value::new(&stack, Certainty::Known),
            );
            states = states.union(States::from_state(new_state));
            invocation
                .effects
                .side_effects
                .push(Effect::ChangeDirectory(target));
        }
        if may_fail || !self.is_certain_location_change(invocation, &states) {
            old_state.is_unlikely |= !may_fail;
            states = states.union(States::from_state(old_state));
        }
        scope.states = states.union(States(scope.states.0.split_off(1)));
    }

    /// Returns true if `invocation` cannot fail to enter the existing directory of `new_states`.
    fn is_certain_location_change(
        &self,
        invocation: &CmdletInvocation,
        new_states: &States,
    ) -> bool {
        // After a gap, a block may end early, so its intermediate locations stay possible.
        self.trace.gaps.is_empty()
            && !self.frame.has_opaque_parent
            && invocation.effects.unverified_reason.is_none()
            && invocation.bound_parameters.parameters.len() == 1
            && invocation
                .items
                .as_known_text()
                .is_some_and(is_plain_relative_path)
            && matches!(new_states.0.as_slice(), [state] if self.is_stable_directory(&state.cwd))
    }

    /// Returns true if a recent step creates `directory` or a path inside it.
    fn is_recently_created(&self, directory: &Path) -> bool {
        self.trace.steps.iter().rev().take(MAX_CREATION_SEARCH_STEPS).any(|step| {
            step.effects.side_effects.iter().any(|effect| matches!(effect, Effect::Create(path) if step.resolve_path(path).starts_with(directory)))
        })
    }
}
