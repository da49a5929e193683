//! A mount namespace in which a folder's writes go elsewhere.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::unistd::{getegid, geteuid};

use super::View;

const NONE: Option<&str> = None;

/// On success, this process and its children can no longer write in the view's real folders.
pub fn enter(view: &View, scratch: &Path) -> Result<()> {
    // Root needs no user namespace, and would lose its power over other users' files in one.
    if unshare(CloneFlags::CLONE_NEWNS).is_err() {
        enter_user_namespace().context("user namespaces are not allowed here")?;
    }
    mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NONE)
        .context("mounts cannot be kept private here")?;
    std::env::set_current_dir(scratch)?;
    let git_dir = view.git_dirs.iter().map(|git_dirs| &git_dirs.common);
    for (number, folder) in git_dir.chain([&view.top]).chain(&view.builds).enumerate() {
        let folder = folder.as_path();
        cover(folder, &number.to_string())
            .with_context(|| format!("cannot mount an overlay on {}", folder.display()))?;
    }
    Ok(())
}

/// We stay who we are. The powers that it gives are lost when the command starts.
fn enter_user_namespace() -> Result<()> {
    let (user, group) = (geteuid(), getegid());
    unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    Ok(())
}

/// `layers` names a new folder in the current one, since a comma or a colon in a longer path would
/// end the mount's option.
fn cover(folder: &Path, layers: &str) -> Result<()> {
    ensure!(!holds_mounts(folder)?, "it would hide what is mounted inside");
    fs::create_dir(layers)?;
    // The writes cannot go to NFS, or to a container's own overlay.
    mount_overlay(folder, layers).or_else(|_| {
        mount(Some("tmpfs"), layers, Some("tmpfs"), MsFlags::empty(), Some("mode=700"))?;
        mount_overlay(folder, layers)
    })
}

fn mount_overlay(folder: &Path, layers: &str) -> Result<()> {
    let [lower, upper, work] = ["lower", "upper", "work"].map(|name| format!("{layers}/{name}"));
    symlink(folder, &lower)?;
    fs::create_dir(&work)?;
    fs::create_dir(&upper)?;
    // The overlay's top takes its owner and mode from here. Only root can give a folder away.
    let real = folder.metadata()?;
    let _ = chown(&upper, Some(real.uid()), Some(real.gid()));
    fs::set_permissions(&upper, real.permissions())?;
    // Without `volatile`, the end of the command would wait for the whole disk to be synced.
    let options = format!("lowerdir={lower},upperdir={upper},workdir={work},userxattr,volatile");
    mount(Some("overlay"), folder, Some("overlay"), MsFlags::empty(), Some(options.as_str()))?;
    // The kernel makes these with no permissions, and the watchdog must be able to remove them.
    for inner in ["work", "work/incompat", "work/incompat/volatile"] {
        let _ = fs::set_permissions(Path::new(&work).join(inner), Permissions::from_mode(0o700));
    }
    Ok(())
}

fn holds_mounts(folder: &Path) -> Result<bool> {
    let inside = format!("{}/", folder.display()).replace(' ', r"\040");
    let mounts = fs::read("/proc/self/mounts")?;
    let is_inside = |line: &str| line.split(' ').nth(1).is_some_and(|at| at.starts_with(&inside));
    Ok(String::from_utf8_lossy(&mounts).lines().any(is_inside))
}
