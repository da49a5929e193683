# The worker and the timers of declared jobs, in the user's own systemd.
{
  config,
  lib,
  pkgs,
  osConfig ? null,
  ...
}:
let
  cfg = config.claudeHooks;
  queue = import ./shared/queue.nix { inherit lib pkgs; };
  inherit (import ./shared/service.nix { inherit lib; }) environment;
  inherit (import ./shared/home-file.nix { inherit lib; }) isInStore;
  inherit (config.home) homeDirectory username;
  inherit (cfg.claudeCode) configDir;

  host = osConfig.claudeHooks or { enable = false; };
  hostHasWorker = host.enable && lib.elem username host.queue.users;
  policy = lib.optionalAttrs host.enable host.managedSettings;
  claudeSettings = lib.optionalAttrs config.programs.claude-code.enable config.programs.claude-code.settings;

  # A timer's job must go where its worker looks.
  stateDir =
    if cfg.queue.enable then
      cfg.service.stateDir
    else
      host.service.perUser.${username}.stateDir or null;
  isStateMoved = toString config.xdg.stateHome != "${homeDirectory}/.local/state";

  isFromStore =
    path:
    lib.any (file: file.enable && "${homeDirectory}/${file.target}" == path && isInStore file) (
      lib.attrValues config.home.file
    );

  Environment = environment {
    # With this set, even to the usual folder, Claude Code looks for `.claude.json` in it.
    CLAUDE_CONFIG_DIR = if configDir == "${homeDirectory}/.claude" then null else configDir;
    CLAUDE_HOOKS_STATE_DIR = stateDir;
    XDG_CONFIG_HOME = config.xdg.configHome;
    XDG_STATE_HOME = config.xdg.stateHome;
    SHELL = queue.shell;
    PATH = lib.makeBinPath (queue.path cfg (import ./shared/user-profiles.nix config.home));
  };

  # Stand-alone home-manager cannot see the host's configuration, only its unit.
  ConditionPathExists = "!/etc/systemd/system/claude-hooks-worker-%u.path";

  worker = {
    paths.claude-hooks-worker = {
      Unit = {
        Description = "Start the claude-hooks worker when a job is queued";
        inherit ConditionPathExists;
      };
      Path = queue.pathSection config.xdg.stateHome stateDir;
      Install.WantedBy = [ "default.target" ];
    };
    services.claude-hooks-worker = {
      Unit = {
        Description = "claude-hooks worker";
        Documentation = [ "man:claude-hooks-job(1)" ];
        StartLimitIntervalSec = 0;
        X-SwitchMethod = "keep-old";
        inherit ConditionPathExists;
      };
      Service = queue.workerSection cfg // {
        inherit Environment;
      };
      # It leaves at once if there is no work, having noted who pays, for `job add` to tell.
      Install.WantedBy = [ "default.target" ];
    };
  };

  forEachJob =
    unit:
    lib.mapAttrs' (name: job: lib.nameValuePair "claude-hooks-job-${name}" (unit name job)) cfg.jobs;
  timers = {
    timers = forEachJob (
      name: job: {
        Unit.Description = "Timer of the claude-hooks job ${name}";
        Timer = queue.timerSection job;
        Install.WantedBy = [ "timers.target" ];
      }
    );
    services = forEachJob (
      name: _: {
        Unit.Description = "Add the claude-hooks job ${name}";
        Service = queue.addSection cfg name // {
          inherit Environment;
        };
      }
    );
  };
in
{
  options.claudeHooks = {
    queue = queue.options // {
      enable = lib.mkOption {
        type = lib.types.bool;
        default = !hostHasWorker;
        defaultText = lib.literalMD "`true`, unless the NixOS module has this user in `queue.users`";
        description = "Whether a user service runs the jobs. It stops at logout unless the user lingers.";
      };
    };
    jobs = (import ./shared/job.nix { inherit lib pkgs; }).option { };
  };

  config = lib.mkIf cfg.enable {
    assertions =
      queue.assertions cfg isFromStore
      ++ lib.optionals (cfg.jobs != { }) (
        queue.keepsHooks "The host's claudeHooks.managedSettings" policy
        ++ queue.keepsHooks "programs.claude-code.settings" {
          disableAllHooks = claudeSettings.disableAllHooks or false;
        }
        ++ [
          {
            assertion = cfg.queue.enable || hostHasWorker;
            message = "claudeHooks.jobs needs claudeHooks.queue.enable, or nothing would run them.";
          }
          {
            assertion = hostHasWorker && isStateMoved -> stateDir != null;
            message = "xdg.stateHome moves the folder that the host's worker watches. Set claudeHooks.service.perUser.${username}.stateDir in the NixOS configuration.";
          }
          {
            assertion = hostHasWorker -> host.queue.environmentFile == null;
            message = "The host's claudeHooks.queue.environmentFile says who pays for your jobs, so declare claudeHooks.jobs in the NixOS configuration.";
          }
        ]
      );

    warnings =
      lib.optionals (!(host.enable && host.settings ? queue.claude_args)) (
        queue.permissionWarnings cfg [
          policy
          claudeSettings
        ]
      )
      ++
        lib.optional
          (hostHasWorker && (cfg.queue.environmentFile != null || cfg.queue.oauthTokenFile != null))
          "The host runs your claude-hooks worker, so give claudeHooks.queue.environmentFile or oauthTokenFile in the NixOS configuration.";

    systemd.user = lib.mkMerge [
      (lib.mkIf cfg.queue.enable worker)
      timers
    ];
  };
}
