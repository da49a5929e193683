_: {
  machine = { lib, ... }: {
    claudeHooks.enable = true;

    specialisation = {
      tuned.configuration = { pkgs, ... }: {
        users.groups.proxy.gid = 900;
        claudeHooks = {
          # Another store path, as after an upgrade.
          package = pkgs.writeShellScriptBin "claude-hooks" ''
            exec -a "$0" ${lib.getExe (pkgs.pkgsStatic.callPackage ../../../modules/package.nix { })} "$@"
          '';
          loop.enable = false;
          loop.stopTimeout = "1h 30m";
          locked = [ "loop.enable" ];
          service.group = "proxy";
        };
      };
      disabled.configuration.claudeHooks.enable = lib.mkForce false;
    };
  };
}
