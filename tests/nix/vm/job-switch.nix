_: {
  machine = { lib, ... }: {
    imports = [ ./with-jobs.nix ];
    claudeHooks.queue.oauthTokenFile = "/etc/worker-token";
    claudeHooks.jobs.lints = {
      user = "alice";
      repository = "/srv/shop";
      task = "Mend it";
      check = "test -e mended";
      onCalendar = "2099-01-01";
    };

    specialisation = {
      changed.configuration = { config, pkgs, ... }: {
        claudeHooks = {
          jobs = lib.mkForce { };
          queue.path = [ (pkgs.writeShellScriptBin "new-tool" "") ];
        };
        users.users.alice.packages = [ config.claudeHooks.claudeCode.package ];
      };
      without-worker.configuration.claudeHooks = {
        jobs = lib.mkForce { };
        queue.users = lib.mkForce [ ];
      };
    };
  };
}
