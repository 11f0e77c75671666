//! Blocks `bash -c '…'`, which hides its command from the allowlist and from every other rule.
//! Instead, run the command itself, or a scratch script through `--scratch-run`.

use crate::catalog::LauncherKind;
use crate::policy::call::Call;
use crate::policy::finding::Finding;
use crate::policy::rule::{Rule, RuleClass};
use crate::policy::shapes;

pub const RULE: Rule = Rule {
    overrides_nested_findings: true,
    ..Rule::new("shell_wrapper", RuleClass::Steer, check_call)
};

fn check_call(call: &Call) -> Option<Finding> {
    let wrapper = call.invocations().find(|shell| {
        let is_unwrapped =
            shell.launcher_kind == LauncherKind::Direct && shapes::is_simple_command(&shell.site);
        is_unwrapped
            && shell.is_program("bash sh")
            && shell
                .get_argument_words()
                .first()
                .is_some_and(|option| option.matches_literal("-c"))
    })?;
    if call.has_opaque_expansion() {
        return None;
    }
    let message = format!(
        "`{} -c` hides its command from the allowlist and from every rule. Run the command itself. If it needs a \
         shell of its own, write it to a scratch script and run `{} --scratch-run {}/<name>.sh`.",
        wrapper.get_program_name(),
        call.format_gate_command(),
        call.get_config().get_first_scratch_dir()
    );
    Finding::create_block(wrapper.span, message)
}
