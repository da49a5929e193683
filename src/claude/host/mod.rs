//! A running Claude Code, as its environment, its process and its own files show it.

pub mod env;
pub mod lineage;
pub mod session_file;
pub mod shell_env;
pub mod stubs;
pub mod tasks;
pub mod traces;
