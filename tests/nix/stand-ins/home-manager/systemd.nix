{
  config,
  lib,
  pkgs,
  ...
}:
let
  inherit (lib) types;
  scalar = types.oneOf [
    types.bool
    types.int
    types.str
    types.path
  ];
  units = lib.mkOption {
    type = types.attrsOf (types.attrsOf (types.attrsOf (types.either scalar (types.listOf scalar))));
    default = { };
  };

  files =
    kind: name: unit:
    let
      file = "${name}.${kind}";
      source = "${
        pkgs.writeTextDir file (lib.generators.toINI { listsAsDuplicateKeys = true; } unit)
      }/${file}";
      folders = [
        "systemd/user"
      ]
      ++ map (target: "systemd/user/${target}.wants") unit.Install.WantedBy or [ ];
    in
    lib.genAttrs (map (folder: "${folder}/${file}") folders) (_: {
      inherit source;
    });
in
{
  options.systemd.user = {
    services = units;
    sockets = units;
  };

  config.xdg.configFile = lib.mkMerge (
    lib.mapAttrsToList (files "service") config.systemd.user.services
    ++ lib.mapAttrsToList (files "socket") config.systemd.user.sockets
  );
}
