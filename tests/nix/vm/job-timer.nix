{ self, home-manager }:
{
  machine =
    { config, ... }:
    let
      job = {
        task = "Mend it";
        check = "test -e mended";
        onCalendar = "2099-01-01";
      };
      ofAlice = job // {
        user = "alice";
        repository = "/srv/the shop's 100%";
      };
    in
    {
      imports = [
        ./with-jobs.nix
        home-manager.nixosModules.home-manager
      ];

      claudeHooks = {
        queue = {
          environmentFile = "/etc/worker-variables";
          oauthTokenFile = "/etc/worker-token";
        };
        jobs = {
          lints = ofAlice // {
            task = builtins.readFile ./job-timer.task;
            onCalendar = "*:*:0/3";
            budget = "2M";
            protect = [
              "ci/**"
              "*.lock"
            ];
            claudeArgs = [
              "--allowedTools=Edit"
              "--model"
              "a 'model'"
            ];
          };
          tidy = ofAlice // {
            check = "true";
          };
        };
      };
      systemd.timers.claude-hooks-job-lints.timerConfig.AccuracySec = "100ms";
      users.users.alice.packages = [ config.claudeHooks.claudeCode.package ];

      # In place of a secrets manager.
      system.activationScripts.secrets.text = ''
        (umask 077 && printf 'ANTHROPIC_API_KEY=a-key\n' >/etc/worker-variables && printf '\357\273\277a-token\r\n' >/etc/worker-token)
      '';

      home-manager = {
        useGlobalPkgs = true;
        useUserPackages = true;
        users.bob = {
          imports = [ self.homeModules.default ];
          home.stateVersion = "26.05";
          claudeHooks = {
            enable = true;
            claudeCode = { inherit (config.claudeHooks.claudeCode) package; };
            jobs.docs = job // {
              repository = "/home/bob/manual";
            };
          };
        };
      };
    };
}
