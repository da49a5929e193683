{
  config,
  extendModules,
  lib,
  pkgs,
  osConfig ? null,
  ...
}:
let
  cfg = config.claudeHooks;
  claudeCode = config.programs.claude-code;
  configFile = import ./shared/config-file.nix { inherit lib pkgs; };
  claudeVersion = import ./shared/claude-version.nix { inherit lib; };
  inherit (import ./shared/home-file.nix { inherit lib; }) isInStore isTextOrLink;

  # A running session keeps the command it started with, and a store path may be collected under it.
  command = "${config.home.profileDirectory}/bin/claude-hooks";

  # The files that home-manager would write without our hooks. Asking `config` would be circular.
  unmerged = extendModules {
    modules = [ { claudeHooks.claudeCode.mergeSettings = lib.mkOverride 0 false; } ];
  };
  otherFiles = lib.filterAttrs (_: file: file.enable) unmerged.config.home.file;

  # home-manager 25.11 has no `configDir`.
  settingsFile = otherFiles."${claudeCode.configDir or ".claude"}/settings.json" or null;
  generatesSettings =
    claudeCode.enable
    && settingsFile != null
    && !isTextOrLink settingsFile
    && !builtins.isPath settingsFile.source;

  inHome = lib.removePrefix "${config.home.homeDirectory}/";
  settingsTarget = inHome "${cfg.claudeCode.configDir}/settings.json";
  hasReadOnlySettings = lib.any (file: file.target == settingsTarget && isInStore file) (
    lib.attrValues otherFiles
  );

  # home-manager cannot put a file into a folder that is itself one of its links.
  skillFile = "${cfg.claudeCode.configDir}/skills/persist/SKILL.md";
  holdsSkill = file: lib.hasPrefix "${file.target}/" "${inHome skillFile}/";
  canLinkSkill = !lib.any holdsSkill (lib.attrValues otherFiles);

  registers = cfg.enable && !(osConfig.claudeHooks.enable or false);
  merges = registers && cfg.claudeCode.mergeSettings && claudeCode.enable;

  # Activation has a PATH of its own, on which `install` would find no `claude` to ask for its version.
  userPath = lib.makeBinPath (import ./shared/user-profiles.nix config.home);

  # `marker` tells the next generation what there is to undo.
  installStep =
    {
      marker,
      flags,
      failure,
    }:
    let
      install = lib.escapeShellArgs (
        [
          "XDG_CONFIG_HOME=${config.xdg.configHome}"
          (lib.getExe cfg.package)
          "install"
          "--claude-config-dir"
          cfg.claudeCode.configDir
        ]
        ++ flags
      );
    in
    {
      home.activation.claudeHooksInstall = lib.hm.dag.entryAfter [ "installPackages" "linkGeneration" ] ''
        run env PATH=${lib.escapeShellArg userPath}:"$PATH" ${install} ||
          warnEcho "${failure}. Mend the cause above, then switch again."
      '';
      home.extraBuilderCommands = ''
        echo ${lib.escapeShellArg cfg.claudeCode.configDir} > $out/${marker}
      '';
    };

  # The old generation's binary does it, so a disabled module builds nothing.
  undo = marker: flags: ''
    if [[ -v oldGenPath && -e $oldGenPath/${marker} ]] && ! cmp -s {"$oldGenPath","$newGenPath"}/${marker}; then
      run "$oldGenPath/home-path/bin/claude-hooks" uninstall ${toString flags} --claude-config-dir "$(<"$oldGenPath/${marker}")" ||
        warnEcho "What claude-hooks added to Claude Code's config folder is still there. Remove it by hand."
    fi
  '';
  hooksMarker = "claude-hooks-installed-in";
  skillMarker = "claude-hooks-skill-in";
in
{
  imports = [
    ./shared/options.nix
    ./home-manager-queue.nix
    ./home-manager-service.nix
  ];

  options.claudeHooks.claudeCode.configDir = lib.mkOption {
    type = lib.types.strMatching "/.+";
    default = claudeCode.configDir or "${config.home.homeDirectory}/.claude";
    defaultText = lib.literalExpression "config.programs.claude-code.configDir";
    description = "Claude Code's config folder. Set it if your shell sets `CLAUDE_CONFIG_DIR`.";
  };

  options.claudeHooks.claudeCode.mergeSettings = lib.mkOption {
    type = lib.types.bool;
    default = generatesSettings;
    defaultText = lib.literalMD "whether `programs.claude-code` writes `settings.json` anyway";
    description = ''
      Whether the hooks join `programs.claude-code.settings`, which makes `settings.json`
      home-manager's file. If not, activation runs `claude-hooks install` on your own file.
    '';
  };

  config = lib.mkMerge [
    (lib.mkIf cfg.enable {
      claudeHooks.claudeCode.package = lib.mkIf claudeCode.enable (lib.mkDefault claudeCode.package);

      warnings =
        claudeVersion.warnings cfg.claudeCode.version config.home.packages
        ++
          lib.optional (registers && cfg.claudeCode.mergeSettings && !claudeCode.enable)
            "claudeHooks.claudeCode.mergeSettings needs programs.claude-code.enable. Activation runs `claude-hooks install` instead."
        ++ lib.optional (registers && !merges && hasReadOnlySettings) ''
          claudeHooks cannot register its hooks, because home.file makes ~/${settingsTarget} a read-only file.
          Give its content as programs.claude-code.settings, with programs.claude-code.enable = true, and the hooks join it.
        '';

      home.packages = [ cfg.package ];

      xdg.configFile."claude-hooks/config.toml" = lib.mkIf (cfg.settings != { }) {
        source = configFile cfg.package cfg.settings;
      };
    })

    (lib.mkIf merges {
      programs.claude-code.settings.hooks = lib.mapAttrs (_: lib.mkAfter) (
        import ./shared/hooks.nix { inherit lib; } {
          inherit cfg command;
          source = "user";
        }
      );
    })

    # Not through `programs.claude-code.skills`, which cannot be merged into once it is a folder.
    (lib.mkIf (merges && canLinkSkill) {
      home.file.${skillFile}.source = ./plugin/skills/persist/SKILL.md;
    })

    (lib.mkIf (merges && !canLinkSkill) (installStep {
      marker = skillMarker;
      flags = [ "--skill-only" ];
      failure = "claude-hooks is registered, but its /persist skill is not installed";
    }))

    (lib.mkIf (registers && !merges) (installStep {
      marker = hooksMarker;
      flags = [
        "--command"
        command
      ]
      ++ lib.optionals (cfg.claudeCode.version != null) [
        "--claude-version"
        (claudeVersion.numbersOf cfg.claudeCode.version)
      ];
      failure = "claude-hooks is not registered with Claude Code";
    }))

    # Also when disabled.
    {
      home.activation.claudeHooksUninstall =
        lib.hm.dag.entryBetween [ "linkGeneration" "installPackages" ] [ "writeBoundary" ]
          (undo hooksMarker [ ] + undo skillMarker [ "--skill-only" ]);
    }
  ];
}
