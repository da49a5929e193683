# What the worker's system units and user units have in common.
{ lib, pkgs }:
let
  inherit (lib) mkOption types;
  inherit (import ./service.nix { inherit lib; }) absolutePath literal outsideStore;
  job = import ./job.nix { inherit lib pkgs; };

  # As `settings::hidden_by` in the binary. The worker gives its hooks to Claude Code with `--settings`.
  hidingKeys =
    settings:
    lib.filter
      (key: settings.${key} or false == true || lib.elem "hooks" (lib.toList settings.${key} or [ ]))
      [
        "disableAllHooks"
        "allowManagedHooksOnly"
        "strictPluginOnlyCustomization"
      ];

  environmentFile = cfg: map literal (lib.remove null [ cfg.queue.environmentFile ]);
in
{
  options = {
    path = mkOption {
      type = types.listOf (types.either types.package absolutePath);
      default = [ ];
      example = lib.literalExpression "[ pkgs.cargo pkgs.gcc ]";
      description = "Packages, or folders with a `bin`, that come first on the worker's PATH.";
    };
    environmentFile = mkOption {
      type = types.nullOr absolutePath;
      default = null;
      example = "/run/secrets/claude-hooks-environment";
      description = "A file outside the Nix store with the worker's variables, such as `ANTHROPIC_API_KEY=…`. The agent and the check see them.";
    };
    oauthTokenFile = mkOption {
      type = types.nullOr absolutePath;
      default = null;
      example = "/run/secrets/claude-oauth-token";
      description = "A file outside the Nix store with a token from `claude setup-token`, in place of the user's own login. systemd opens it, so under NixOS only root needs to be able to read it.";
    };
  };

  # `isFromStore` tells whether the configuration links or copies a file from the store to a path.
  assertions =
    cfg: isFromStore:
    let
      origin = file: if isFromStore file then builtins.storeDir else file;
    in
    map (name: outsideStore "claudeHooks.queue.${name}" (lib.mapNullable origin cfg.queue.${name})) [
      "environmentFile"
      "oauthTokenFile"
    ]
    ++ lib.concatLists (lib.mapAttrsToList (job.assertions cfg) cfg.jobs);

  # `settings` are Claude Code's, from the option of that name.
  keepsHooks =
    option: settings:
    map (key: {
      assertion = false;
      message = "${option}.${key} hides the hooks of the claude-hooks worker, so no job could run.";
    }) (hidingKeys settings);

  # Only a warning, since the user's own files may allow what these `settings` do not.
  permissionWarnings =
    cfg: settings:
    let
      mayAllow = it: it ? permissions.allow || it ? permissions.defaultMode || it ? sandbox;
      isAllowed = cfg.settings.queue.claude_args or [ ] != [ ] || lib.any mayAllow settings;
    in
    lib.mapAttrsToList (name: _: ''
      claudeHooks.jobs.${name} has no claudeArgs, and claude-hooks grants no permission. Unless the user's own
      settings let the agent edit files, its timer will fail. Set claudeHooks.queue.claudeArgs, for example to
      [ "--permission-mode" "acceptEdits" "--allowedTools" "Bash" ].
    '') (lib.filterAttrs (_: it: it.claudeArgs == [ ] && !isAllowed) cfg.jobs);

  # Without bash, or the sandbox's two tools, every command of the agent fails.
  path =
    cfg: profiles:
    cfg.queue.path
    ++ profiles
    ++ lib.remove null [
      cfg.claudeCode.package
      pkgs.bash
      pkgs.git
      pkgs.bubblewrap
      pkgs.socat
    ];
  shell = "${pkgs.bash}/bin/bash";

  pathSection = stateHome: stateDir: {
    DirectoryNotEmpty = literal "${
      if stateDir == null then "${stateHome}/claude-hooks" else stateDir
    }/queued-work";
  };

  workerSection =
    cfg:
    let
      work = "${lib.getExe cfg.package} job work";
      withToken = pkgs.writeShellScript "claude-hooks-worker" ''
        # An editor may have added a BOM or a CR.
        token=$(${pkgs.coreutils}/bin/tr -cd '!-~')
        export CLAUDE_CODE_OAUTH_TOKEN=''${token:?claudeHooks.queue.oauthTokenFile is empty}
        exec ${work} </dev/null
      '';
      hasToken = cfg.queue.oauthTokenFile != null;
    in
    {
      ExecStart = if hasToken then "${withToken}" else work;
      # A credential would be a file that the agent can read, even in Claude Code's sandbox.
      StandardInput = if hasToken then "file:${literal cfg.queue.oauthTokenFile}" else "null";
      SyslogIdentifier = "claude-hooks-worker";
      EnvironmentFile = environmentFile cfg;
      Restart = "on-failure";
      RestartSec = 10;
      # The worker ends its job in order, and commits the work.
      KillMode = "mixed";
      # A test that runs out of memory must not take the queue with it.
      OOMPolicy = "continue";
    };

  addSection = cfg: name: {
    Type = "oneshot";
    ExecStart = "${job.script cfg name cfg.jobs.${name}}";
    SyslogIdentifier = "claude-hooks-job-${name}";
    # It tells who will pay.
    EnvironmentFile = environmentFile cfg;
  };

  timerSection = { onCalendar, ... }: {
    OnCalendar = onCalendar;
    Persistent = true;
  };
}
