# A socket-activated `claude-hooks serve` in the user's own systemd.
{
  config,
  lib,
  pkgs,
  osConfig ? null,
  ...
}:
let
  cfg = config.claudeHooks;
  shared = import ./shared/service.nix { inherit lib; };
  inherit (config.home) username;

  host = osConfig.claudeHooks or { enable = false; };
  hostServes = host.enable && host.service.enable && lib.elem username host.service.users;
  hostStatusDir = host.service.perUser.${username}.statusDir or host.settings.status.dir or null;
  statusDir = cfg.settings.status.dir or null;

  # Stand-alone home-manager cannot see the host's configuration, only its socket.
  unit = description: {
    Description = description;
    ConditionPathExists = "!/run/claude-hooks/%u.sock";
  };

  socket = Socket: {
    Unit = unit "claude-hooks status socket";
    Socket = Socket // {
      Service = "claude-hooks.service";
    };
    Install.WantedBy = [ "sockets.target" ];
  };
  sockets = {
    claude-hooks = socket {
      ListenStream = "%t/claude-hooks.sock";
      SocketMode = "0600";
      RemoveOnStop = true;
    };
  }
  // lib.optionalAttrs (cfg.service.listen != null) {
    claude-hooks-tcp = socket {
      ListenStream = cfg.service.listen;
      FreeBind = true;
    };
  };
  socketNames = map (name: "${name}.socket") (lib.attrNames sockets);

  service = {
    Unit = unit "claude-hooks status service" // {
      Documentation = [ "man:claude-hooks-serve(1)" ];
      Requires = socketNames;
      After = socketNames;
      X-Restart-Triggers = [ (builtins.hashString "sha256" (builtins.toJSON cfg.settings)) ];
    };
    Service = shared.serviceSection cfg.package cfg.service // {
      Environment = shared.environment {
        CLAUDE_CONFIG_DIR = cfg.claudeCode.configDir;
        CLAUDE_HOOKS_STATE_DIR = cfg.service.stateDir;
        XDG_CONFIG_HOME = config.xdg.configHome;
        XDG_STATE_HOME = config.xdg.stateHome;
        # The user's own tmux first: a client must match its server.
        PATH = lib.makeBinPath [
          config.home.profileDirectory
          "/run/current-system/sw"
          "/usr/local"
          "/usr"
          pkgs.tmux
        ];
      };
    };
    Install.WantedBy = lib.optional (statusDir != null) "default.target";
  };
in
{
  options.claudeHooks.service = shared.options // {
    enable = lib.mkOption {
      type = lib.types.bool;
      default = !hostServes;
      defaultText = lib.literalMD "`true`, unless the NixOS module serves this user";
      description = "Whether to run the status service on `$XDG_RUNTIME_DIR/claude-hooks.sock`. It starts at the first connection.";
    };
  };

  config = lib.mkIf cfg.enable {
    assertions = shared.assertions "claudeHooks.service" cfg.service;

    warnings =
      let
        hostOption = "claudeHooks.service.perUser.${username}";
      in
      lib.optionals hostServes (
        lib.optional (statusDir != null && statusDir != hostStatusDir)
          "The host's claude-hooks service cannot write to ${statusDir}. Set ${hostOption}.statusDir in the NixOS configuration."
        ++
          lib.optional (cfg.service.listen != null || cfg.service.stateDir != null)
            "The host runs your claude-hooks service, so claudeHooks.service has no effect here. Use ${hostOption} in the NixOS configuration."
      );

    systemd.user = lib.mkIf cfg.service.enable {
      inherit sockets;
      services.claude-hooks = service;
    };
  };
}
