# config.toml, checked by the binary that will read it: a typo fails the build and not a session.
{ lib, pkgs }:
package: settings:
let
  file = (pkgs.formats.toml { }).generate "config.toml" settings;
  canCheck = pkgs.stdenv.buildPlatform.canExecute pkgs.stdenv.hostPlatform;
in
pkgs.runCommand "claude-hooks-config.toml" { preferLocalBuild = true; } ''
  ${lib.optionalString canCheck "${lib.getExe package} config check ${file}"}
  cp ${file} $out
''
