# What the modules need to know about a Claude Code version.
{ lib }:
rec {
  # As `Version::OLDEST_WORKING` in the binary.
  oldestWorking = "2.1.163";

  # The part that the binary reads too: `2.1.358` of `2.1.358.1-beta`.
  numbersOf = version: lib.head (builtins.match "([0-9]+(\\.[0-9]+){1,2}).*" version);

  # Without a given version, one of the installed packages may tell it.
  warnings =
    given: installed:
    let
      isClaudeCode = package: package.pname or null == "claude-code" && package ? version;
      versions =
        if given != null then [ given ] else lib.catAttrs "version" (lib.filter isClaudeCode installed);
    in
    map (version: ''
      claudeHooks: Claude Code ${version} cannot run a loop, which needs ${oldestWorking} or later.
      Update nixpkgs (`nix flake update` or `nix-channel --update`), or take `claude-code` from nixos-unstable.
      If yours is newer already, say so in claudeHooks.claudeCode.version.
    '') (lib.filter (version: lib.versionOlder version oldestWorking) (lib.unique versions));
}
