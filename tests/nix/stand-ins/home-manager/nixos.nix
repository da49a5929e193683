# home-manager as a NixOS module, as it behaves with `useGlobalPkgs` and `useUserPackages`.
{
  config,
  lib,
  pkgs,
  ...
}:
let
  inherit (lib) mkOption types;
  cfg = config.home-manager;

  entryBetween = before: after: data: { inherit before after data; };
  dag = {
    inherit entryBetween;
    entryAfter = entryBetween [ ];
  };

  home = types.submoduleWith {
    specialArgs = {
      inherit pkgs;
      osConfig = config;
      lib = lib // {
        hm = { inherit dag; };
      };
    };
    modules = [
      ./home.nix
      ./systemd.nix
    ]
    ++ cfg.sharedModules;
  };

  ofAllUsers = field: lib.concatLists (lib.mapAttrsToList (_: user: user.${field}) cfg.users);
in
{
  options.home-manager = {
    useGlobalPkgs = mkOption { type = types.enum [ true ]; };
    useUserPackages = mkOption { type = types.enum [ true ]; };
    # The stand-in's own.
    standsInFor = mkOption {
      type = types.str;
      default = "26.05";
    };
    sharedModules = mkOption {
      type = types.listOf types.raw;
      default = [ ];
    };
    users = mkOption {
      type = types.attrsOf home;
      default = { };
    };
  };

  config = {
    assertions = ofAllUsers "assertions";
    warnings = ofAllUsers "warnings";

    users.users = lib.mapAttrs (_: user: { inherit (user.home) packages; }) cfg.users;

    systemd.services = lib.mapAttrs' (
      name: user:
      lib.nameValuePair "home-manager-${name}" {
        wantedBy = [ "multi-user.target" ];
        serviceConfig = {
          Type = "oneshot";
          RemainAfterExit = true;
          User = name;
          ExecStart = "${user.home.activationPackage}/activate";
        };
      }
    ) cfg.users;
  };
}
