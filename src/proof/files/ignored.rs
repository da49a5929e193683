//! What git says of the project at the start. It is never asked again.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::FilesError;
use super::conventions::{self, Conventions, Kind};
use crate::sys::git::{self, Call, Deadline};
use crate::workspace::Checkout;

/// What git ignores, and the files and folders that look generated but that git tracks.
pub fn ask_git(
    work_folder: &Path,
    conventions: &Conventions,
    deadline: Deadline,
) -> Result<(BTreeSet<PathBuf>, BTreeSet<PathBuf>), FilesError> {
    let Some(checkout) = Checkout::around(work_folder) else { return Ok(Default::default()) };
    let within = work_folder.strip_prefix(&checkout.root).unwrap_or(work_folder);
    // From the top, since git cannot list from inside an ignored folder.
    let list = |args: &[&str]| -> Result<Vec<PathBuf>, FilesError> {
        let list = Call::in_folder(&checkout.root).output(args, &[], deadline)?;
        let paths = git::entries(&list).map(|path| Path::new(OsStr::from_bytes(path)));
        Ok(paths.filter_map(|path| Some(path.strip_prefix(within).ok()?.into())).collect())
    };
    let ignored =
        list(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])?;
    // Git also lists a folder that is not ignored itself if all that it now holds is.
    let parents: BTreeSet<PathBuf> =
        ignored.iter().filter_map(|path| Some(path.parent()?.into())).collect();
    let ignored = ignored.into_iter().filter(|path| !parents.contains(path)).collect();
    let tracked = list(&["ls-files", "-z"])?;
    let folders: BTreeSet<&Path> = tracked.iter().filter_map(|path| path.parent()).collect();
    let folders: BTreeSet<&Path> = folders.into_iter().flat_map(Path::ancestors).collect();
    let is_generated = |folder: &Path| conventions::is_generated(folder, &|_| false);
    // A `node_modules` among the tests is a fixture, but not the tests of one that is committed.
    let is_fixture = |folder: &Path| {
        let above = folder.ancestors().filter(|above| is_generated(above)).last();
        above.is_some_and(|above| conventions.kind(above, true) == Some(Kind::Support))
    };
    let own_folders = folders.into_iter().filter(|folder| {
        conventions::is_output_folder(folder) || (is_generated(folder) && is_fixture(folder))
    });
    let own_files = tracked.iter().map(PathBuf::as_path).filter(|path| {
        conventions.kind(path, false) == Some(Kind::Leftover)
            && conventions.kind(path, true) == Some(Kind::Support)
    });
    Ok((ignored, own_folders.chain(own_files).map(PathBuf::from).collect()))
}
