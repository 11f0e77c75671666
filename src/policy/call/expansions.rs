//! Finds the expansions in a call, and decides when they disable a rule.

use super::Call;
use crate::shell::{OpaqueKind, PartKind, Shell, SubstitutionStyle, WordPart};

impl<'a> Call<'a> {
    /// Returns the first expansion that rule `expansion` blocks. In PowerShell, that is the first
    /// `$` that expands.
    pub fn find_expansion(&self) -> Option<&'a WordPart> {
        self.parts()
            .find(|part| match (&part.kind, self.get_shell()) {
                (PartKind::Parameter { name, braced }, Shell::Bash) => {
                    *braced || name.starts_with(|c: char| c == '_' || c.is_ascii_alphabetic())
                }
                (PartKind::Substitution { style, .. }, Shell::Bash) => {
                    matches!(
                        style,
                        SubstitutionStyle::Dollar | SubstitutionStyle::ProcessInput
                    )
                }
                (
                    PartKind::Parameter { .. }
                    | PartKind::Opaque {
                        kind: OpaqueKind::Expansion,
                        ..
                    },
                    _,
                ) => true,
                (PartKind::Substitution { style, .. }, Shell::PowerShell) => {
                    *style == SubstitutionStyle::Dollar
                }
                _ => false,
            })
    }

    pub fn has_substitution(&self) -> bool {
        self.parts()
            .any(|part| matches!(part.kind, PartKind::Substitution { .. }))
    }

    /// Returns true if rules that cannot analyze expansions must skip this call. If rule
    /// `expansion` is off, they check the literal words instead, so that an expansion cannot bypass
    /// them.
    pub fn has_opaque_expansion(&self) -> bool {
        match self.get_shell() {
            Shell::PowerShell => self.find_expansion().is_some(),
            Shell::Bash => {
                self.context.blocks_expansions
                    && (self.find_expansion().is_some() || self.has_substitution())
            }
        }
    }
}
