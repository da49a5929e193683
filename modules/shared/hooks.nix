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
  termSeconds = term: lib.toIntBase10 (lib.head term) * unitSeconds.${lib.last term} or 1;
  terms =
    text: lib.filter lib.isList (builtins.split "([0-9]+)[[:space:]]*([a-z]?)" (lib.toLower text));
  seconds = duration: lib.foldl' builtins.add 0 (map termSeconds (terms (toString duration)));

  stopTimeout = seconds (cfg.settings.hooks.stop_timeout_seconds or table.stopTimeoutSeconds);

  inherit (cfg.claudeCode) version;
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
