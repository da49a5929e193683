# For each user a worker, which a path unit starts while there is work, and a timer for each declared job.
{
  config,
  lib,
  pkgs,
  ...
}:
let
  inherit (lib) mkOption types;
  cfg = config.claudeHooks;
  queue = import ./shared/queue.nix { inherit lib pkgs; };
  inherit (import ./shared/service.nix { inherit lib; }) accountsOf environment quote;

  accounts = accountsOf config;
  unknownUsers = lib.subtractLists (lib.attrNames accounts) cfg.queue.users;
  users = lib.subtractLists unknownUsers cfg.queue.users;
  jobs = lib.filterAttrs (_: job: lib.elem job.user users) cfg.jobs;

  homeOf = user: toString accounts.${user}.home;
  isUnfit = user: !accounts.${user}.enable || homeOf user == "/var/empty";
  foldersOf = user: cfg.service.perUser.${user} or { };

  isFromStore =
    path:
    lib.any (
      entry:
      entry.enable && "/etc/${entry.target}" == path && lib.hasPrefix builtins.storeDir "${entry.source}"
    ) (lib.attrValues config.environment.etc);

  # Left out on purpose: MemoryDenyWriteExecute kills node. Claude Code's sandbox needs namespaces, mounts,
  # AF_NETLINK and a /proc with nothing mounted over it. A job's repository may be anywhere, even in /etc.
  sandbox = lib.mapAttrs (_: lib.mkDefault) {
    CapabilityBoundingSet = "";
    NoNewPrivileges = true;
    PrivateDevices = true;
    PrivateTmp = true;
    ProtectClock = true;
    ProtectKernelModules = true;
    ProtectSystem = true;
    RestrictAddressFamilies = "AF_UNIX AF_INET AF_INET6 AF_NETLINK";
    RestrictRealtime = true;
  };

  serviceAs = user: section: {
    documentation = [ "man:claude-hooks-job(1)" ];
    # By then the homes are mounted, and home-manager has filled them.
    after = [ "systemd-user-sessions.service" ];
    restartIfChanged = false;
    path = queue.path cfg [
      "${homeOf user}/.nix-profile"
      "${homeOf user}/.local/state/nix/profile"
      "/etc/profiles/per-user/${user}"
      "${homeOf user}/.local"
      "/nix/var/nix/profiles/default"
      "/run/current-system/sw"
    ];
    serviceConfig =
      section
      // sandbox
      // {
        User = user;
        Environment = environment {
          CLAUDE_CONFIG_DIR = (foldersOf user).claudeConfigDir or null;
          CLAUDE_HOOKS_STATE_DIR = (foldersOf user).stateDir or null;
          XDG_CONFIG_HOME = (foldersOf user).configHome or null;
          SHELL = queue.shell;
        };
      };
  };

  workerOf = user: {
    paths."claude-hooks-worker-${user}" = {
      description = "Start the claude-hooks worker of ${user} when a job is queued";
      wantedBy = [ "multi-user.target" ];
      pathConfig = queue.pathSection "${homeOf user}/.local/state" ((foldersOf user).stateDir or null);
      # By default it would come before basic.target, which a home on the network cannot.
      unitConfig = {
        DefaultDependencies = false;
        Conflicts = "shutdown.target";
        Before = "shutdown.target";
      };
    };
    services."claude-hooks-worker-${user}" = lib.mkMerge [
      (serviceAs user (queue.workerSection cfg))
      {
        description = "claude-hooks worker of ${user}";
        # It leaves at once if there is no work, having noted who pays, for `job add` to tell.
        wantedBy = [ "multi-user.target" ];
        wants = [ "network-online.target" ];
        after = [ "network-online.target" ];
        unitConfig = {
          RequiresMountsFor = quote (homeOf user);
          StartLimitIntervalSec = 0;
        };
      }
    ];
  };

  timerOf = name: job: {
    timers."claude-hooks-job-${name}" = {
      description = "Timer of the claude-hooks job ${name}";
      wantedBy = [ "timers.target" ];
      timerConfig = queue.timerSection job;
    };
    services."claude-hooks-job-${name}" = serviceAs job.user (queue.addSection cfg name) // {
      description = "Add the claude-hooks job ${name}";
      unitConfig.RequiresMountsFor = quote job.repository;
    };
  };
  units = map workerOf users ++ lib.mapAttrsToList timerOf jobs;
in
{
  options.claudeHooks = {
    queue = queue.options // {
      users = mkOption {
        type = types.listOf types.str;
        default = [ ];
        example = [ "alice" ];
        description = "The users whose jobs a system service runs. Each of them gets what `environmentFile` and `oauthTokenFile` hold.";
      };
    };
    jobs = (import ./shared/job.nix { inherit lib pkgs; }).option {
      user = mkOption {
        type = types.str;
        description = "Whose job it is: one of `queue.users`.";
      };
    };
  };

  config = lib.mkIf cfg.enable {
    assertions =
      queue.assertions cfg isFromStore
      ++ lib.optionals (users != [ ]) (queue.keepsHooks "claudeHooks.managedSettings" cfg.managedSettings)
      ++ map (user: {
        assertion = false;
        message = "claudeHooks.queue.users names ${user}, who is not in users.users.";
      }) unknownUsers
      ++ map (user: {
        assertion = !isUnfit user;
        message = "claudeHooks.queue.users names ${user}, who is disabled or has no home.";
      }) users
      ++ lib.mapAttrsToList (name: job: {
        assertion = lib.elem job.user cfg.queue.users;
        message = "claudeHooks.jobs.${name}.user is ${job.user}, who has no worker. Add them to claudeHooks.queue.users.";
      }) cfg.jobs;

    warnings = queue.permissionWarnings cfg [ cfg.managedSettings ];

    systemd.paths = lib.mkMerge (lib.catAttrs "paths" units);
    systemd.services = lib.mkMerge (lib.catAttrs "services" units);
    systemd.timers = lib.mkMerge (lib.catAttrs "timers" units);
  };
}
