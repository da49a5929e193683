//! Build folders outside the project. A build of the old code that was left in one would look
//! newer than the real source, and the user's next run would use it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::proof::check::Check;
use crate::proof::files::is_output_folder;
use crate::sys::file;

const MAX_CONFIG_BYTES: u64 = 1 << 20;

/// Those that a variable, the check's command, Cargo's config or a link such as `target` names.
pub fn outside(check: &Check<'_>, top: &Path) -> Vec<PathBuf> {
    let (root, variables) = (&check.job.root, check.variables());
    let is_for_builds = |name: &OsString| {
        name.to_str()
            .is_some_and(|name| name.ends_with("TARGET_DIR") || name.ends_with("BUILD_DIR"))
    };
    let in_variables = variables.iter().filter(|(name, _)| is_for_builds(name));
    let words = check.line.split(|c: char| c.is_whitespace() || "\"';&|()".contains(c));
    let in_command = words
        .filter(|word| ["build", "target"].iter().any(|name| word.to_lowercase().contains(name)))
        .filter_map(|word| word.rsplit('=').next());
    let variable = |wanted: &str| variables.iter().find(|(name, _)| name == wanted);
    let cargo_home = variable("CARGO_HOME").map(|(_, folder)| PathBuf::from(folder));
    let cargo_home = cargo_home.or_else(|| Some(Path::new(&variable("HOME")?.1).join(".cargo")));
    let cargo_folders = root.ancestors().map(|above| above.join(".cargo")).chain(cargo_home);

    let mut folders: Vec<PathBuf> = (in_variables.map(|(_, folder)| root.join(folder)))
        .chain(in_command.map(|word| root.join(word)))
        .chain(cargo_folders.flat_map(|folder| named_by_cargo(&folder)))
        .chain(file::list(root).chain(file::list(top)).filter(|path| is_output_folder(path)))
        .filter_map(|path| path.canonicalize().ok())
        .filter(|path| path.is_dir() && !path.starts_with(top) && !top.starts_with(path))
        .collect();
    folders.sort();
    folders.dedup_by(|inner, outer| inner.starts_with(outer));
    folders
}

fn named_by_cargo(folder: &Path) -> Vec<PathBuf> {
    let read = |name| file::read_text(&folder.join(name), MAX_CONFIG_BYTES).ok()?;
    let text = read("config").or_else(|| read("config.toml")).unwrap_or_default();
    let config: serde_json::Value = toml::from_str(&text).unwrap_or_default();
    let named = ["target-dir", "build-dir"].map(|key| config["build"][key].as_str());
    // What follows a placeholder lies inside what comes before it.
    let home = folder.to_string_lossy();
    let fixed_start = |path: &str| {
        let path = path.replace("{cargo-cache-home}", &home);
        Some(folder.join("..").join(path.split('{').next().filter(|start| !start.is_empty())?))
    };
    named.into_iter().flatten().filter_map(fixed_start).collect()
}
