//! `status.dir`: a file per channel, for dashboards that read files.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::view::Channel;
use super::{SessionState, Source, StatusView};
use crate::sys::clock::Timestamp;
use crate::sys::file::{self, Durability};
use crate::text;

const MAX_NAME_BYTES: usize = 200;

/// Several processes may mirror to one folder. The last to stop removes the files, which would go stale.
pub struct Mirror {
    folder: PathBuf,
    /// A shared lock on the folder, by which each writer can tell whether it is the last.
    shared_lock: Option<File>,
    last_failure: Option<String>,
}

/// A file that holds anything else is not ours, and is never removed.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ChannelFile {
    state: SessionState,
    source: Source,
    since: Timestamp,
}

impl Mirror {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, shared_lock: None, last_failure: None }
    }

    /// Gives the failure to report, unless it is the same as last time.
    pub fn update(&mut self, view: &StatusView) -> Option<String> {
        let failure = self.write(view).err().map(|error| format!("status.dir: {error:#}"));
        let earlier = std::mem::replace(&mut self.last_failure, failure.clone());
        failure.filter(|failure| Some(failure) != earlier.as_ref())
    }

    fn write(&mut self, view: &StatusView) -> Result<()> {
        fs::create_dir_all(&self.folder)
            .with_context(|| format!("cannot create {}", self.folder.display()))?;
        if self.shared_lock.is_none() {
            self.shared_lock =
                File::open(&self.folder).ok().filter(|folder| folder.try_lock_shared().is_ok());
        }
        let mut old = self.own_files();
        let mut outcome = Ok(());
        for (name, &Channel { state, source, since }) in &view.channels {
            let (path, content) =
                (self.folder.join(file_name(name)), ChannelFile { state, source, since });
            if old.remove(&path).as_ref() != Some(&content) {
                outcome = outcome.and(save(&path, &content));
            }
        }
        for path in old.keys() {
            let _ = fs::remove_file(path);
        }
        outcome
    }

    fn own_files(&self) -> HashMap<PathBuf, ChannelFile> {
        let paths = file::list(&self.folder);
        let paths = paths.filter(|path| path.extension().is_some_and(|ending| ending == "json"));
        let content = |path: &Path| serde_json::from_slice(&file::read(path, 1024).ok()??).ok();
        paths.filter_map(|path| content(&path).map(|content| (path, content))).collect()
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        if self.shared_lock.as_ref().is_some_and(|folder| folder.try_lock().is_err()) {
            return;
        }
        for path in self.own_files().keys() {
            let _ = fs::remove_file(path);
        }
    }
}

fn save(path: &Path, content: &ChannelFile) -> Result<()> {
    let json = serde_json::to_string(content)? + "\n";
    file::write_atomic(path, json.as_bytes(), 0o644, Durability::Ordered)
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Percent-encodes whatever is not plainly harmless, so that no two channels share a file.
fn file_name(channel: &str) -> String {
    let mut name = String::new();
    for c in channel.chars() {
        if c.is_alphanumeric() || c == '_' || (!name.is_empty() && "-. @+".contains(c)) {
            name.push(c);
        } else {
            name.extend(c.to_string().bytes().map(|byte| format!("%{byte:02X}")));
        }
    }
    if name.len() > MAX_NAME_BYTES {
        name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
        name = format!("{name}~{}", &text::fingerprint(channel)[..16]);
    }
    name + ".json"
}
