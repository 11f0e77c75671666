//! The table of families, which maps a program's name to its entries.

use std::sync::OnceLock;

use super::{
    builtins, cloud, containers, databases, encodings, files, filters, forges, gate, git, hosting,
    interpreters, kubernetes, launchers, network, packages, rtk, scripted, search, system,
    toolchains, windows, wrappers,
};
use crate::catalog::ProgramGroup;
use crate::catalog::roles::SubcommandTool;
use crate::catalog::spec::program::ProgramSpec;
use crate::word_set::{FilteredWordSet, HashedWord, WordSet};

/// Entries that are built together. `programs` lets a call build only the families that it needs.
pub struct ProgramFamily {
    pub programs: FilteredWordSet,
    pub coverage: Coverage,
    pub build_entries: EntryBuilder,
}

type EntryBuilder = fn() -> Vec<ProgramSpec>;

/// How much of an invocation's effects a family's entries specify.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    /// Every effect of each listed form, so that the form can be granted.
    Complete(ProgramGroup),
    /// Like `Complete`, but few forms are listed, and an allow entry may cover any other.
    OpenEnded(ProgramGroup),
    /// Only the known effects. The entries grant nothing, and an allow entry may cover any form.
    Partial,
}

impl ProgramFamily {
    const fn new_complete(
        group: ProgramGroup,
        programs: WordSet<'static>,
        build_entries: EntryBuilder,
    ) -> Self {
        Self {
            programs: FilteredWordSet::new(programs),
            coverage: Coverage::Complete(group),
            build_entries,
        }
    }

    const fn new_open_ended(
        group: ProgramGroup,
        programs: WordSet<'static>,
        build_entries: EntryBuilder,
    ) -> Self {
        Self {
            programs: FilteredWordSet::new(programs),
            coverage: Coverage::OpenEnded(group),
            build_entries,
        }
    }

    const fn new_partial(programs: WordSet<'static>, build_entries: EntryBuilder) -> Self {
        Self {
            programs: FilteredWordSet::new(programs),
            coverage: Coverage::Partial,
            build_entries,
        }
    }

    /// Returns the group under which the entries are granted, or `None` for a partial family.
    pub fn get_grant_group(&self) -> Option<ProgramGroup> {
        match self.coverage {
            Coverage::Complete(group) | Coverage::OpenEnded(group) => Some(group),
            Coverage::Partial => None,
        }
    }
}

/// A program is in at most one family that grants, and in any number of partial ones.
/// If two partial entries match equally long subcommands, the later one applies.
pub static FAMILIES: &[ProgramFamily] = &[
    ProgramFamily::new_complete(
        ProgramGroup::Shell,
        builtins::PROGRAMS,
        builtins::build_entries,
    ),
    ProgramFamily::new_complete(
        ProgramGroup::Shell,
        wrappers::PROGRAMS,
        wrappers::build_entries,
    ),
    ProgramFamily::new_complete(ProgramGroup::Text, search::PROGRAMS, search::build_entries),
    ProgramFamily::new_complete(
        ProgramGroup::Text,
        filters::PROGRAMS,
        filters::build_entries,
    ),
    ProgramFamily::new_complete(
        ProgramGroup::Text,
        scripted::PROGRAMS,
        scripted::build_entries,
    ),
    ProgramFamily::new_complete(
        ProgramGroup::Files,
        files::listing::PROGRAMS,
        files::listing::build_entries,
    ),
    ProgramFamily::new_complete(ProgramGroup::Git, git::PROGRAMS, git::build_entries),
    ProgramFamily::new_complete(
        ProgramGroup::Writes,
        files::writes::PROGRAMS,
        files::writes::build_entries,
    ),
    ProgramFamily::new_complete(
        ProgramGroup::Network,
        forges::queries::PROGRAMS,
        forges::queries::build_entries,
    ),
    ProgramFamily::new_complete(
        ProgramGroup::Text,
        encodings::PROGRAMS,
        encodings::build_entries,
    ),
    ProgramFamily::new_complete(
        ProgramGroup::System,
        system::queries::PROGRAMS,
        system::queries::build_entries,
    ),
    ProgramFamily::new_complete(
        ProgramGroup::Toolchains,
        toolchains::queries::PROGRAMS,
        toolchains::queries::build_entries,
    ),
    ProgramFamily::new_open_ended(
        ProgramGroup::Toolchains,
        toolchains::versions::PROGRAMS,
        toolchains::versions::build_entries,
    ),
    ProgramFamily::new_open_ended(
        ProgramGroup::System,
        system::hardware::PROGRAMS,
        system::hardware::build_entries,
    ),
    ProgramFamily::new_open_ended(ProgramGroup::Shell, rtk::PROGRAMS, rtk::build_entries),
    ProgramFamily::new_open_ended(
        ProgramGroup::Network,
        kubernetes::queries::PROGRAMS,
        kubernetes::queries::build_entries,
    ),
    ProgramFamily::new_open_ended(
        ProgramGroup::Network,
        cloud::queries::PROGRAMS,
        cloud::queries::build_entries,
    ),
    ProgramFamily::new_open_ended(
        ProgramGroup::Toolchains,
        gate::PROGRAMS,
        gate::build_entries,
    ),
    ProgramFamily::new_partial(gate::ALL_NAMES, gate::build_partial_entries),
    ProgramFamily::new_partial(git::PROGRAMS, git::changes::build_entries),
    ProgramFamily::new_partial(interpreters::PROGRAMS, interpreters::build_entries),
    ProgramFamily::new_partial(launchers::PROGRAMS, launchers::build_entries),
    ProgramFamily::new_partial(
        packages::runners::PROGRAMS,
        packages::runners::build_entries,
    ),
    ProgramFamily::new_partial(rtk::PROGRAMS, rtk::build_partial_entries),
    ProgramFamily::new_partial(network::remote::PROGRAMS, network::remote::build_entries),
    ProgramFamily::new_partial(
        containers::launchers::PROGRAMS,
        containers::launchers::build_entries,
    ),
    ProgramFamily::new_partial(
        kubernetes::launchers::PROGRAMS,
        kubernetes::launchers::build_entries,
    ),
    ProgramFamily::new_partial(git::hazards::PROGRAMS, git::hazards::build_entries),
    ProgramFamily::new_partial(
        databases::clients::PROGRAMS,
        databases::clients::build_entries,
    ),
    ProgramFamily::new_partial(
        databases::migrations::PROGRAMS,
        databases::migrations::build_entries,
    ),
    ProgramFamily::new_partial(
        containers::hazards::PROGRAMS,
        containers::hazards::build_entries,
    ),
    ProgramFamily::new_partial(
        kubernetes::hazards::PROGRAMS,
        kubernetes::hazards::build_entries,
    ),
    ProgramFamily::new_partial(cloud::PROGRAMS, cloud::build_entries),
    ProgramFamily::new_partial(cloud::compute::PROGRAMS, cloud::compute::build_entries),
    ProgramFamily::new_partial(
        hosting::credentials::PROGRAMS,
        hosting::credentials::build_entries,
    ),
    ProgramFamily::new_partial(
        forges::credentials::PROGRAMS,
        forges::credentials::build_entries,
    ),
    ProgramFamily::new_partial(forges::hazards::PROGRAMS, forges::hazards::build_entries),
    ProgramFamily::new_partial(
        hosting::hosted_databases::PROGRAMS,
        hosting::hosted_databases::build_entries,
    ),
    ProgramFamily::new_partial(
        hosting::platforms::PROGRAMS,
        hosting::platforms::build_entries,
    ),
    ProgramFamily::new_partial(
        packages::publishing::PROGRAMS,
        packages::publishing::build_entries,
    ),
    ProgramFamily::new_partial(system::hazards::PROGRAMS, system::hazards::build_entries),
    ProgramFamily::new_partial(files::hazards::PROGRAMS, files::hazards::build_entries),
    ProgramFamily::new_partial(
        network::transfers::PROGRAMS,
        network::transfers::build_entries,
    ),
    ProgramFamily::new_partial(windows::PROGRAMS, windows::build_entries),
];

