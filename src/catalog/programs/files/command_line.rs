//! Programs that list, copy, move, link or remove files.

use crate::catalog::Arg;
use crate::catalog::command_line::CommandLine;
use crate::shell::Shell;

impl<'a> CommandLine<'a> {
    pub fn is_move(self) -> bool {
        self.is_program("mv")
    }

    pub fn is_no_clobber_move(self) -> bool {
        self.is_move()
            && matches!(
                self.parse_arguments()
                    .find_last_option("-n --no-clobber -f --force"),
                Some("-n" | "--no-clobber")
            )
    }

    pub fn is_copy(self) -> bool {
        self.is_program("cp Copy-Item")
    }

    /// Returns true if removing files is the program's purpose, rather than a side effect.
    pub fn is_remove(self) -> bool {
        self.is_program("rm")
    }

    /// Returns true for `rmdir` in bash. In PowerShell, `rmdir` is an alias of `Remove-Item`.
    pub fn is_empty_directory_removal(self) -> bool {
        self.shell == Shell::Bash && self.is_program("rmdir")
    }

    /// Returns true if a recursive removal may traverse a Windows junction.
    pub fn can_follow_junctions(self) -> bool {
        self.shell == Shell::PowerShell
            || matches!(self.get_program(), "cmd" | "robocopy" | "forfiles")
    }

    /// Returns true if the program expands wildcards itself. Its effects represent one as an unknown suffix.
    pub fn has_builtin_wildcard_expansion(self) -> bool {
        self.shell == Shell::PowerShell || self.is_program("cmd")
    }

    pub fn is_find(self) -> bool {
        self.is_program("find")
    }

    /// Returns true if a directory traversal follows symlinks. Returns `None` for a program other than `find` or `fd`.
    pub fn is_traversal_following_symlinks(self) -> Option<bool> {
        if self.is_find() {
            Some(self.has_argument("-L -follow"))
        } else if self.is_program("fd fdfind") {
            Some(self.parse_arguments().has("-L --follow"))
        } else {
            None
        }
    }

    /// Returns the patterns of the `-name` and `-iname` tests of `find` that are not negated.
    pub fn list_find_name_patterns(self) -> Vec<&'a str> {
        let mut patterns = Vec::new();
        for words in self.argv.windows(3) {
            let is_negated = matches!(words[0].text.as_str(), "!" | "-not");
            if !is_negated && matches!(words[1].text.as_str(), "-name" | "-iname") {
                patterns.push(words[2].text.as_str());
            }
        }
        patterns
    }

    /// Returns the destination operand if it becomes a link. `is_symlink` tests a source operand.
    pub fn find_created_link(self, is_symlink: impl Fn(&str) -> bool) -> Option<&'a Arg> {
        if !self.is_program("ln cp") {
            return None;
        }
        let parsed = self.parse_arguments();
        let (destination, sources) = parsed.operands.split_last()?;
        if sources.is_empty() {
            return None;
        }
        let creates_link = self.is_program("ln")
            || parsed.has("-s -l")
            || (parsed.has("-P -a -r -R") && sources.iter().any(|source| is_symlink(&source.text)));
        if creates_link {
            Some(*destination)
        } else {
            None
        }
    }

    /// Returns true if the program can write decompressed data to stdout.
    pub fn is_decompressor(self) -> bool {
        self.is_program(
            "zcat gzcat gunzip gzip pigz unpigz bzcat bunzip2 bzip2 xzcat unxz xz zstdcat unzstd zstd unzip",
        )
    }
}
