//! A whole copy of a folder, ignored files and times included, so that builds stay fresh.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{GitDirs, View};
use crate::sys::file;

const MAX_BYTES: u64 = 8 << 30;
const BLOCK_BYTES: u64 = 4096;
/// A folder with one of these has its own path written all over it. Left so, `pip` or `make` in the
/// copy would read and write the original.
const BOUND_TO_PATH: [&str; 2] = ["pyvenv.cfg", "CMakeCache.txt"];
const MAX_REDIRECTED_BYTES: u64 = 1 << 20;

pub struct Copy<'a> {
    original: &'a Path,
    path: PathBuf,
}

pub fn make<'a>(view: &'a View, scratch: &Path) -> Result<Copy<'a>> {
    let original = view.top.as_path();
    if let Some(folder) = view.builds.first() {
        bail!("a copy would share {} with the project", folder.as_path().display());
    }
    let disk = rustix::fs::statvfs(scratch)?;
    let room = MAX_BYTES.min(disk.f_bavail.saturating_mul(disk.f_frsize) / 2);
    let entries = list(original, room)?;
    // Some tools name what they build after the folder.
    let path = scratch.join("copy").join(original.file_name().unwrap_or_default());
    fs::create_dir_all(&path)?;
    let copy = Copy { original, path };
    let paths = entries.iter().map(|(path, _)| path);
    let markers = paths.filter(|path| BOUND_TO_PATH.iter().any(|name| path.ends_with(name)));
    let bound: Vec<&Path> = markers.filter_map(|path| path.parent()).collect();
    for (path, found) in &entries {
        match copy.add(path, found, bound.iter().any(|folder| path.starts_with(folder))) {
            // What we cannot read, the command cannot either.
            Err(error) if is_out_of_reach(&error) => {}
            added => added.with_context(|| format!("cannot copy {}", path.display()))?,
        }
    }
    if let Some(git_dirs) = &view.git_dirs {
        give_own_index(&copy.path, git_dirs, &scratch.join("git")).context("cannot copy .git")?;
    }
    Ok(copy)
}

/// Otherwise git in the copy would write in the real worktree's index.
fn give_own_index(copy: &Path, real: &GitDirs, git_dir: &Path) -> io::Result<()> {
    fs::create_dir(git_dir)?;
    for path in file::list(real.own.as_path()).filter(|path| path.is_file()) {
        fs::copy(&path, git_dir.join(path.file_name().unwrap_or_default()))?;
    }
    fs::write(git_dir.join("commondir"), real.common.as_path().as_os_str().as_bytes())?;
    // It may be a link, and a write would go through that.
    fs::remove_file(copy.join(".git"))?;
    fs::write(copy.join(".git"), [b"gitdir: ", git_dir.as_os_str().as_bytes()].concat())
}

/// Each folder comes before what it holds.
fn list(top: &Path, room: u64) -> Result<Vec<(PathBuf, Metadata)>> {
    let (mut entries, mut folders, mut bytes) = (Vec::new(), vec![PathBuf::new()], 0);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(top.join(&folder)).into_iter().flatten().flatten() {
            let Ok(found) = entry.metadata() else { continue };
            bytes += found.len().max(BLOCK_BYTES);
            ensure!(bytes <= room, "a copy would take more than {} MiB", room >> 20);
            let path = folder.join(entry.file_name());
            folders.extend(found.is_dir().then(|| path.clone()));
            entries.push((path, found));
        }
    }
    Ok(entries)
}

fn is_out_of_reach(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::NotFound)
}

impl Copy<'_> {
    pub fn into_path(self) -> PathBuf {
        self.path
    }

    /// `text`, with the copy's path wherever it has the original's.
    pub fn redirect(&self, text: &OsStr) -> OsString {
        let (text, original) = (text.as_bytes(), self.original.as_os_str().as_bytes());
        let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte);
        let (mut redirected, mut done) = (Vec::new(), 0);
        for start in memchr::memmem::find_iter(text, original) {
            let end = start + original.len();
            if !text[..start].last().into_iter().chain(text.get(end)).any(is_in_name) {
                redirected.extend([&text[done..start], self.path.as_os_str().as_bytes()].concat());
                done = end;
            }
        }
        redirected.extend(&text[done..]);
        OsString::from_vec(redirected)
    }

    fn redirect_text_in(&self, file: &Path) -> io::Result<()> {
        let bytes = fs::read(file)?;
        let redirected = (!bytes.contains(&0)).then(|| self.redirect(OsStr::from_bytes(&bytes)));
        match redirected.filter(|text| text.as_bytes() != bytes) {
            Some(text) => fs::write(file, text.as_bytes()),
            None => Ok(()),
        }
    }

    fn add(&self, path: &Path, found: &Metadata, is_bound: bool) -> io::Result<()> {
        let (from, to) = (self.original.join(path), self.path.join(path));
        if found.is_dir() {
            fs::create_dir(to)
        } else if found.is_symlink() {
            symlink(self.redirect(from.read_link()?.as_os_str()), to)
        } else if found.is_file() {
            fs::copy(from, &to)?;
            if is_bound && found.len() <= MAX_REDIRECTED_BYTES {
                self.redirect_text_in(&to)?;
            }
            // Cargo would take its build for fresh, though the original's path is compiled in.
            let is_rust_source =
                path.extension() == Some("rs".as_ref()) && !path.iter().any(|it| it == "target");
            if is_rust_source { Ok(()) } else { File::open(to)?.set_modified(found.modified()?) }
        } else {
            Ok(())
        }
    }
}
