//! What git says of the project at the start. It is never asked again.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{FilesError, conventions};
use crate::sys::git::{self, Call, Deadline};
use crate::workspace::Checkout;

/// What git ignores, and the folders that look like output but hold tracked files.
pub fn ask_git(
    work_folder: &Path,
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
    let own = folders
        .into_iter()
        .flat_map(Path::ancestors)
        .filter(|folder| conventions::is_output_folder(folder));
    Ok((ignored, own.map(PathBuf::from).collect()))
}
