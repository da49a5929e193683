# The options that the NixOS and home-manager modules have in common.
{
  config,
  options,
  lib,
  pkgs,
  ...
}:
let
  inherit (lib) literalExpression mkOption types;
  cfg = config.claudeHooks;
  features = import ./features.nix { inherit lib; };
  path = lib.splitString ".";

  # A wrapper, such as a `writeShellScriptBin "claude"`, has no version.
  versionOf = package: if lib.getVersion package == "" then null else lib.getVersion package;

  declare = name: feature: {
    options.claudeHooks = lib.setAttrByPath (path name) (mkOption {
      inherit (feature) type default;
      description = "${lib.removeSuffix "\n" feature.description} Sets `${feature.key}`.";
    });
  };

  # A default is never written down: in a user's file it would override the host's choice.
  forward =
    name: feature:
    let
      option = lib.getAttrFromPath (path name) options.claudeHooks;
      isSet = option.highestPrio < (lib.mkOptionDefault null).priority && option.value != null;
    in
    lib.mkIf isSet (
      lib.setAttrByPath (path feature.key) (lib.mkOverride option.highestPrio option.value)
    );
in
{
  imports = lib.mapAttrsToList declare features;

  options.claudeHooks = {
    enable = lib.mkEnableOption "claude-hooks: loops, snapshots, cache hand-off and status for Claude Code";

    package = mkOption {
      type = types.package;
      default = pkgs.claude-hooks or (import ../.. { inherit pkgs; });
      defaultText = lib.literalMD "`pkgs.claude-hooks` if an overlay gives it, or else a static build from this source, with your nixpkgs";
      description = "The claude-hooks package.";
    };

    settings = mkOption {
      inherit (pkgs.formats.toml { }) type;
      default = { };
      example = {
        loop.stall_rounds = 5;
      };
      description = "The contents of `config.toml`. An unknown key or a bad value fails the build.";
    };

    claudeCode.package = mkOption {
      type = types.nullOr types.package;
      default = null;
      example = literalExpression "pkgs.claude-code";
      description = ''
        The Claude Code in use. It is not installed, but gives the version and is on the worker's PATH.
        Under home-manager it follows `programs.claude-code.package` where that module is enabled.
      '';
    };

    claudeCode.version = mkOption {
      type = types.nullOr (types.strMatching "[0-9]+(\\.[0-9]+)+.*");
      default = lib.mapNullable versionOf cfg.claudeCode.package;
      defaultText = lib.literalMD "the version of `claudeHooks.claudeCode.package`";
      example = "2.1.358";
      description = ''
        The oldest Claude Code in use. Claude Code warns at every start about an event that it does not know,
        so newer events are registered only when this version has them.
      '';
    };
  };

  config.claudeHooks.settings = lib.mkMerge (lib.mapAttrsToList forward features);
}
