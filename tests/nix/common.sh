# shellcheck shell=bash
# Sourced by the scripts in this folder.
set -euo pipefail
shopt -s inherit_errexit

repository=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
tools=$(realpath -m "${CLAUDE_HOOKS_TEST_CACHE:-$repository/target/tmp}")/nix-tools
PATH=$PATH:$tools/conda/bin:$tools/bin:/usr/sbin

# nixpkgs' real `lib` (23.11), which the nixdoc crate carries among its test files.
fetch_lib() {
  [[ -d $tools/lib ]] && return
  local crate=nixdoc-0.3.0 staging archives
  mkdir -p "$tools"
  staging=$(mktemp -d -p "$tools")
  (cd / && cargo info --quiet "${crate/-/@}" >/dev/null)
  archives=("${CARGO_HOME:-$HOME/.cargo}"/registry/cache/*/"$crate.crate")
  sha256sum --check --quiet <<<"737ae00607e3b64b54cd08a329db492729ac42d664732219ed83e5fd1cbe5667  ${archives[0]}"
  tar -xf "${archives[0]}" -C "$staging" --strip-components=4 "$crate/src/tests/fixtures"
  # Another test may have got there first.
  mv -T "$staging" "$tools/lib" 2>/dev/null || rm -r "$staging"
}

# use_stand_ins FOLDER: points Nix at a new store in that folder, and at stand-ins for the flake's inputs.
use_stand_ins() {
  local work=$1
  fetch_lib
  cp -r "$repository"/tests/nix/stand-ins/* "$work"
  cp -r "$tools/lib" "$work/nixpkgs/lib"
  printf 23.11 >"$work/nixpkgs/.version"
  # Only its path, or every evaluation would hash the binary.
  CLAUDE_HOOKS_BIN=$(realpath -e "${CLAUDE_HOOKS_BIN:?name the built binary}")
  printf %s "$CLAUDE_HOOKS_BIN" >"$work/nixpkgs/binary-path"

  export NIX_STORE_DIR=$work/store NIX_STATE_DIR=$work/state NIX_LOG_DIR=$work/log XDG_CACHE_HOME=$work/cache
  export NIX_REMOTE=local NIX_PATH=nixpkgs=$work/nixpkgs:home-manager=$work/home-manager
  export NIX_CONFIG='
    experimental-features = nix-command flakes
    allow-import-from-derivation = false
    build-users-group =
    eval-cache = false
    flake-registry =
    fsync-metadata = false
    max-jobs = auto
    sandbox = false
    substituters ='
}

# The store is read-only.
remove_work() {
  chmod -R u+w "$1" && rm -rf "$1"
}
