# `pkgs.nixos`: the NixOS options that this project uses, with NixOS' types, and a system built from them.
pkgs: configuration:
let
  inherit (pkgs) lib;
  inherit (lib) types;
  option = type: default: lib.mkOption { inherit type default; };

  etcEntry.options = {
    source = lib.mkOption { type = types.path; };
    mode = option (types.strMatching "symlink|0[0-7]{3}") "symlink";
  };

  activationScript.options = {
    text = option types.lines "";
    deps = option (types.listOf types.str) [ ];
  };

  system =
    { config, extendModules, ... }:
    let
      failures = lib.catAttrs "message" (lib.filter (check: !check.assertion) config.assertions);
      place = name: { source, mode }: ''
        mkdir -p "$(dirname $out/etc/${name})"
        ${if mode == "symlink" then "ln -s" else "cp"} ${source} $out/etc/${name}
      '';
      link =
        name: child: "ln -s ${child.configuration.system.build.toplevel} $out/specialisation/${name}";
      scripts = config.system.activationScripts;
      beforeEtc = lib.concatMapStrings (name: scripts.${name}.text) scripts.etc.deps or [ ];
      specialised = extendModules { modules = [ { specialisation = lib.mkOverride 0 { }; } ]; };
    in
    {
      imports = [
        ./systemd.nix
        ./users.nix
      ];

      options = {
        assertions = option (types.listOf types.unspecified) [ ];
        warnings = option (types.listOf types.str) [ ];
        environment.etc = option (types.attrsOf (types.submodule etcEntry)) { };
        environment.systemPackages = option (types.listOf types.package) [ ];
        system.activationScripts = option (types.attrsOf (types.submodule activationScript)) { };
        system.switch.enable = option types.bool false;
        system.build.toplevel = lib.mkOption { type = types.package; };
        specialisation = option (types.attrsOf (
          types.submodule { options.configuration = option specialised.type { }; }
        )) { };
      };

      config._module.args.pkgs = lib.mkDefault pkgs;

      config.system.build.toplevel = lib.throwIf (failures != [ ]) (lib.concatLines failures) (
        pkgs.runCommand "nixos-system" { } ''
          mkdir -p $out/{bin,specialisation}
          ${lib.concatStrings (lib.mapAttrsToList place config.environment.etc)}
          ${lib.concatLines (lib.mapAttrsToList link config.specialisation)}
          ln -s ${
            pkgs.symlinkJoin {
              name = "system-path";
              paths = config.environment.systemPackages;
            }
          } $out/sw
          cp ${pkgs.writeText "before-etc" beforeEtc} $out/before-etc
          sed "s|@out@|$out|" ${./switch-to-configuration.sh} > $out/bin/switch-to-configuration
          chmod +x $out/bin/switch-to-configuration
        ''
      );
    };
in
lib.evalModules {
  modules = [
    system
    configuration
  ];
}
