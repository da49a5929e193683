//! A hook spends its time mapping its own code, so a release build keeps that code together.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=link/hot.ld");
    let is = |name: &str, value: &str| var(name).is_ok_and(|set| set == value);
    // mold and gold cannot read the script, and only this target's own linker has been tried.
    let has_other_linker = var("RUSTC_LINKER").is_ok()
        || var("CARGO_ENCODED_RUSTFLAGS").is_ok_and(|flags| flags.contains("link"))
        || var("MOLD_PATH").is_ok();
    if is("PROFILE", "release")
        && is("TARGET", "x86_64-unknown-linux-gnu")
        && !has_other_linker
        && let Ok(project) = var("CARGO_MANIFEST_DIR")
    {
        println!("cargo::rustc-link-arg-bins=-T{project}/link/hot.ld");
    }
}
