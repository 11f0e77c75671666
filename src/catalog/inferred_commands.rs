//! The commands that an invocation may start beyond those in its effects.
//!
//! These are heuristics. They may restrict a call but must never support a grant.

use super::roles::{ProgramRole, extract_program_name, get_role, is_utility};
use super::{
    Arg, CommandEffects, ExecutionHost, GitInvocation, Source, UnverifiedReason, parse_arguments,
};
use crate::word_set::WordSet;

/// Package managers that run an installed program when the subcommand is not one of their own.
const PROGRAM_RUNNING_PACKAGE_MANAGERS: WordSet = WordSet::new("pnpm yarn bun");

/// Package manager subcommands that are also the names of programs, besides the general utilities.
const LINK_SUBCOMMANDS: WordSet = WordSet::new("ln unlink");

/// Programs whose `run` operand names a pod instead of an image.
const KUBERNETES_CLIENTS: WordSet = WordSet::new("kubectl oc k");

pub struct InferredCommand<'a> {
    pub program: &'a str,
    pub args: &'a [Arg],
    pub confidence: Confidence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confidence {
    Possible,
    Certain,
}

impl<'a> InferredCommand<'a> {
    fn from_argv(argv: &'a [Arg], confidence: Confidence) -> Option<Self> {
        let (program, args) = argv.split_first()?;
        Some(Self {
            program: &program.text,
            args,
            confidence,
        })
    }
}

/// Lists the command `argv` itself, then each command that it may start. `effects` are those of `argv`.
pub fn infer_commands<'a>(
    argv: &'a [Arg],
    effects: &'a CommandEffects,
) -> Vec<InferredCommand<'a>> {
    let Some(command) = InferredCommand::from_argv(argv, Confidence::Certain) else {
        return Vec::from_iter(infer_script(effects));
    };
    let name = extract_program_name(command.program);
    let args = command.args;
    let commands = [
        Some(command),
        infer_script(effects),
        infer_package_program(name, args),
        infer_image_entrypoint(name, args, effects),
        infer_submodule_command(name, args),
        infer_wrapped_command(name, argv, effects),
    ];
    commands.into_iter().flatten().collect()
}

fn infer_script(effects: &CommandEffects) -> Option<InferredCommand<'_>> {
    let code = effects.code.as_ref()?;
    let Source::File(script) = &code.source else {
        return None;
    };
    Some(InferredCommand {
        program: &script.text,
        args: &code.arguments,
        confidence: Confidence::Certain,
    })
}

/// Splits `args` before the first operand, for a program whose options come first.
fn split_at_operands<'a>(name: &str, args: &'a [Arg]) -> (&'a [Arg], &'a [Arg]) {
    let operand_count = parse_arguments(name, args).map_or(0, |parsed| parsed.operands.len());
    args.split_at(args.len() - operand_count)
}

/// `yarn jest` runs an installed program, unless the word is one of the package manager's subcommands.
fn infer_package_program<'a>(name: &str, args: &'a [Arg]) -> Option<InferredCommand<'a>> {
    if !PROGRAM_RUNNING_PACKAGE_MANAGERS.contains(name) {
        return None;
    }
    let (_, mut operands) = split_at_operands(name, args);
    for (subcommand, word_count) in [("workspace", 2), ("run", 1)] {
        if operands.first()?.text == subcommand {
            operands = operands.get(word_count..)?;
        }
    }
    let ProgramRole::Tool(manager) = get_role(name) else {
        return None;
    };
    let command = InferredCommand::from_argv(operands, Confidence::Certain)?;
    let is_reserved = manager
        .reserved_subcommands
        .is_some_and(|reserved| reserved.contains(command.program));
    if is_reserved || is_utility(command.program) || LINK_SUBCOMMANDS.contains(command.program) {
        return None;
    }
    Some(command)
}

/// An image is often named for its entrypoint, as in `docker run hashicorp/terraform:1.9 apply`.
fn infer_image_entrypoint<'a>(
    name: &str,
    args: &'a [Arg],
    effects: &CommandEffects,
) -> Option<InferredCommand<'a>> {
    if effects.execution_host != ExecutionHost::Container || KUBERNETES_CLIENTS.contains(name) {
        return None;
    }
    let (leading_args, operands) = split_at_operands(name, args);
    if !leading_args.iter().any(|arg| arg.text == "run") {
        return None;
    }
    let (image, container_args) = operands.split_first()?;
    let program = image
        .text
        .split('@')
        .next()?
        .rsplit('/')
        .next()?
        .split(':')
        .next()?;
    // An explicit command, as in `node:22 npm test`, replaces the image's default.
    if matches!(
        get_role(program),
        ProgramRole::Interpreter | ProgramRole::Unknown
    ) && let Some(first) = container_args.first()
        && (is_utility(&first.text) || !matches!(get_role(&first.text), ProgramRole::Unknown))
    {
        return None;
    }
    Some(InferredCommand {
        program,
        args: container_args,
        confidence: Confidence::Possible,
    })
}

/// The effects of `git submodule foreach` omit a command that discards changes, and report the loss instead.
fn infer_submodule_command<'a>(name: &str, args: &'a [Arg]) -> Option<InferredCommand<'a>> {
    if name != "git" {
        return None;
    }
    let git = GitInvocation::new(args);
    if git.global_args.has_unknown_option || git.get_subcommand() != "submodule" {
        return None;
    }
    let foreach_args = get_args_after(args, "foreach")?;
    let option_count = foreach_args
        .iter()
        .take_while(|arg| arg.text.starts_with('-'))
        .count();
    InferredCommand::from_argv(&foreach_args[option_count..], Confidence::Certain)
}

/// An unknown program may be a wrapper, for which the words after `--` are a command.
fn infer_wrapped_command<'a>(
    name: &str,
    argv: &'a [Arg],
    effects: &CommandEffects,
) -> Option<InferredCommand<'a>> {
    let wrapped_argv = get_args_after(argv, "--")?;
    if effects.unverified_reason != Some(UnverifiedReason::Unlisted)
        || !matches!(get_role(name), ProgramRole::Unknown)
    {
        return None;
    }
    InferredCommand::from_argv(wrapped_argv, Confidence::Possible)
}

/// Returns the words of `args` after the first one that equals `marker`.
fn get_args_after<'a>(args: &'a [Arg], marker: &str) -> Option<&'a [Arg]> {
    let index = args.iter().position(|arg| arg.text == marker)?;
    Some(&args[index + 1..])
}
