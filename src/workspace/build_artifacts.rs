//! The directories and file types that build tools and package managers regenerate.

use std::fs;
use std::io::Read;
use std::path::Path;

use crate::fs::open_regular_file;
use crate::word_set::WordSet;
use Confidence::{Certain, High, Low, RemoteOnly};
use Contents::{Output, ToolManaged};

/// How much evidence a directory needs, besides its name and markers, to count as a build artifact.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confidence {
    /// No further evidence is required, even if the parent directory is unknown.
    Certain,
    /// It contains no tracked file.
    High,
    /// It contains no tracked file, and git ignores it.
    Low,
    /// It counts only on another machine, where neither markers nor git can be checked.
    RemoteOnly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// Dependencies or a cache, in a layout that the tool owns.
    ToolManaged,
    /// Build output, in a directory where users and their programs also write files.
    Output,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Artifact {
    pub confidence: Confidence,
    pub contents: Contents,
}

struct ArtifactRule {
    artifact: Artifact,
    /// Space-separated path suffixes. A leading `*` matches any start of the last component.
    names: &'static str,
    /// Space-separated file names, of which one must be beside or inside the directory. Empty requires none.
    markers: &'static str,
}

const fn create_rule(
    confidence: Confidence,
    contents: Contents,
    names: &'static str,
    markers: &'static str,
) -> ArtifactRule {
    ArtifactRule {
        artifact: Artifact {
            confidence,
            contents,
        },
        names,
        markers,
    }
}

/// The first matching rule applies. Most names are checked against the templates of github/gitignore, and
/// `.cache/uv` against uv's storage reference. The other per-user caches, the subdirectories of `.terraform` and
/// the markers are not checked against their tools' manuals.
const ARTIFACT_RULES: &[ArtifactRule] = &[
    create_rule(
        Certain,
        ToolManaged,
        "node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .DS_Store",
        "",
    ),
    // JavaScript
    create_rule(
        High,
        ToolManaged,
        "bower_components jspm_packages .pnpm-store .next .nuxt .nitro .svelte-kit .angular .turbo .parcel-cache \
         .vite .swc .docusaurus .nyc_output .sass-cache .vscode-test storybook-static .nx/cache .nx/workspace-data \
         .yarn/cache .yarn/unplugged .vitepress/cache .vitepress/dist .vuepress/dist .npm/_cacache .npm/_npx",
        "",
    ),
    // Python
    create_rule(
        High,
        ToolManaged,
        ".venv .tox .nox .eggs *.egg-info __pypackages__ .pytype .pixi/envs htmlcov",
        "",
    ),
    // Infrastructure. The rest of `.terraform` is state: the backend and the selected workspace.
    create_rule(
        High,
        ToolManaged,
        ".terraform/providers .terraform/plugins .terraform/modules .terragrunt-cache cdk.out .aws-sam packer_cache",
        "",
    ),
    // Compiled languages
    create_rule(
        High,
        ToolManaged,
        ".gradle/caches .gradle/wrapper .cxx .externalNativeBuild .dart_tool DerivedData Carthage/Build .stack-work \
         dist-newstyle .zig-cache zig-cache elm-stuff .elixir_ls nimcache CMakeFiles",
        "",
    ),
    create_rule(
        High,
        Output,
        "zig-out cmake-build-debug cmake-build-release",
        "",
    ),
    // Per-user caches
    create_rule(
        High,
        ToolManaged,
        ".cache/pip .cache/uv .cache/go-build .cache/yarn .cache/ms-playwright .cargo/registry Library/Caches",
        "",
    ),
    // Common words, with a marker that identifies the tool
    create_rule(High, ToolManaged, "venv env .env", "pyvenv.cfg"),
    create_rule(
        High,
        ToolManaged,
        "target/debug target/release",
        ".fingerprint .rustc_info.json",
    ),
    create_rule(
        High,
        Output,
        "target",
        "Cargo.toml pom.xml build.sbt project.clj",
    ),
    create_rule(
        High,
        Output,
        "build",
        "CMakeCache.txt build.ninja build.gradle build.gradle.kts pubspec.yaml",
    ),
    create_rule(
        High,
        Output,
        "_build",
        "mix.exs dune-project rebar.config conf.py",
    ),
    create_rule(High, ToolManaged, "deps", "mix.exs"),
    create_rule(High, ToolManaged, "_opam", "dune-project"),
    create_rule(High, ToolManaged, ".build", "Package.swift"),
    create_rule(High, ToolManaged, "Pods", "Podfile.lock"),
    create_rule(
        High,
        ToolManaged,
        ".gradle",
        "build.gradle build.gradle.kts settings.gradle settings.gradle.kts",
    ),
    create_rule(
        High,
        ToolManaged,
        "obj",
        "project.assets.json *.csproj *.fsproj *.vbproj",
    ),
    create_rule(High, ToolManaged, "vendor/bundle", "ruby"),
    // Common words, with a marker that also occurs beside hand-written directories
    create_rule(Low, Output, "bin", "*.csproj *.fsproj *.vbproj"),
    create_rule(
        Low,
        Output,
        "build dist",
        "package.json pyproject.toml setup.py setup.cfg",
    ),
    create_rule(
        Low,
        Output,
        "build",
        "CMakeLists.txt meson.build Podfile.lock",
    ),
    create_rule(Low, Output, "dist", "go.mod deno.json tsconfig.json"),
    create_rule(
        Low,
        Output,
        "out",
        "tsconfig.json next.config.js next.config.mjs next.config.ts foundry.toml",
    ),
    create_rule(
        Low,
        Output,
        ".output out-tsc .serverless .cache",
        "package.json",
    ),
    create_rule(Low, Output, "coverage", "lcov.info coverage-final.json"),
    create_rule(Low, ToolManaged, "vendor", "composer.lock modules.txt"),
    create_rule(Low, ToolManaged, "Library", "ProjectSettings"),
    create_rule(Low, ToolManaged, ".gradle .astro .expo", ""),
    create_rule(
        RemoteOnly,
        Output,
        "target dist build venv .cache .gradle",
        "",
    ),
];

