# Systems with the modules enabled, on the stand-ins.
rec {
  pkgs = import <nixpkgs> { };
  inherit (pkgs) lib;

  features = import ../../modules/shared/features.nix { inherit lib; };
  defaultByKey = lib.mapAttrs' (_: feature: lib.nameValuePair feature.key feature.default) features;
  # A null is not written, so the binary would never see its key.
  insteadOfNull = {
    "handoff.after" = "45m";
    "loop.budget" = "2M";
    "loop.reserve" = "30%";
    "queue.hours" = "22:00-07:00";
    "status.dir" = "~/dots";
  };
  everyOption = lib.foldl' lib.recursiveUpdate { } (
    lib.mapAttrsToList (
      name: feature:
      lib.setAttrByPath (lib.splitString "." name) (
        if feature.default == null then insteadOfNull.${name} else feature.default
      )
    ) features
  );

  # A job with no mistake in it. On NixOS it needs a `user` too.
  job = {
    repository = "/srv/shop";
    task = "Fix every warning";
    check = "make test";
    onCalendar = "Mon 01:00";
    claudeArgs = [ "--allowedTools=Edit" ];
  };
  hostWithJob =
    own: options:
    host (
      lib.recursiveUpdate {
        queue.users = [ "alice" ];
        jobs.lints = job // { user = "alice"; } // own;
      } options
    );
  homeWithJob = own: home { user.claudeHooks.jobs.lints = job // own; };

  evaluate =
    module:
    pkgs.nixos {
      imports = [
        ../../modules/nixos.nix
        <home-manager/nixos.nix>
        module
      ];
      home-manager.sharedModules = [ ../../modules/home-manager.nix ];
      users.users = {
        alice = {
          isNormalUser = true;
          uid = 1000;
        };
        bob = {
          isNormalUser = true;
          uid = 1001;
          name = "bob.b";
        };
        gone = {
          isNormalUser = true;
          uid = 1002;
          enable = false;
        };
        daemon = {
          isSystemUser = true;
          uid = 900;
          group = "users";
        };
      };
    };

  host =
    options:
    (evaluate {
      claudeHooks = {
        enable = true;
      }
      // options;
    }).config;

  home =
    {
      user ? { },
      system ? { },
    }:
    (evaluate {
      imports = [ system ];
      home-manager.users.alice = {
        imports = [ user ];
        claudeHooks.enable = true;
      };
    }).config;
}
