//! The fixture tree that every call starts from. It is stored in memory, so that recreating it
//! spawns no process.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

use guard_kit::internals::fs::get_mode;
use guard_kit::internals::path;

pub const FIXTURE_ROOT: &str = "/top";
pub const HOME: &str = "/top/home";
pub const REPO: &str = "/top/repo";
pub const WORKTREE: &str = "/top/wt";

/// Creates the fixture. Each file has unique content, so that none is mistaken for a copy of
/// another.
const FIXTURE_SCRIPT: &str = r#"
set -e
put() { for f; do mkdir -p -- "$(dirname -- "$f")"; n=$((n + 1)); printf 'text %s\nend of %s\n' $n $n > "$f"; done; }
mkdir -p /own/git /own/guard-kit
printf '[user]\nname = t\nemail = t@example.invalid\n[gc]\nauto = 0\n[maintenance]\nauto = false\n' > /own/git/config
printf '[pack]\nthreads = 1\n[index]\nthreads = 1\n[core]\neditor = true\n' >> /own/git/config
cd /top
put home/doc.txt outside/only.txt outside/sub/a.txt
mkdir repo; cd repo; git init -q -b main --template=
printf '.env\ndata/\n*.log\nnode_modules/\n.tmp/\n' > .gitignore
put clean.md edited.md staged.md both.md gone.md src/lib.rs src/main.rs 'src/old name.rs' docs/guide.md
ln -s clean.md tracked-link
git add -A; git commit -qm first; git branch merged; git worktree add -q ../wt -b side
git switch -qc topic; put clean.md draft.md data/a.dat topic.md; git add -Af; git commit -qm topic
git switch -qc quiet main; put .env quiet.md; git add -Af; git commit -qm quiet
git switch -q --detach main; put tagged.md; git add -A; git commit -qm tagged; git tag -am one v1
git switch -q main; put docs/guide.md later.md; git add -A; git commit -qm second
put src/lib.rs stashed.md; git stash -qu; put edited.md; git stash -q
put draft.md edited.md notes/a.txt src/main.rs fresh.txt
tar cf /tmp/pack.tar draft.md edited.md notes src/main.rs fresh.txt; zip -qr /tmp/pack.zip draft.md notes src/main.rs
rm fresh.txt; mv /tmp/pack.tar /tmp/pack.zip .
put staged.md both.md added.md; git add staged.md both.md added.md; rm gone.md
put both.md edited.md src/main.rs src/new.rs draft.md draft.md~ notes/a.txt notes/b.txt notes/deep/c.txt notes/.hidden
put backup/a.txt backup/notes/a.txt backup/extra.txt backup/draft.md run.sh intended.md
put .env data/a.dat data/raw/b.dat debug.log node_modules/p/i.js .tmp/scratch.txt
put 'two words.txt' words.txt ./-rf 'é*.txt' "it's" $'odd/line\nbreak' $'odd/\xff' 'odd/[a]'
git add -N intended.md; gzip -c run.sh > draft.md.gz; head -c 140000 /dev/urandom > data/large.bin
printf 'draft.md\nnotes/a.txt\n' > list; mkdir hollow
chmod 755 run.sh; chmod 600 .env; chmod 444 notes/b.txt; chmod 700 notes/deep
ln -s draft.md link; ln -s ../outside out; ln -s nowhere dangling; ln -s ../../outside/only.txt notes/far
git init -q --template= nested; put nested/a.md; git -C nested add -A; git -C nested commit -qm first
put ../wt/clean.md ../wt/staged.md ../wt/new.md ../wt/.env; git -C ../wt add staged.md
git reflog expire --expire=now HEAD $(git for-each-ref --format='%(refname)' refs/heads); git gc -q
"#;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    Directory { mode: u32 },
    File { mode: u32, bytes: Vec<u8> },
    Link(Vec<u8>),
}

impl Entry {
    pub fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Directory { .. } => None,
            Self::File { bytes, .. } | Self::Link(bytes) => Some(bytes),
        }
    }
}

/// Entries keyed by path bytes, so a directory sorts before its contents.
pub type Tree = BTreeMap<Vec<u8>, Entry>;

pub fn build_tree() -> Tree {
    assert!(
        Command::new("bash")
            .args(["-c", FIXTURE_SCRIPT])
            .status()
            .unwrap()
            .success()
    );
    read_tree()
}

pub fn read_tree() -> Tree {
    let mut tree = Tree::new();
    let mut pending = vec![PathBuf::from(FIXTURE_ROOT)];
    while let Some(directory) = pending.pop() {
        for entry in fs::read_dir(directory)
            .into_iter()
            .flatten()
            .map(Result::unwrap)
        {
            let path = entry.path();
            let metadata = entry.metadata().unwrap();
            let mode = get_mode(&metadata);
            let entry = if metadata.is_dir() {
                pending.push(path.clone());
                Entry::Directory { mode }
            } else if metadata.is_symlink() {
                Entry::Link(fs::read_link(&path).unwrap().into_os_string().into_vec())
            } else {
                Entry::File {
                    mode,
                    bytes: fs::read(&path).unwrap_or_default(),
                }
            };
            tree.insert(path.into_os_string().into_vec(), entry);
        }
    }
    tree
}

pub fn clear_directory(directory: impl AsRef<Path>) {
    for path in fs::read_dir(directory)
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
    {
        if fs::remove_file(&path)
            .or_else(|_| fs::remove_dir_all(&path))
            .is_err()
        {
            assert!(
                Command::new("chmod")
                    .args(["-R", "u+rwx"])
                    .arg(&path)
                    .status()
                    .unwrap()
                    .success()
            );
            fs::remove_dir_all(path).unwrap();
        }
    }
}

pub fn write_tree(tree: &Tree) {
    [FIXTURE_ROOT, "/tmp"].into_iter().for_each(clear_directory);
    for (path, entry) in tree {
        let path = path::from_bytes(path);
        match entry {
            Entry::Directory { mode } => fs::create_dir(&path)
                .and_then(|()| fs::set_permissions(&path, Permissions::from_mode(*mode))),
            Entry::Link(target) => symlink(path::from_bytes(target), &path),
            Entry::File { mode, bytes } => File::create(&path).and_then(|mut file| {
                file.write_all(bytes)?;
                // Derive the mtime from the content, because rsync skips a file with the same size
                // and mtime.
                let seconds = (1 << 30)
                    + bytes
                        .iter()
                        .take(20)
                        .fold(0, |sum, &b| (sum * 31 + u64::from(b)) % 99_991);
                file.set_modified(UNIX_EPOCH + Duration::from_secs(seconds))?;
                file.set_permissions(Permissions::from_mode(*mode))
            }),
        }
        .unwrap();
    }
}