/// Directories whose files belong to an installed package and not to the user, even if git does not track them.
pub const DEPENDENCY_DIRECTORIES: WordSet = WordSet::new("node_modules site-packages vendor");

/// Path globs of the generated directories that a search for secret files skips. They would exhaust its entry
/// budget, and contain none of the user's secrets.
pub const SECRET_SEARCH_EXCLUSIONS: [&str; 8] = [
    "*/node_modules",
    "*/site-packages",
    "*/__pycache__",
    "*/.git/objects",
    "*/.next",
    "*/target/debug",
    "*/target/release",
    "*/vendor/bundle",
];

const CACHE_TAG_SIGNATURE: &[u8; 43] = b"Signature: 8a477f597d28d172789f06886806bc55";

/// Extensions of files that only a compiler, a linker or a packager writes.
const COMPILED_EXTENSIONS: WordSet = WordSet::new(
    "o obj a lib so dylib dll exe pdb rlib rmeta d class jar war pyc pyo whl beam hi wasm node map tsbuildinfo",
);

/// Extensions that bundlers write, and that users write too.
const BUNDLED_EXTENSIONS: WordSet = WordSet::new("js mjs cjs css html");

/// Files that a tool writes at the root of a directory that it manages.
const TOOL_METADATA_FILES: WordSet = WordSet::new("CACHEDIR.TAG README.md pyvenv.cfg");

impl ArtifactRule {
    fn matches_name(&self, directory: &Path) -> bool {
        let Some(file_name) = directory.file_name().and_then(|name| name.to_str()) else {
            return false;
        };
        self.names
            .split_ascii_whitespace()
            .any(|name| match name.strip_prefix('*') {
                Some(suffix) => file_name.ends_with(suffix),
                None => name.ends_with(file_name) && directory.ends_with(name),
            })
    }

