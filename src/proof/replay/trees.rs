//! The edits that turn the work into the two trees that a replay runs the check on.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

use super::result::Doubt;
use crate::proof::files::{Baseline, Comparison, Reversal, Version};
use crate::proof::survey::{Changes, Checkpoint, Known, Survey};
use crate::proof::{EvidenceFolder, Job};
use crate::sys::private_view::{Edit, GitDirs, Scratch};
use crate::sys::stored_path::{self, StoredPath};
use crate::workspace::{Checkout, Checkpoints, TreeId};

/// For each look at the files.
const TIME_LIMIT: Duration = Duration::from_secs(120);

pub struct Trees {
    pub place: Place,
    pub original_tests: Vec<Edit>,
    pub without_work: Result<Vec<Edit>, Doubt>,
    pub changed_tests: Changes,
    pub has_agents_tests: bool,
}

pub struct Place {
    /// The worktree's top, or outside git the folder itself.
    pub top: PathBuf,
    /// Where the check runs, from `top`.
    pub folder: PathBuf,
    pub git_dirs: Option<GitDirs>,
    pub scratch: Scratch,
}

impl Trees {
    pub fn of(job: &Job<'_>, survey: &Survey) -> Result<Self, Doubt> {
        if let Some(Known::Unknown(cause)) = &survey.files {
            return Err(Doubt::not_run(cause));
        }
        Self::make(job, survey.checkpoint.as_ref()).map_err(Doubt::not_run)
    }

    fn make(job: &Job<'_>, checkpoint: Option<&Checkpoint>) -> Result<Self> {
        let (evidence, time_limit) =
            (EvidenceFolder(job.subject.folder.clone()), job.time_for(TIME_LIMIT)?);
        let baseline = Baseline::load(&evidence.proof_files())?;
        let comparison = baseline.compare(&job.root, time_limit)?;
        let (original, place) = (comparison.original_tests()?, Place::of(job)?);
        let maker = Maker {
            place: &place,
            checkpoints: evidence.checkpoints(),
            start: checkpoint.map(|checkpoint| &checkpoint.base),
            time_limit,
            files_made: Cell::new(0),
        };
        let new_tests = original.has_agents_tests.then_some(&comparison);
        Ok(Self {
            original_tests: maker.original_tests(original.files)?,
            without_work: match checkpoint {
                Some(_) => maker.without_work(new_tests).map_err(Doubt::not_run),
                None => Err(Doubt::OutsideGit),
            },
            changed_tests: Changes::first_of(original.changes),
            has_agents_tests: original.has_agents_tests,
            place,
        })
    }
}

impl Place {
    fn of(job: &Job<'_>) -> Result<Self> {
        let root = job.root.canonicalize()?;
        let checkout = Checkout::around(&root);
        let top = checkout.as_ref().map_or(root.clone(), |checkout| checkout.root.clone());
        let git_dirs =
            checkout.filter(|checkout| !checkout.common_dir().starts_with(&top)).map(|it| {
                GitDirs {
                    own: StoredPath::new(&it.git_dir),
                    common: StoredPath::new(it.common_dir()),
                }
            });
        // The temporary folder is often in memory, so it comes second.
        let parents = [job.subject.folder.clone(), std::env::temp_dir()];
        let parent =
            parents.iter().flat_map(|it| it.canonicalize()).find(|it| !it.starts_with(&top));
        let parent = parent.context("the state folder and TMPDIR both lie inside the project")?;
        let scratch = Scratch::inside(&parent)
            .with_context(|| format!("cannot write in {}", parent.display()))?;
        Ok(Self { folder: root.strip_prefix(&top)?.into(), top, git_dirs, scratch })
    }

    /// `path` starts at the folder where the check runs, and may lead up from there.
    fn path_from_top(&self, path: &Path) -> Result<PathBuf> {
        let whole = stored_path::plain(&self.top.join(&self.folder).join(path));
        let within = whole.strip_prefix(&self.top).map(Path::to_owned);
        within.map_err(|_| anyhow!("{} lies outside the project", path.display()))
    }

