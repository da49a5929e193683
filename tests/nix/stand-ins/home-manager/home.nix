# The home-manager options that this project uses, with home-manager's types, and a generation built from them.
{
  name,
  config,
  osConfig,
  lib,
  pkgs,
  ...
}:
let
  inherit (lib) types;
  inherit (config) home xdg;
  option = type: default: lib.mkOption { inherit type default; };
  file = { name, config, ... }: {
    options = {
      enable = option types.bool true;
      text = option (types.nullOr types.lines) null;
      source = lib.mkOption { type = types.path; };
      target = option types.str (lib.removePrefix "${home.homeDirectory}/" name);
    };
    config.source = lib.mkIf (config.text != null) (
      lib.mkDefault (pkgs.writeText "hm_${baseNameOf name}" config.text)
    );
  };
  files = option (types.attrsOf (types.submodule file)) { };
  json = pkgs.formats.json { };
  claudeCode = config.programs.claude-code;

  steps = lib.mapAttrsToList (name: step: step // { inherit name; }) home.activation;
  precedes = a: b: lib.elem a.name b.after || lib.elem b.name a.before;
  unknownSteps = lib.subtractLists (lib.attrNames home.activation) (
    lib.concatMap (step: step.before ++ step.after) steps
  );

  script = pkgs.writeText "activate" ''
    #!/bin/bash
    set -euo pipefail
    PATH=${
      lib.makeBinPath (
        with pkgs;
        [
          bash
          coreutils
          diffutils
          findutils
          gnugrep
          gnused
          jq
        ]
      )
    }
    cd
    run() { "$@"; }
    warnEcho() { echo "$@"; }
    newGenPath=$(dirname "$0")
    [[ -e .generation ]] && oldGenPath=$(readlink .generation)
    ${lib.concatLines (lib.catAttrs "data" (lib.toposort precedes steps).result)}
    ln -sfn "$newGenPath" .generation
  '';
  link = _: file: ''
    target=$out/home-files/${file.target}
    [[ $(realpath -m $target) == "$target" ]] || { echo "${file.target} conflicts with another file"; exit 1; }
    mkdir -p "$(dirname $target)" && ln -s ${file.source} $target
  '';
in
{
  options = {
    assertions = option (types.listOf types.unspecified) [ ];
    lib = option (types.attrsOf types.attrs) { };
    warnings = option (types.listOf types.str) [ ];
    home = {
      stateVersion = lib.mkOption { type = types.enum [ "26.05" ]; };
      username = option types.str name;
      homeDirectory = option types.path osConfig.users.users.${name}.home;
      profileDirectory = option types.path "/etc/profiles/per-user/${name}";
      packages = option (types.listOf types.package) [ ];
      file = files;
      activation = option (types.attrsOf types.attrs) { };
      extraBuilderCommands = option types.lines "";
      activationPackage = lib.mkOption { type = types.package; };
    };
    xdg = {
      configFile = files;
      configHome = option types.path "${home.homeDirectory}/.config";
      stateHome = option types.path "${home.homeDirectory}/.local/state";
    };
    programs.claude-code = {
      enable = option types.bool false;
      package = lib.mkOption { type = types.nullOr types.package; };
      settings = option json.type { };
    }
    // lib.optionalAttrs (osConfig.home-manager.standsInFor != "25.11") {
      configDir = option types.str "${home.homeDirectory}/.claude";
    };
  };

  config = {
    assertions = [
      {
        assertion = unknownSteps == [ ];
        message = "no such activation steps: ${toString unknownSteps}";
      }
    ];

    lib.file.mkOutOfStoreSymlink =
      path: pkgs.runCommand "hm_${baseNameOf path}" { } "ln -s ${path} $out";

    home.file = lib.mkMerge [
      (lib.mapAttrs' (
        path: file: lib.nameValuePair "${xdg.configHome}/${path}" { inherit (file) source text; }
      ) xdg.configFile)
      (lib.mkIf (claudeCode.enable && claudeCode.settings != { }) {
        "${claudeCode.configDir or ".claude"}/settings.json".source =
          json.generate "settings.json" claudeCode.settings;
      })
    ];

    home.activation = {
      checkLinkTargets = lib.hm.dag.entryBetween [ "writeBoundary" ] [ ] ''
        for path in $(find "$newGenPath/home-files" -type l -printf '%P\n'); do
          [[ -L $path || ! -e $path ]] || { echo "$path would be clobbered"; exit 1; }
        done
      '';
      writeBoundary = lib.hm.dag.entryAfter [ ] "";
      installPackages = lib.hm.dag.entryAfter [ "writeBoundary" ] "";
      linkGeneration = lib.hm.dag.entryAfter [ "writeBoundary" ] ''
        [[ -v oldGenPath ]] && find "$oldGenPath/home-files" -type l -printf '%P\n' | xargs rm -f
        cp -dr --no-preserve=mode "$newGenPath/home-files/." .
      '';
    };

    home.activationPackage = pkgs.runCommand "home-manager-generation" { } ''
      mkdir -p $out/home-files
      install ${script} $out/activate
      ln -s ${
        pkgs.symlinkJoin {
          name = "home-manager-path";
          paths = home.packages;
        }
      } $out/home-path
      ${lib.concatStrings (lib.mapAttrsToList link home.file)}
      ${home.extraBuilderCommands}
    '';
  };
}
