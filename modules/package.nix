# Call this with `pkgsStatic.callPackage`: the hook starts twice per tool call,
# and should spend no time in the dynamic loader.
{
  lib,
  stdenv,
  rustPlatform,
  git,
  installShellFiles,
  # The tests are a second compile, so they run in the flake's `checks` and not in a user's rebuild.
  doCheck ? false,
}:
let
  manifest = (lib.importTOML ../Cargo.toml).package;
in
rustPlatform.buildRustPackage {
  pname = manifest.name;
  inherit (manifest) version;

  # Without .cargo/config.toml, whose target and linker flags are nixpkgs' to choose.
  src = lib.fileset.toSource {
    root = ../.;
    fileset = lib.fileset.unions [
      ../Cargo.toml
      ../Cargo.lock
      ../benches
      ../src
      ./hooks.json
      ./plugin/skills
    ];
  };
  cargoLock.lockFile = ../Cargo.lock;

  nativeBuildInputs = [ installShellFiles ];

  inherit doCheck;
  nativeCheckInputs = [ git ];
  # The other tests need Claude Code itself.
  cargoTestFlags = [ "--lib" ];

  postInstall = lib.optionalString (stdenv.buildPlatform.canExecute stdenv.hostPlatform) ''
    for shell in bash fish zsh; do
      $out/bin/claude-hooks completions $shell > claude-hooks.$shell
    done
    installShellCompletion claude-hooks.{bash,fish,zsh}

    mkdir man-pages
    $out/bin/claude-hooks man man-pages
    installManPage man-pages/*
  '';

  meta = {
    inherit (manifest) description;
    license = lib.licenses.mit;
    mainProgram = "claude-hooks";
    platforms = lib.platforms.linux;
  };
}
