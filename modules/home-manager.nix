{
  config,
  lib,
  pkgs,
  osConfig ? null,
  ...
}:
let
  cfg = config.claudeHooks;
  claudeCode = config.programs.claude-code;
  configFile = import ./shared/config-file.nix { inherit lib pkgs; };

  # A running session keeps the command it started with, and a store path may be collected under it.
  command = "${config.home.profileDirectory}/bin/claude-hooks";

  registers = cfg.enable && !(osConfig.claudeHooks.enable or false);
  merges = registers && cfg.claudeCode.mergeSettings;
  installs = registers && !cfg.claudeCode.mergeSettings;

  install = lib.escapeShellArgs (
    [
      "env"
      "XDG_CONFIG_HOME=${config.xdg.configHome}"
      (lib.getExe cfg.package)
      "install"
      "--command"
      command
      "--claude-config-dir"
      cfg.claudeCode.configDir
    ]
    ++ lib.optionals (cfg.claudeCode.version != null) [
      "--claude-version"
      cfg.claudeCode.version
    ]
  );
in
{
  imports = [
    ./shared/options.nix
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
    default = claudeCode.enable;
    defaultText = lib.literalExpression "config.programs.claude-code.enable";
    description = ''
      Whether the hooks join `programs.claude-code.settings`, which makes `settings.json`
      home-manager's file. If not, activation runs `claude-hooks install` on your own file.
    '';
  };

  config = lib.mkMerge [
    (lib.mkIf cfg.enable {
      claudeHooks.claudeCode.package = lib.mkIf claudeCode.enable (lib.mkDefault claudeCode.package);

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

      # Not through `programs.claude-code.skills`, which cannot be merged into once it is a folder.
      home.file."${cfg.claudeCode.configDir}/skills/persist/SKILL.md".source =
        ./plugin/skills/persist/SKILL.md;
    })

    (lib.mkIf installs {
      home.activation.claudeHooksInstall = lib.hm.dag.entryAfter [ "installPackages" "linkGeneration" ] ''
        run ${install} || warnEcho "claude-hooks is not registered with Claude Code. Mend the cause above, then switch again."
      '';

      # Tells the next generation what there is to undo.
      home.extraBuilderCommands = ''
        echo ${lib.escapeShellArg cfg.claudeCode.configDir} > $out/claude-hooks-installed-in
      '';
    })

    # Also when disabled. The old generation's binary does it, so a disabled module builds nothing.
    {
      home.activation.claudeHooksUninstall =
        lib.hm.dag.entryBetween [ "linkGeneration" "installPackages" ] [ "writeBoundary" ]
          ''
            if [[ -v oldGenPath && -e $oldGenPath/claude-hooks-installed-in ]] &&
              ! cmp -s {"$oldGenPath","$newGenPath"}/claude-hooks-installed-in; then
              run "$oldGenPath/home-path/bin/claude-hooks" uninstall --claude-config-dir "$(<"$oldGenPath/claude-hooks-installed-in")" ||
                warnEcho "claude-hooks' entries are still in Claude Code's settings. Remove them by hand."
            fi
          '';
    }
  ];
}
