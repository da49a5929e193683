# The part of nixpkgs that this project uses, built from the host's own programs.
# No builder takes `...`, so that a misspelt argument fails.
{
  system ? builtins.currentSystem,
}:
let
  lib = import ./lib;

  programs = import ./programs.nix lib;

  build =
    PATH: name: script:
    derivation {
      inherit name system PATH;
      builder = "/bin/bash";
      args = [
        "-euo"
        "pipefail"
        "-c"
        # Without a last builtin, bash execs the last command, and Nix kills one that closes its output early.
        "${script}\nexit"
      ];
    };
  hostPrograms =
    name: names:
    build "/usr/bin:/bin" name ''
      mkdir -p $out/bin
      ln -s ${toString (map (program: "/usr/bin/${program}") names)} $out/bin
    '';
  stdenvPrograms = hostPrograms "stdenv" (
    with programs; bash ++ coreutils ++ diffutils ++ findutils ++ gnugrep ++ gnused
  );
  neverRun = name: pkgs.runCommand name { } "mkdir $out";
  platform = {
    inherit system;
    canExecute = other: other.system == system;
  };

  pkgs = {
    inherit lib;
    pkgsStatic = { inherit (pkgs) callPackage; };
    callPackage = lib.callPackageWith pkgs;
    stdenv = {
      buildPlatform = platform;
      hostPlatform = platform;
    };

    runCommand =
      name:
      {
        preferLocalBuild ? false,
        meta ? { },
      }:
      script: build "${stdenvPrograms}/bin" name script // { inherit meta preferLocalBuild; };

    writeText = name: text: pkgs.runCommand name { } "printf %s ${lib.escapeShellArg text} > $out";

    writeTextDir =
      path: text:
      pkgs.runCommand (lib.strings.sanitizeDerivationName path) { } ''
        mkdir $out
        printf %s ${lib.escapeShellArg text} > $out/${path}
      '';

    writeShellScript =
      name: text: pkgs.runCommand name { } "install ${pkgs.writeText name "#!/bin/bash\n${text}"} $out";

    writeShellScriptBin =
      name: text:
      pkgs.runCommand name { meta.mainProgram = name; } ''
        install -D ${pkgs.writeShellScript name text} $out/bin/${name}
      '';

    symlinkJoin =
      { name, paths }:
      pkgs.runCommand name { } ''
        mkdir $out
        for path in ${toString (lib.unique paths)}; do cp -rs --no-preserve=mode $path/. $out; done
      '';

    mkShell = { packages, shellHook }: pkgs.writeText "shell" (toString packages + shellHook);

    formats = import ./formats.nix pkgs;
    rustPlatform.buildRustPackage = import ./build-rust-package.nix pkgs;
    installShellFiles = ./install-shell-files.sh;
    nixos = import ./nixos pkgs;
    testers.runNixOSTest = import ./run-nixos-test.nix pkgs;

    tzdata = pkgs.runCommand "tzdata" { } "mkdir -p $out/share && ln -s /usr/share/zoneinfo $out/share";
    glibc.static = neverRun "glibc-static";
  }
  // lib.mapAttrs hostPrograms programs
  // lib.genAttrs [
    "actionlint"
    "cargo"
    "chromium"
    "clippy"
    "deadnix"
    "nixfmt"
    "nixfmt-tree"
    "nodejs"
    "rustc"
    "rustfmt"
    "shellcheck"
  ] neverRun;
in
pkgs
