{
  config,
  lib,
  pkgs,
  ...
}:
let
  inherit (lib) types;
  option = type: default: lib.mkOption { inherit type default; };

  user = { name, config, ... }: {
    options = {
      enable = option types.bool true;
      name = option types.str name;
      uid = option (types.nullOr types.int) null;
      isNormalUser = option types.bool false;
      isSystemUser = option types.bool false;
      group = option types.str (if config.isNormalUser then "users" else "");
      home = option types.path (if config.isNormalUser then "/home/${config.name}" else "/var/empty");
      packages = option (types.listOf types.package) [ ];
    };
  };

  users = lib.attrValues config.users.users;
  gid = group: toString config.users.groups.${group}.gid;
  file = name: lines: {
    source = pkgs.writeText name (lib.concatLines lines);
    mode = "0644";
  };
  profile = { name, packages, ... }: {
    "profiles/per-user/${name}".source = pkgs.symlinkJoin {
      name = "user-environment";
      paths = packages;
    };
  };
in
{
  options.users = {
    users = option (types.attrsOf (types.submodule user)) { };
    groups = option (types.attrsOf (
      types.submodule { options.gid = lib.mkOption { type = types.int; }; }
    )) { };
  };

  config = {
    users.groups = {
      root.gid = 0;
      messagebus.gid = 4;
      users.gid = 100;
    };
    users.users = {
      root = {
        uid = 0;
        group = "root";
      };
      messagebus = {
        uid = 4;
        group = "messagebus";
      };
    };

    environment.etc = lib.mkMerge (
      map profile users
      ++ [
        {
          passwd = file "passwd" (
            map (user: "${user.name}:x:${toString user.uid}:${gid user.group}::${user.home}:/bin/bash") users
          );
          shadow = file "shadow" (map (user: "${user.name}:*:1::::::") users);
          group = file "group" (map (name: "${name}:x:${gid name}:") (lib.attrNames config.users.groups));
        }
      ]
    );
  };
}