    fn path_from_folder(&self, path: &Path) -> PathBuf {
        let shared = self.folder.iter().zip(path).take_while(|(one, other)| one == other).count();
        let ups = self.folder.iter().skip(shared).map(|_| "..".as_ref());
        ups.chain(path.iter().skip(shared)).collect()
    }
}

struct Maker<'a> {
    place: &'a Place,
    checkpoints: Checkpoints,
    start: Option<&'a Known<TreeId>>,
    time_limit: Duration,
    files_made: Cell<usize>,
}

impl Maker<'_> {
    fn original_tests(&self, files: BTreeMap<PathBuf, Version>) -> Result<Vec<Edit>> {
        let (mut edits, mut not_copied) = (Vec::new(), Vec::new());
        for (path, version) in files {
            let path = self.place.path_from_top(&path)?;
            match version {
                Version::Absent => edits.push(Edit::Remove { path: StoredPath::new(path) }),
                Version::Text(text) => edits.push(self.write(&path, text.as_bytes())?),
                Version::SameAs(copy) => {
                    let bytes = fs::read(copy).with_context(|| no_copy(&path))?;
                    edits.push(self.write(&path, &bytes)?);
                }
                Version::NotCopied => not_copied.push(path),
            }
        }
        if let Some(first) = not_copied.first() {
            let at_start = self.extract(&not_copied).with_context(|| no_copy(first))?;
            for path in &not_copied {
                let copy =
                    at_start.get(path).and_then(Option::as_ref).with_context(|| no_copy(path))?;
                edits.push(put(path, copy));
            }
        }
        Ok(edits)
    }

    /// With no `new_tests`, it is exactly the start.
    fn without_work(&self, new_tests: Option<&Comparison<'_>>) -> Result<Vec<Edit>> {
        // The check itself may have written files since the round's checkpoint.
        let now = self.checkpoints.take(&self.place.top, self.time_limit)?.tree;
        let changed = self.checkpoints.changed_paths(self.start()?, &now, self.time_limit)?;
        let (at_start, mut edits) = (self.extract(&changed)?, Vec::new());
        for path in &changed {
            let copy =
                at_start.get(path).map(|copy| copy.as_deref().with_context(|| no_copy(path)));
            let kept = copy.as_ref().and_then(|copy| copy.as_deref().ok());
            let reversal =
                new_tests.map(|it| it.without_work(&self.place.path_from_folder(path), kept));
            match (reversal.unwrap_or(Reversal::Whole), copy) {
                (Reversal::None, _) => {}
                (Reversal::Text(text), _) => edits.push(self.write(path, text.as_bytes())?),
                (Reversal::Whole, Some(copy)) => edits.push(put(path, copy?)),
                (Reversal::Whole, None) => edits.push(Edit::Remove { path: StoredPath::new(path) }),
            }
        }
        Ok(edits)
    }

    fn start(&self) -> Result<&TreeId> {
        let start = self.start.context("the project is not in a git repository")?;
        start.get().map_err(|cause| anyhow!("{cause}"))
    }

    fn extract(&self, paths: &[PathBuf]) -> Result<HashMap<PathBuf, Option<PathBuf>>> {
        let paths: HashSet<&Path> = paths.iter().map(PathBuf::as_path).collect();
        Ok(self.checkpoints.extract(self.start()?, &paths, &self.new_path(), self.time_limit)?)
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> Result<Edit> {
        let (made, now) = (self.new_path(), self.place.top.join(path).symlink_metadata());
        let was_executable =
            now.is_ok_and(|now| now.is_file() && now.permissions().mode() & 0o100 != 0);
        let mode = if was_executable || bytes.starts_with(b"#!") { 0o755 } else { 0o644 };
        fs::write(&made, bytes)
            .and_then(|()| fs::set_permissions(&made, Permissions::from_mode(mode)))
            .with_context(|| format!("cannot write {}", made.display()))?;
        Ok(put(path, &made))
    }

    fn new_path(&self) -> PathBuf {
        let number = self.files_made.replace(self.files_made.get() + 1);
        self.place.scratch.path().join(number.to_string())
    }
}

fn put(path: &Path, content: &Path) -> Edit {
    Edit::Put { path: StoredPath::new(path), content: StoredPath::new(content) }
}

fn no_copy(path: &Path) -> String {
    format!("no copy of {} was kept", path.display())
}