/// Returns the entries of `FAMILIES[index]`, and builds them on first use.
fn get_entries(index: usize) -> &'static [ProgramSpec] {
    const FAMILY_COUNT: usize = FAMILIES.len();
    static ENTRIES: [OnceLock<Vec<ProgramSpec>>; FAMILY_COUNT] =
        [const { OnceLock::new() }; FAMILY_COUNT];
    ENTRIES[index].get_or_init(FAMILIES[index].build_entries)
}

/// Returns the group and the entries of each family that grants.
pub fn iter_complete_families() -> impl Iterator<Item = (ProgramGroup, &'static [ProgramSpec])> {
    FAMILIES
        .iter()
        .enumerate()
        .filter_map(|(index, family)| Some((family.get_grant_group()?, get_entries(index))))
}

/// Returns the group and the entries of the family that can grant the program `name`.
pub fn find_complete_family(name: &str) -> Option<(ProgramGroup, &'static [ProgramSpec])> {
    let name = HashedWord::new(name);
    for (index, family) in FAMILIES.iter().enumerate() {
        if let Some(group) = family.get_grant_group()
            && family.programs.contains(name)
        {
            return Some((group, get_entries(index)));
        }
    }
    None
}

/// Returns true if the program `name` is in a family with [`Coverage::OpenEnded`].
pub fn is_open_ended(name: &str) -> bool {
    let name = HashedWord::new(name);
    FAMILIES.iter().any(|family| {
        matches!(family.coverage, Coverage::OpenEnded(_)) && family.programs.contains(name)
    })
}

/// Returns the entries of each partial family that lists the program `name`.
pub fn list_partial_entries(name: &str) -> impl Iterator<Item = &'static ProgramSpec> {
    let name = HashedWord::new(name);
    FAMILIES
        .iter()
        .enumerate()
        .filter(move |(_, family)| {
            family.coverage == Coverage::Partial && family.programs.contains(name)
        })
        .flat_map(|(index, _)| get_entries(index))
}

/// Builds the entries of every partial family.
#[cfg(test)]
pub fn build_partial_entries() -> impl Iterator<Item = ProgramSpec> {
    FAMILIES
        .iter()
        .filter(|family| family.coverage == Coverage::Partial)
        .flat_map(|family| (family.build_entries)())
}

/// Returns the subcommand tables of all families.
pub fn list_tools() -> impl Iterator<Item = &'static SubcommandTool> {
    [
        git::subcommands::TOOLS,
        forges::subcommands::TOOLS,
        toolchains::subcommands::TOOLS,
        packages::subcommands::TOOLS,
        containers::subcommands::TOOLS,
        kubernetes::subcommands::TOOLS,
        cloud::subcommands::TOOLS,
    ]
    .into_iter()
    .flatten()
}
