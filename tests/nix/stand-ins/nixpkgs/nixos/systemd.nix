{
  config,
  lib,
  pkgs,
  ...
}:
let
  inherit (lib) types;
  option = type: default: lib.mkOption { inherit type default; };
  strings = option (types.listOf types.str) [ ];
  unitNames = option (types.listOf (
    types.strMatching "[a-zA-Z0-9@:_.-]+\\.(service|socket|target)"
  )) [ ];
  scalar = types.oneOf [
    types.bool
    types.int
    types.str
  ];
  section = option (types.attrsOf (types.either scalar (types.listOf scalar))) { };

  unitsWith =
    own:
    option (types.attrsOf (
      types.submodule {
        options = own // {
          description = option types.singleLineStr "";
          documentation = strings;
          after = unitNames;
          requires = unitNames;
          wants = unitNames;
          wantedBy = unitNames;
          restartTriggers = option (types.listOf types.unspecified) [ ];
          unitConfig = section;
        };
      }
    )) { };

  files =
    kind: ownSections: name: unit:
    let
      Unit = unit.unitConfig // {
        Description = unit.description;
        Documentation = unit.documentation;
        After = unit.after;
        Requires = unit.requires;
        Wants = unit.wants;
        X-Restart-Triggers = builtins.hashString "sha256" (toString unit.restartTriggers);
      };
      text = lib.generators.toINI { listsAsDuplicateKeys = true; } (
        { inherit Unit; } // ownSections unit
      );
      # systemd takes a unit's name from the file that a link points to.
      source = "${pkgs.writeTextDir "${name}.${kind}" text}/${name}.${kind}";
      folders = [ "systemd/system" ] ++ map (target: "systemd/system/${target}.wants") unit.wantedBy;
    in
    lib.genAttrs (map (folder: "${folder}/${name}.${kind}") folders) (_: {
      inherit source;
    });

  defaultPath = with pkgs; [
    coreutils
    findutils
    gnugrep
    gnused
    systemd
  ];
  service = files "service" (unit: {
    Service = unit.serviceConfig // {
      # Here the store is in /tmp.
      BindReadOnlyPaths = lib.optional (unit.serviceConfig.PrivateTmp or false) builtins.storeDir;
      X-RestartIfChanged = unit.restartIfChanged;
      Environment = [
        (builtins.toJSON "PATH=${lib.makeBinPath (unit.path ++ defaultPath)}")
      ]
      ++ unit.serviceConfig.Environment or [ ];
    };
  });
  socket = files "socket" (unit: {
    Socket = unit.socketConfig // {
      ListenStream = unit.listenStreams;
    };
  });
  path = files "path" (unit: {
    Path = unit.pathConfig;
  });
  timer = files "timer" (unit: {
    Timer = unit.timerConfig;
  });
in
{
  options.systemd = {
    services = unitsWith {
      path = option (types.listOf (types.either types.package types.str)) [ ];
      restartIfChanged = option types.bool true;
      serviceConfig = section;
    };
    paths = unitsWith { pathConfig = section; };
    timers = unitsWith { timerConfig = section; };
    sockets = unitsWith {
      listenStreams = strings;
      socketConfig = section;
    };
  };

  config.environment.etc = lib.mkMerge (
    lib.mapAttrsToList service config.systemd.services
    ++ lib.mapAttrsToList socket config.systemd.sockets
    ++ lib.mapAttrsToList path config.systemd.paths
    ++ lib.mapAttrsToList timer config.systemd.timers
  );
}
