//! The `-h` and `help` forms, which print usage text and destroy nothing.

use crate::catalog::spec::options::{Dialect, parse};
use crate::catalog::spec::program::{OperandSpec, ProgramSpec};
use crate::catalog::{Arg, Hazard};
use crate::word_set::WordSet;

/// Programs for which `-h` is the help option in any position. For others it may name a host.
const SHORT_HELP_PROGRAMS: WordSet = WordSet::new(
    "terraform tofu terragrunt pulumi cdk aws-cdk cdktf sam azd eksctl gcloud az \
                                   rclone mc s3cmd s5cmd restic borg kubectl oc k helm minikube k3d vagrant",
);

/// Returns true if `args` makes the program `name` print help. `entry` is the entry that `args`
/// matches.
pub fn is_help_request(name: &str, entry: &ProgramSpec, args: &[Arg]) -> bool {
    // `shutdown -h` halts, and `rsync -h` formats numbers.
    let has_help_forms = match entry.operands {
        _ if SHORT_HELP_PROGRAMS.contains(name) || !entry.subcommand.is_empty() => true,
        OperandSpec::Destroys(loss, _) => loss.hazard != Hazard::System,
        _ => false,
    };
    match args {
        [.., previous, last] if name == "aws" && last.text == "help" && is_operand(previous) => {
            return true;
        }
        _ if !has_help_forms => return false,
        [first, topic, ..] if first.text == "help" && is_operand(topic) => return true,
        _ => {}
    }
    let Some(index) = args
        .iter()
        .take_while(|arg| arg.text != "--")
        .position(|arg| arg.text == "-h")
    else {
        return false;
    };
    let is_value = parse(entry, Dialect::Gnu, args)
        .options
        .iter()
        .any(|option| option.value == Some("-h"));
    !is_value
        && (SHORT_HELP_PROGRAMS.contains(name) || !args.get(index + 1).is_some_and(is_operand))
}

fn is_operand(arg: &Arg) -> bool {
    !arg.text.starts_with('-')
}
