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
  kinds = [
    "path"
    "service"
    "socket"
    "timer"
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
  options.systemd.user = lib.genAttrs (map (kind: "${kind}s") kinds) (_: units);

  config.xdg.configFile = lib.mkMerge (
    lib.concatMap (kind: lib.mapAttrsToList (files kind) config.systemd.user."${kind}s") kinds
  );
}
