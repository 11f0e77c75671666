//! A temporary home directory and repository, and a bubblewrap sandbox that runs programs in them.
//! The real-CLI suites share it.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use tempfile::TempDir;

/// Paths inside the sandbox. Only `WRITABLE_ROOT` is writable.
const WRITABLE_ROOT: &str = "/smoke";
pub const REPO: &str = "/smoke/repo";
/// The plugin marketplace, as a clone of this repository provides it.
pub const MARKETPLACE: &str = "/kit";
pub const BUNDLE: &str = "/smoke/the bundle";
const BIN_DIRECTORY: &str = "/programs";

pub struct Sandbox {
    temp_dir: TempDir,
    pub launch_dir: String,
    /// Read-only bind mounts, as pairs of a host path and a sandbox path.
    pub mounts: Vec<(PathBuf, PathBuf)>,
    pub search_path: Vec<PathBuf>,
    pub variables: Vec<(&'static str, &'static str)>,
}

fn get_source_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Returns the path of the binary under test.
fn get_gate_path() -> PathBuf {
    env::var_os("SMOKE_GATE").map_or(env!("CARGO_BIN_EXE_gate").into(), PathBuf::from)
}

impl Sandbox {
    /// Creates a repository that tracks `a.txt` and `sub/b.txt`, and ignores `.tmp/`. PATH has
    /// `gate`, and this test binary as `smoke`.
    pub fn create_repository() -> Self {
        let mut sandbox = Self {
            temp_dir: TempDir::new().unwrap(),
            launch_dir: REPO.to_owned(),
            mounts: [
                ".claude-plugin",
                "gemini-extension.json",
                "hooks",
                "templates",
            ]
            .map(|name| (get_source_path(name), Path::new(MARKETPLACE).join(name)))
            .into(),
            search_path: [BIN_DIRECTORY, "/usr/bin", "/bin"]
                .map(PathBuf::from)
                .into(),
            variables: vec![
                ("HOME", "/smoke/home"),
                ("SHELL", "/bin/bash"),
                ("LANG", "C.UTF-8"),
            ],
        };
        sandbox
            .mounts
            .push((sandbox.to_host_path("../passwd"), "/etc/passwd".into()));
        sandbox
            .write_file("a.txt", "alpha beta\n")
            .write_file("sub/b.txt", "gamma\n")
            .write_file(".gitignore", ".tmp/\n");
        sandbox.write_file("../outside.txt", "canary\n");
        sandbox.write_file("../passwd", "smoke:x:1000:1000::/smoke/home:/bin/bash\n");
        sandbox.write_file(
            "../home/.gitconfig",
            "[user]\nname = smoke\nemail = smoke@example.invalid\n",
        );
        sandbox.run_checked(&[
            "sh",
            "-c",
            "git init -q && git add -A && git commit -qm first",
        ]);
        sandbox
            .with_program("gate", get_gate_path())
            .with_program("smoke", env::current_exe().unwrap())
    }

    pub fn with_program(mut self, name: &str, program: PathBuf) -> Self {
        self.mounts
            .push((program, Path::new(BIN_DIRECTORY).join(name)));
        self
    }

    pub fn without_gate(mut self) -> Self {
        self.mounts
            .retain(|(_, sandbox_path)| *sandbox_path != Path::new(BIN_DIRECTORY).join("gate"));
        self
    }

    /// Builds the release bundle at `BUNDLE`, and removes `gate` from PATH.
    pub fn with_bundle(self) -> Self {
        let binaries = TempDir::new().unwrap();
        for (script, arguments) in [
            (
                "smoke/binaries.sh",
                [get_gate_path(), binaries.path().into()],
            ),
            (
                "release/plugin.sh",
                [binaries.path().into(), self.to_host_path(BUNDLE)],
            ),
        ] {
            assert!(
                Command::new(get_source_path(script))
                    .args(arguments)
                    .status()
                    .unwrap()
                    .success(),
                "{script}"
            );
        }
        self.without_gate()
    }

    /// Removes the binaries from the bundle, as a virus scanner might.
    pub fn remove_bundle_binaries(&self) {
        fs::remove_dir_all(self.to_host_path(BUNDLE).join("plugin/libexec")).unwrap();
    }

    /// Returns the host path for `path`, which is absolute in the sandbox or relative to the
    /// repository.
    pub fn to_host_path(&self, path: &str) -> PathBuf {
        self.temp_dir.path().join(
            Path::new(REPO)
                .join(path)
                .strip_prefix(WRITABLE_ROOT)
                .unwrap(),
        )
    }

    pub fn write_file(&self, path: &str, content: &str) -> &Self {
        let path = self.to_host_path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Returns the content of `path`, or an empty string if it does not exist.
    pub fn read_file(&self, path: &str) -> String {
        fs::read_to_string(self.to_host_path(path)).unwrap_or_default()
    }

    /// Runs `argv` in the sandbox, asserts that it succeeds, and returns its stdout.
    #[track_caller]
    pub fn run_checked(&self, argv: &[&str]) -> String {
        let output = self.run(argv);
        let [stdout, stderr] =
            [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert!(
            output.status.success(),
            "{argv:?}: {}\n{stdout}{stderr}",
            output.status
        );
        stdout.into_owned()
    }

    pub fn run(&self, argv: &[&str]) -> Output {
        let mut bwrap =
            Command::new(which::which("bwrap").expect("the smoke test needs bwrap on PATH"));
        bwrap.args([
            "--unshare-all",
            "--unshare-user",
            "--uid",
            "1000",
            "--gid",
            "1000",
        ]);
        bwrap.args(["--die-with-parent", "--new-session"]);
        bwrap.args(["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"]);
        for system_path in [
            "/usr",
            "/bin",
            "/lib",
            "/lib64",
            "/etc/alternatives",
            "/etc/ld.so.cache",
        ] {
            bwrap.args(["--ro-bind-try", system_path, system_path]);
        }
        for (host_path, sandbox_path) in &self.mounts {
            bwrap.arg("--ro-bind").args([host_path, sandbox_path]);
        }
        bwrap.arg("--bind").arg(self.temp_dir.path()).args([
            WRITABLE_ROOT,
            "--chdir",
            &self.launch_dir,
        ]);
        bwrap.env_clear().envs(self.variables.clone());
        bwrap.env("PATH", env::join_paths(&self.search_path).unwrap());
        bwrap.args(["timeout", "300"]).args(argv).output().unwrap()
    }
}
