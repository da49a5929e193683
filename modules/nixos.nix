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
  claudeVersion = import ./shared/claude-version.nix { inherit lib; };

  # A running session keeps the command it started with, and a store path may be collected under it.
  command = "/run/current-system/sw/bin/claude-hooks";

  managedFile =
    if cfg.dropIn then "managed-settings.d/50-claude-hooks.json" else "managed-settings.json";
  managedEntry = "claude-code/${managedFile}";
  managedSource = json.generate "claude-code-managed-settings.json" cfg.managedSettings;

  isReplaced = toString config.environment.etc.${managedEntry}.source != toString managedSource;
  plainPriority = lib.modules.defaultOverridePriority;
  definedTwice = ''
    environment.etc."${managedEntry}" is also defined outside claudeHooks, which registers its hooks in that file.
    Move your policy to claudeHooks.managedSettings${
      lib.optionalString (!cfg.dropIn) ", or set claudeHooks.dropIn = true to keep your file"
    }.
  '';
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
    warnings =
      lib.optional (cfg.managedSettings.disableAllHooks or false
      ) "claudeHooks.managedSettings.disableAllHooks keeps claude-hooks from running."
      ++ lib.optional isReplaced definedTwice
      ++ claudeVersion.warnings cfg.claudeCode.version config.environment.systemPackages;

    claudeHooks.settings.locked = lib.mkIf (cfg.locked != [ ]) cfg.locked;

    claudeHooks.managedSettings.hooks = import ./shared/hooks.nix { inherit lib; } {
      inherit cfg command;
      source = "managed";
    };

    environment.systemPackages = [ cfg.package ];

    environment.etc = {
      "claude-hooks/config.toml".source = configFile cfg.package cfg.settings;
      "claude-code/.claude/skills/persist/SKILL.md".source = ./plugin/skills/persist/SKILL.md;
      ${managedEntry} = { options, ... }: {
        # Just weaker than a plain definition, because Nix's own message for a conflict advises
        # `mkForce`, which would drop the hooks. Whoever has used `mkForce` only gets the warning.
        source = lib.mkOverride (plainPriority + 1) managedSource;
        # A mode makes it a copy. Claude Code watches the folder that a link points into: the whole store.
        mode = lib.throwIf (options.source.highestPrio == plainPriority) definedTwice "0444";
      };
    };

    # NixOS overwrites a file that it did not put there, and deletes it once the module is disabled.
    system.activationScripts = lib.mkIf (!cfg.dropIn) {
      etc.deps = [ "claudeHooksKeepPolicy" ];
      claudeHooksKeepPolicy.text = lib.optionalString (!isReplaced) ''
        policy=/etc/${managedEntry}
        if [[ -f $policy ]] && ! grep -qF ${command} $policy; then
          cp --dereference --backup=numbered $policy $policy.before-claude-hooks
          echo "claude-hooks: replacing $policy. A copy is kept as $policy.before-claude-hooks:" \
            "move its policy to claudeHooks.managedSettings, or set claudeHooks.dropIn = true and put it back." >&2
        fi
      '';
    };
  };
}
