{
  config,
  lib,
  options,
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

  entry = config.environment.etc.${managedEntry};
  isReplaced = toString entry.source != toString managedSource;

  # Our entry would override these without a word: a whole entry under `mkDefault`, and one of another name.
  plainPriority = lib.modules.defaultOverridePriority;
  isWeak =
    definition:
    let
      module = {
        options.entry = mkOption { type = types.raw; };
        config.entry = definition;
      };
      inherit ((lib.evalModules { modules = [ module ]; }).options) entry;
    in
    entry.isDefined && entry.highestPrio > plainPriority;
  hasRivalEntry =
    lib.any isWeak (lib.catAttrs managedEntry options.environment.etc.definitions)
    || lib.any (other: other.enable && other.target == managedEntry) (
      lib.attrValues (removeAttrs config.environment.etc [ managedEntry ])
    );

  definedTwice = ''
    environment.etc."${managedEntry}" is also defined outside claudeHooks, which registers its hooks in that file.
    Move your policy to claudeHooks.managedSettings${
      lib.optionalString (!cfg.dropIn) ", or set claudeHooks.dropIn = true to keep your file"
    }.
  '';

  # With `system.etc.overlay`, a file that was placed by hand stays on top of ours.
  overwritesFile =
    cfg.enable && entry.enable && !isReplaced && !(config.system.etc.overlay.enable or false);
  keepPolicy = moment: ''
    PATH=${
      lib.makeBinPath (
        with pkgs;
        [
          bash
          coreutils
          diffutils
          gnugrep
          gnused
          jq
        ]
      )
    } \
      bash ${./keep-policy.sh} ${moment} ${command} ${lib.optionalString overwritesFile "${managedEntry} ${managedSource}"}
  '';
in
{
  imports = [
    ./shared/options.nix
    ./nixos-queue.nix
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

  config = lib.mkMerge [
    (lib.mkIf cfg.enable {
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
          # Weaker than any other definition, because Nix's own message for a conflict advises
          # `mkForce`, which would drop the hooks. Whoever has used `mkForce` only gets the warning.
          source = lib.mkOverride 9000 managedSource;
          # A mode makes it a copy. Claude Code watches the folder that a link points into: the whole store.
          mode = lib.throwIf (
            options.source.highestPrio >= plainPriority && (isReplaced || hasRivalEntry)
          ) definedTwice "0444";
        };
      };
    })

    # Also when disabled, for that switch deletes the module's file.
    {
      system.activationScripts = {
        claudeHooksKeepPolicy.text = keepPolicy "before";
        etc.deps = [ "claudeHooksKeepPolicy" ];
        claudeHooksCheckPolicy = {
          deps = [ "etc" ];
          text = keepPolicy "after";
        };
      };
    }
  ];
}
