# One socket-activated `claude-hooks serve` for each user, running as that user.
{
  config,
  lib,
  pkgs,
  ...
}:
let
  inherit (lib) mkOption types;
  cfg = config.claudeHooks;
  shared = import ./shared/service.nix { inherit lib; };

  instanceOptions = shared.options // {
    configHome = mkOption {
      type = types.nullOr shared.absolutePath;
      default = null;
      description = "The user's `XDG_CONFIG_HOME`, if it is not `~/.config`.";
    };
    claudeConfigDir = mkOption {
      type = types.nullOr shared.absolutePath;
      default = null;
      description = "The user's `CLAUDE_CONFIG_DIR`, if it is not `~/.claude`.";
    };
    statusDir = mkOption {
      type = types.nullOr (types.strMatching "~?/.+");
      default = cfg.settings.status.dir or null;
      defaultText = lib.literalExpression "config.claudeHooks.status.dir";
      description = "The only folder that the service may write to. Set it when the user's own config has another `status.dir`.";
    };
  };

  accounts = shared.accountsOf config;

  instanceOf =
    user:
    let
      own = cfg.service.perUser.${user} or (lib.mapAttrs (_: option: option.default) instanceOptions);
      inherit (accounts.${user}) group;
      home = toString accounts.${user}.home;
      expand = dir: if lib.hasPrefix "~" dir then home + lib.removePrefix "~" dir else dir;
    in
    own
    // {
      inherit user group home;
      statusDir = lib.mapNullable expand own.statusDir;
    };
  instances = map instanceOf (lib.intersectLists cfg.service.users (lib.attrNames accounts));

  socketsOf =
    { user, listen, ... }:
    let
      socket = address: socketConfig: {
        description = "claude-hooks status socket of ${user}";
        wantedBy = [ "sockets.target" ];
        listenStreams = [ address ];
        socketConfig = socketConfig // {
          Service = "claude-hooks@${user}.service";
        };
      };
      owner = {
        SocketUser = user;
        SocketMode = "0600";
        RemoveOnStop = true;
      };
      group = lib.optionalAttrs (cfg.service.group != null) {
        SocketGroup = cfg.service.group;
        SocketMode = "0660";
      };
    in
    {
      "claude-hooks@${user}" = socket "/run/claude-hooks/${user}.sock" (owner // group);
    }
    # FreeBind, because sockets are opened before the network is up.
    // lib.optionalAttrs (listen != null) {
      "claude-hooks-tcp@${user}" = socket listen { FreeBind = true; };
    };

  # Left out on purpose: PrivateTmp and a full ProtectHome hide tmux's socket and the records,
  # ProcSubset hides the boot id, and ProtectProc hides a session started under another group.
  # ProtectKernelTunables and ProtectControlGroups mount a new /proc, which in a container has another boot id.
  sandbox = {
    CapabilityBoundingSet = "";
    PrivateDevices = true;
    PrivateIPC = true;
    PrivateNetwork = true;
    ProtectClock = true;
    ProtectHome = "read-only";
    ProtectHostname = true;
    ProtectKernelLogs = true;
    ProtectKernelModules = true;
    ProtectSystem = "strict";
    UMask = "0027";
  };

  # The sandbox can open only a folder that exists. `+` leaves the sandbox and setpriv gives up root again;
  # `-` keeps the socket answering if the folder cannot be made.
  writable =
    {
      user,
      group,
      statusDir,
      ...
    }:
    {
      ExecStartPre = lib.concatStringsSep " " [
        "-:+${pkgs.util-linux}/bin/setpriv --reuid=${user} --regid=${group} --init-groups"
        "${pkgs.coreutils}/bin/mkdir -p ${shared.quote statusDir}"
      ];
      ReadWritePaths = shared.quote "-${statusDir}";
    };

  serviceOf =
    {
      user,
      home,
      statusDir,
      ...
    }@instance:
    let
      sockets = map (name: "${name}.socket") (lib.attrNames (socketsOf instance));
    in
    lib.nameValuePair "claude-hooks@${user}" {
      description = "claude-hooks status service of ${user}";
      documentation = [ "man:claude-hooks-serve(1)" ];
      wantedBy = lib.optional (statusDir != null) "multi-user.target";
      requires = sockets;
      after = sockets;
      unitConfig.RequiresMountsFor = shared.quote home;
      # A switch ignores a changed socket unit, but reopens the sockets of a changed service.
      restartTriggers = [
        config.environment.etc."claude-hooks/config.toml".source
        (builtins.toJSON (socketsOf instance))
      ];
      # The user's own tmux first: a client must match its server.
      path = [
        "/etc/profiles/per-user/${user}"
        "${home}/.nix-profile"
        "/run/current-system/sw"
        pkgs.tmux
      ];
      serviceConfig =
        shared.serviceSection cfg.package instance
        // sandbox
        // lib.optionalAttrs (statusDir != null) (writable instance)
        // {
          User = user;
          Sockets = sockets;
          Environment = shared.environment {
            CLAUDE_CONFIG_DIR = instance.claudeConfigDir;
            CLAUDE_HOOKS_STATE_DIR = instance.stateDir;
            XDG_CONFIG_HOME = instance.configHome;
          };
        };
    };

  noneOf = names: message: {
    assertion = names == [ ];
    message = "${message}: ${lib.concatStringsSep ", " names}.";
  };
  repeated =
    field:
    let
      values = lib.remove null (lib.catAttrs field instances);
    in
    lib.unique (lib.filter (value: lib.count (other: other == value) values > 1) values);
in
{
  options.claudeHooks.service = {
    enable = mkOption {
      type = types.bool;
      default = true;
      description = "Whether each user gets a status service on `/run/claude-hooks/<user>.sock`. It starts at the first connection.";
    };
    users = mkOption {
      type = types.listOf types.str;
      default = lib.attrNames (lib.filterAttrs (_: user: user.isNormalUser && user.enable) accounts);
      defaultText = lib.literalMD "all normal users";
      description = "The users who get a service.";
    };
    group = mkOption {
      type = types.nullOr types.str;
      default = null;
      example = "nginx";
      description = "A group, such as a reverse proxy's, that may open every user's socket.";
    };
    perUser = mkOption {
      type = types.attrsOf (types.submodule { options = instanceOptions; });
      default = { };
      description = "Settings for one user's service, which sees none of the variables of that user's shell. Their worker uses the same folders.";
    };
  };

  config = lib.mkIf (cfg.enable && cfg.service.enable) {
    assertions = [
      (noneOf (lib.subtractLists cfg.service.users (lib.attrNames cfg.service.perUser)) "claudeHooks.service.perUser names users who are not in claudeHooks.service.users")
      (noneOf (lib.subtractLists (lib.attrNames accounts) cfg.service.users) "claudeHooks.service.users names users who are not in users.users")
      (noneOf (repeated "listen") "Several users' claude-hooks services listen on one address")
      (noneOf (repeated "statusDir") "Several users' claude-hooks services would overwrite each other's files. Put status.dir under ~/, or name one user in claudeHooks.service.users")
    ]
    ++ lib.concatMap (
      instance: shared.assertions "claudeHooks.service.perUser.${instance.user}" instance
    ) instances;

    systemd.sockets = lib.mkMerge (map socketsOf instances);
    systemd.services = lib.listToAttrs (map serviceOf instances);
  };
}
