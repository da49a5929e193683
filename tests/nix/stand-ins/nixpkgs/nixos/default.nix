# `pkgs.nixos`: the NixOS options that this project uses, with NixOS' types, and a system built from them.
pkgs: configuration:
let
  inherit (pkgs) lib;
  inherit (lib) types;
  option = type: default: lib.mkOption { inherit type default; };

  etcEntry =
    {
      name,
      config,
      options,
      ...
    }:
    {
      options = {
        enable = option types.bool true;
        target = option types.str name;
        text = option (types.nullOr types.lines) null;
        source = lib.mkOption { type = types.path; };
        mode = option (types.strMatching "symlink|0[0-7]{3}") "symlink";
      };
      config.source = lib.mkIf (config.text != null) (
        lib.mkDerivedConfig options.text (pkgs.writeText "etc-file")
      );
    };

  activationScript.options = {
    text = option types.lines "";
    deps = option (types.listOf types.str) [ ];
  };

  system =
    { config, extendModules, ... }:
    let
      failures = lib.catAttrs "message" (lib.filter (check: !check.assertion) config.assertions);
      place =
        _: entry:
        lib.optionalString entry.enable ''
          mkdir -p $out/etc/${dirOf entry.target}
          ${if entry.mode == "symlink" then "ln -s" else "cp"} ${entry.source} $out/etc/${entry.target}
        '';
      link =
        name: child: "ln -s ${child.configuration.system.build.toplevel} $out/specialisation/${name}";
      scripts = config.system.activationScripts;
      # As in NixOS, the steps share one shell, and a failure shows only in the exit code.
      activate = pkgs.writeText "activate" ''
        #!/bin/bash
        systemConfig=@out@ _status=0
        export PATH=${
          lib.makeBinPath (
            with pkgs;
            [
              coreutils
              findutils
              gnugrep
              util-linux
            ]
          )
        }
        trap _status=1 ERR
        umask 0022
        ${lib.textClosureMap lib.id scripts (lib.attrNames scripts)}
        ln -sfn $systemConfig /run/current-system
        exit $_status
      '';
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
        system.etc.overlay.enable = option types.bool false;
        system.switch.enable = option types.bool false;
        system.build.toplevel = lib.mkOption { type = types.package; };
        specialisation = option (types.attrsOf (
          types.submodule { options.configuration = option specialised.type { }; }
        )) { };
      };

      config._module.args.pkgs = lib.mkDefault pkgs;

      config.system.activationScripts.etc.text = "/bin/bash ${./set-up-etc.sh} $systemConfig/etc";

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
          sed "s|@out@|$out|" ${activate} > $out/activate
          sed "s|@out@|$out|" ${./switch-to-configuration.sh} > $out/bin/switch-to-configuration
          chmod +x $out/activate $out/bin/switch-to-configuration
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
