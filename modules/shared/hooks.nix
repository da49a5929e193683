# Turns hooks.json into the `hooks` of a Claude Code settings file.
{ lib }:
{
  cfg,
  command,
  source,
}:
let
  table = lib.importJSON ../hooks.json;

  # `config check` refuses a malformed duration, so a unit's first letter is enough here.
  unitSeconds = {
    s = 1;
    m = 60;
    h = 3600;
    d = 86400;
  };
  # A term is its whole digits, its fraction and its unit. `fromJSON` refuses leading zeros.
  termSeconds =
    term:
    let
      part = lib.elemAt term;
    in
    (lib.toIntBase10 "0${part 0}" + builtins.fromJSON "0.${part 1}0")
    * unitSeconds.${lib.substring 0 1 (part 2)} or 1;
  terms =
    text:
    lib.filter lib.isList (
      builtins.split "([0-9]*)\\.?([0-9]*)[[:space:]]*([a-z]*)" (lib.toLower text)
    );
  seconds =
    duration:
    builtins.floor (lib.foldl' builtins.add 0.5 (map termSeconds (terms (toString duration))));

  stopTimeout = seconds (cfg.settings.hooks.stop_timeout_seconds or table.stopTimeoutSeconds);

  inherit (import ./claude-version.nix { inherit lib; }) numbersOf;
  version = lib.mapNullable numbersOf cfg.claudeCode.version;
  isKnown = entry: entry ? since -> version != null && lib.versionAtLeast version entry.since;

  group =
    entry:
    let
      timeout = entry.timeout or stopTimeout;
      handler = {
        type = "command";
        args = [
          "hook"
        ]
        ++ entry.args or [ ]
        ++ [
          "--source"
          source
          "--timeout"
          (toString timeout)
        ];
        inherit command timeout;
      };
    in
    {
      ${entry.event} = {
        hooks = [ (handler // entry.options or { }) ];
      };
    };
in
lib.zipAttrs (map group (lib.filter isKnown table.registrations))
