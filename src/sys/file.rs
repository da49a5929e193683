//! Reads that cannot hang or balloon, and writes that land whole or not at all.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Once};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, RenameFlags, StatxFlags};

use super::clock::Timestamp;
use crate::text::encoding::{Decoded, Undecodable};

const PAGE_BYTES: u64 = 4096;

/// Opens a regular file and gives its size. A FIFO or a device is refused without blocking.
pub fn open_regular(path: &Path) -> io::Result<(File, u64)> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok((file, metadata.len()))
}

/// A whole file of at most `limit` bytes, or `None` if there is none.
pub fn read(path: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
    let too_large = || io::Error::other(format!("it is larger than {} KiB", limit / 1024));
    let (file, size) = match open_regular(path) {
        Err(error) if is_absent(&error) => return Ok(None),
        opened => opened?,
    };
    if size > limit {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    // Files in /proc give no size, and any file can grow.
    file.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(too_large());
    }
    Ok(Some(bytes))
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// As [`read`], for a file that a person saved.
pub fn read_text(path: &Path, limit: u64) -> io::Result<Option<String>> {
    Ok(read(path, limit)?.map(|bytes| decode(&bytes)))
}

/// Text with `\n` for every line ending, and U+FFFD for what could not be decoded.
pub fn decode(bytes: &[u8]) -> String {
    Decoded::new(bytes).text()
}

/// As [`decode`], for text that must not lose a character.
pub fn decode_strictly(bytes: &[u8]) -> Result<String, Undecodable> {
    let decoded = Decoded::new(bytes);
    decoded.loss().map_or_else(|| Ok(decoded.text()), Err)
}

/// The entries of a folder, in no order; none if it cannot be read.
pub fn list(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

/// What a file is named after, such as the 3 in `3.json`.
pub fn named_after<T: FromStr>(path: &Path, ending: &str) -> Option<T> {
    path.file_name()?.to_str()?.strip_suffix(ending)?.parse().ok()
}

pub fn modified_at(path: &Path) -> Option<Timestamp> {
    path.metadata().ok()?.modified().ok()?.try_into().ok()
}

/// Unlike [`modified_at`], no copy keeps this, and the Nix store does not reset it.
pub fn changed_at(path: &Path) -> Option<Timestamp> {
    let file = path.metadata().ok()?;
    Timestamp::new(file.ctime(), file.ctime_nsec().try_into().ok()?).ok()
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// A file, a link, or a folder with all that is in it.
pub fn remove(path: &Path) -> io::Result<()> {
    if path.symlink_metadata()?.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
}

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// How well a write survives a power cut. Every kind survives a kill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// As `Volatile`, for a file that is read only under its writer's lock.
    Scratch,
    /// A power cut may leave the file empty. For files that describe a running process.
    Volatile,
    /// A power cut may undo the write. Journalling file systems keep the old content.
    Ordered,
    /// The content is on the disk before it replaces the old.
    Synced,
}

/// Replaces `path` in one step, making private folders for it as needed.
pub fn write_atomic(
    path: &Path,
    content: &[u8],
    mode: u32,
    durability: Durability,
) -> io::Result<()> {
    survive_size_limits();
    if durability == Durability::Scratch && write_over(path, content).is_some() {
        return Ok(());
    }
    let folder = path.parent().unwrap_or(Path::new("."));
    let create = || tempfile::NamedTempFile::new_in(folder);
    let mut temporary = create().or_else(|_| create_private_dir(folder).and_then(|()| create()))?;
    temporary.as_file_mut().write_all(content)?;
    if mode != 0o600 {
        let permissions = Permissions::from_mode(mode);
        temporary.as_file().set_permissions(permissions)?;
    }
    if durability == Durability::Synced {
        temporary.as_file().sync_all()?;
    }
    // ext4 starts disk I/O when a rename replaces a file, but not when it swaps two.
    // Dropping `temporary` then removes the old content.
    let swap =
        || rustix::fs::renameat_with(CWD, temporary.path(), CWD, path, RenameFlags::EXCHANGE);
    if matches!(durability, Durability::Ordered | Durability::Synced) || swap().is_err() {
        temporary.persist(path)?;
    }
    Ok(())
}

/// Spares making a new file, where one write covers the old content. No kill splits a page.
fn write_over(path: &Path, content: &[u8]) -> Option<()> {
    let flags = OFlags::WRONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?);
    let fits = (file.metadata().ok()?.len()..=PAGE_BYTES).contains(&(content.len() as u64));
    fits.then(|| file.write_all_at(content, 0).ok())?
}

/// Adds to the end of a private file, and gives its new size. A FIFO cannot make it wait.
pub fn append(path: &Path, content: &[u8]) -> io::Result<u64> {
    append_whole(open_to_append(path)?, content)
}

/// Keeps the first `length` bytes of a private file, adds `content`, and gives the new size.
pub fn append_after(path: &Path, length: u64, content: &[u8]) -> io::Result<u64> {
    let file = open_to_append(path)?;
    if file.metadata()?.len() > length {
        file.set_len(length)?;
    }
    append_whole(file, content)
}

/// A full disk takes the start of a line. That is taken back, or it would spoil the next line.
fn append_whole(mut file: File, content: &[u8]) -> io::Result<u64> {
    let written = file.write(content)?;
    if written < content.len() {
        let start = file.stream_position()? - written as u64;
        file.write_all(&content[written..]).inspect_err(|_| drop(file.set_len(start)))?;
    }
    file.seek(SeekFrom::End(0))
}

fn open_to_append(path: &Path) -> io::Result<File> {
    survive_size_limits();
    let flags = OFlags::WRONLY | OFlags::APPEND | OFlags::CREATE | OFlags::NONBLOCK;
    Ok(rustix::fs::open(path, flags | OFlags::CLOEXEC, Mode::RUSR | Mode::WUSR)?.into())
}

/// Puts a file's content on the disk, or a folder's names.
pub fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// When a file or a folder was made, if its file system keeps that. `Metadata::created` never
/// knows it with musl, which Nix and the releases build for.
pub fn born_at(path: &Path) -> Option<Timestamp> {
    let found = rustix::fs::statx(CWD, path, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::BTIME).ok()?;
    let born = (found.stx_mask & StatxFlags::BTIME.bits() != 0).then_some(found.stx_btime)?;
    Timestamp::new(born.tv_sec, born.tv_nsec.try_into().ok()?).ok()
}

/// Puts on the disk all that has been written to the file system that holds `path`.
pub fn sync_file_system(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::syncfs(File::open(path)?)?)
}

/// Dates a file or a folder. Pruning goes by that date.
pub fn set_modified_at(path: &Path, time: Timestamp) {
    if let (Ok(file), Ok(time)) = (File::open(path), time.try_into()) {
        let _ = file.set_modified(time);
    }
}

/// Makes a write past `ulimit -f` an error, where it would be a fatal signal.
fn survive_size_limits() {
    static HANDLER: Once = Once::new();
    HANDLER.call_once(|| {
        let _ = signal_hook::flag::register(
            signal_hook::consts::SIGXFSZ,
            Arc::new(AtomicBool::new(false)),
        );
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scratch_file_holds_only_its_last_content_whether_that_has_grown_or_shrunk() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("scratch");
        for (byte, length) in (b'a'..).zip([10, 10, 11, 9, 5000, 4096, 0]) {
            write_atomic(&path, &vec![byte; length], 0o600, Durability::Scratch).unwrap();
            assert_eq!(fs::read(&path).unwrap(), vec![byte; length]);
        }
    }
}