    fn has_marker(&self, directory: &Path) -> bool {
        self.markers.is_empty()
            || self
                .markers
                .split_ascii_whitespace()
                .any(|marker| match marker.strip_prefix('*') {
                    Some(suffix) => has_sibling_with_suffix(directory, suffix),
                    None => {
                        directory.with_file_name(marker).exists() || directory.join(marker).exists()
                    }
                })
    }
}

fn has_sibling_with_suffix(directory: &Path, suffix: &str) -> bool {
    let Some(Ok(siblings)) = directory.parent().map(fs::read_dir) else {
        return false;
    };
    siblings.flatten().any(|entry| {
        entry
            .file_name()
            .as_encoded_bytes()
            .ends_with(suffix.as_bytes())
    })
}

/// Classifies a local `directory` by its name and markers.
pub fn classify_by_name(directory: &Path) -> Option<Artifact> {
    let mut local_rules = ARTIFACT_RULES
        .iter()
        .filter(|rule| rule.artifact.confidence != RemoteOnly);
    local_rules
        .find(|rule| rule.matches_name(directory) && rule.has_marker(directory))
        .map(|rule| rule.artifact)
}

/// Classifies a local `directory` by its name, its markers and its `CACHEDIR.TAG`.
pub fn classify_directory(directory: &Path) -> Option<Artifact> {
    let by_name = classify_by_name(directory);
    let Ok((mut tag_file, _)) = open_regular_file(&directory.join("CACHEDIR.TAG")) else {
        return by_name;
    };
    let mut signature = [0; CACHE_TAG_SIGNATURE.len()];
    if tag_file.read_exact(&mut signature).is_err() || signature != *CACHE_TAG_SIGNATURE {
        return by_name.or(Some(Artifact {
            confidence: Low,
            contents: Output,
        }));
    }
    // Cargo tags `target`, which still receives other programs' files.
    let default_contents = if directory.ends_with("target") {
        Output
    } else {
        ToolManaged
    };
    Some(Artifact {
        confidence: High,
        contents: by_name.map_or(default_contents, |artifact| artifact.contents),
    })
}

/// Returns true if the last component of `path` is an artifact in any parent directory.
pub fn is_certain_artifact(path: &Path) -> bool {
    ARTIFACT_RULES
        .iter()
        .any(|rule| rule.artifact.confidence == Certain && rule.matches_name(path))
}

/// Returns true if `path`, which is on another machine, is an artifact by its name alone.
pub fn is_remote_artifact(path: &Path) -> bool {
    // A clone may be nested under a directory named `build`, so only certain names count as ancestors.
    path.ancestors().any(is_certain_artifact)
        || ARTIFACT_RULES.iter().any(|rule| {
            rule.artifact.confidence != Low && rule.markers.is_empty() && rule.matches_name(path)
        })
}

/// Returns true if the lowercase extension of `file` is in `extensions`.
pub fn has_extension(file: &Path, extensions: WordSet) -> bool {
    file.extension()
        .is_some_and(|extension| extensions.contains(&extension.to_string_lossy().to_lowercase()))
}

/// Returns true for names such as `server.log`, `server.log.1` and `nohup.out`.
pub fn is_log_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let unrotated_name = name
        .trim_end_matches(".gz")
        .trim_end_matches(|c: char| c.is_ascii_digit() || ".-".contains(c));
    match unrotated_name.strip_suffix(".log") {
        // A numeric name such as `000003.log` is a database's write-ahead log.
        Some(stem) => !stem.bytes().all(|byte| byte.is_ascii_digit()),
        None => name == "nohup.out",
    }
}

pub fn is_compiled_file(file: &Path) -> bool {
    has_extension(file, COMPILED_EXTENSIONS)
}

/// Returns true if `file` has a type that builds typically write.
pub fn is_typical_output(file: &Path) -> bool {
    is_compiled_file(file) || has_extension(file, BUNDLED_EXTENSIONS)
}

/// Returns true if `file`, at the root of a tool-managed directory, is the tool's metadata.
pub fn is_tool_metadata(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with('.') || TOOL_METADATA_FILES.contains(&name)
}
