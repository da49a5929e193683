//! A job's worktree: making it, committing what is in it, and taking it away.

mod brought;
mod commit;
mod leftovers;
mod make;
mod place;
mod submodules;

pub use commit::{commit, ensure_on_branch, is_merging, remove_stale_locks};
pub use leftovers::keep_leftovers;
pub use make::{prepare, scratch};
pub use place::{Worktree, clear_away, discard};
pub use submodules::rescue;
