//! The `chmod` forms that a grant level can cover.

use crate::catalog::levels::FileEdit;
use crate::catalog::levels::require_condition;
use crate::catalog::validation::require_literal;
use crate::catalog::{Arg, Effect, UnverifiedReason};
use crate::word_set::WordSet;

pub fn parse_chmod(args: &[Arg]) -> Result<FileEdit, UnverifiedReason> {
    let (mode, files) = args.split_first().ok_or(UnverifiedReason::Unlisted)?;
    require_condition(
        WordSet::new("+x u+x ug+x a+x 755 644").contains(require_literal(mode)?),
        &mode.text,
        "is not a listed mode",
    )?;
    let mut uses = Vec::new();
    for file in files {
        require_condition(
            !file.text.starts_with('-'),
            &file.text,
            "is not a listed option",
        )?;
        uses.push(Effect::Create(file.text.clone()));
    }
    Ok(FileEdit {
        side_effects: uses,
        required_absent_paths: Vec::new(),
        makes_executable: true,
    })
}
