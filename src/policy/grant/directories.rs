//! Verifies working directories, from which programs load configuration that can execute other
//! programs.

use std::path::{Path, PathBuf};

use super::{GrantVerifier, VerificationResult};
use crate::fs::read_text;

impl GrantVerifier<'_, '_, '_> {
    /// Verifies a directory change from `cwd` to `word`, and returns the resolved directory.
    pub(super) fn verify_directory_change(
        &mut self,
        cwd: &Path,
        word: &str,
    ) -> VerificationResult<PathBuf> {
        let scratch_reads = self.write_set.scratch_read_count;
        let path = self.verify_read(cwd, word)?;
        self.write_set.scratch_read_count = scratch_reads;
        if self.write_set.entry_command_count > 0 && !path.is_dir() {
            self.write_set.uninspected_directories.push(path.clone());
        }
        Ok(path)
    }

    /// Checks that a program started in `cwd` loads only this project's configuration.
    pub(super) fn check_in_project(&self, cwd: &Path) -> VerificationResult {
        let project = self.call.project;
        if project.path_policy().is_scratch(cwd) {
            return self.reject_step("it would load its configuration from a scratch dir, which is writable without a prompt");
        }
        if self
            .write_set
            .uninspected_directories
            .iter()
            .any(|directory| cwd.starts_with(directory))
        {
            return self.reject_step(
                "an earlier command may have created another project in its working directory",
            );
        }
        if !project.roots.is_in_project_repository(cwd) {
            return self.reject_step("it would run in another project or repository");
        }
        Ok(())
    }

    /// Returns the root of the submodule that contains `cwd`, or else the project root.
    pub(super) fn get_checkout_root<'p>(&'p self, cwd: &'p Path) -> &'p Path {
        self.find_submodule_root(cwd)
            .unwrap_or(self.call.project.root())
    }

    pub(super) fn find_submodule_root<'p>(&self, cwd: &'p Path) -> Option<&'p Path> {
        let project = self.call.project;
        let root = project.roots.find_submodule_root(cwd)?;
        if project.path_policy().is_scratch(cwd) {
            None
        } else {
            Some(root)
        }
    }

    /// Fails if a toolchain file in `cwd` or an ancestor may specify a path, whose programs
    /// rustup's proxies would execute.
    pub(super) fn check_rust_toolchain_file(&self, cwd: &Path) -> VerificationResult {
        let files = cwd.ancestors().flat_map(|directory| {
            ["rust-toolchain", "rust-toolchain.toml"].map(|name| directory.join(name))
        });
        for file in files.filter(|file| file.exists()) {
            // An escape sequence could encode the `path` key.
            let is_safe = file.is_file()
                && read_text(&file)
                    .is_ok_and(|text| !text.contains("path") && !text.contains(['/', '\\']));
            if !is_safe {
                return self
                    .reject_step("the project's toolchain file may name a program of its own");
            }
        }
        Ok(())
    }
}
