{
  config,
  lib,
  pkgs,
  ...
}:
let
  inherit (lib) mkOption types;
  cfg = config.claudeHooks;
  json = pkgs.formats.json { };
  configFile = import ./shared/config-file.nix { inherit lib pkgs; };

  managedFile =
    if cfg.dropIn then "managed-settings.d/50-claude-hooks.json" else "managed-settings.json";
in
{
  imports = [
    ./shared/options.nix
    ./nixos-service.nix
  ];

  options.claudeHooks = {
    locked = mkOption {
      type = types.listOf types.str;
      default = [ ];
      example = [
        "loop.hard_max"
        "handoff"
      ];
      description = "Keys of `config.toml`, or whole sections, that users and projects cannot override.";
    };

    managedSettings = mkOption {
      type = types.attrsOf json.type;
      default = { };
      example = {
        permissions.deny = [ "Read(./.env)" ];
      };
      description = "Other Claude Code policy for the managed settings file. Hooks given here run beside claude-hooks' own.";
    };

    dropIn = mkOption {
      type = types.bool;
      default = false;
      description = ''
        Whether to write `/etc/claude-code/managed-settings.d/50-claude-hooks.json`
        and leave `managed-settings.json` to whatever else owns it.
      '';
    };
  };

  config = lib.mkIf cfg.enable {
    warnings = lib.optional (cfg.managedSettings.disableAllHooks or false
    ) "claudeHooks.managedSettings.disableAllHooks keeps claude-hooks from running.";

    claudeHooks.settings.locked = lib.mkIf (cfg.locked != [ ]) cfg.locked;

    claudeHooks.managedSettings.hooks = import ./shared/hooks.nix { inherit lib; } {
      inherit cfg;
      # A running session keeps the command it started with, and a store path may be collected under it.
      command = "/run/current-system/sw/bin/claude-hooks";
      source = "managed";
    };

    environment.systemPackages = [ cfg.package ];

    environment.etc = {
      "claude-hooks/config.toml".source = configFile cfg.package cfg.settings;
      "claude-code/.claude/skills/persist/SKILL.md".source = ./plugin/skills/persist/SKILL.md;
      "claude-code/${managedFile}" = {
        source = json.generate "claude-code-managed-settings.json" cfg.managedSettings;
        # A mode makes it a copy. Claude Code watches the folder that a link points into: the whole store.
        mode = "0444";
      };
    };
  };
}
