# What the system service and the user service have in common.
{ lib }:
let
  inherit (lib) mkOption types;
in
rec {
  # NixOS' users, by the names of their accounts.
  accountsOf =
    config:
    lib.listToAttrs (map (user: lib.nameValuePair user.name user) (lib.attrValues config.users.users));

  # A string, so that Nix never copies the path into the store.
  absolutePath = types.strMatching "/.+" // {
    description = "absolute path, as a string";
  };

  options = {
    listen = mkOption {
      type = types.nullOr (types.strMatching ".+:[0-9]+");
      default = null;
      example = "127.0.0.1:7411";
      description = "An IP address and port to listen on, besides the unix socket. Needs `tokenFile`.";
    };
    tokenFile = mkOption {
      type = types.nullOr absolutePath;
      default = null;
      example = "/run/secrets/claude-hooks-token";
      description = "A file outside the Nix store with the token that TCP clients must send. It is passed as a systemd credential.";
    };
    stateDir = mkOption {
      type = types.nullOr absolutePath;
      default = null;
      example = "/data/alice/claude-hooks";
      description = "The state folder, if the user's shell moves it with `CLAUDE_HOOKS_STATE_DIR` or `XDG_STATE_HOME`.";
    };
  };

  assertions = optionPath: instance: [
    {
      assertion = instance.listen != null -> instance.tokenFile != null;
      message = "${optionPath}.listen needs ${optionPath}.tokenFile: TCP is never served without a token.";
    }
    (outsideStore "${optionPath}.tokenFile" instance.tokenFile)
  ];

  outsideStore = option: file: {
    assertion = file != null -> !lib.hasPrefix builtins.storeDir file;
    message = "${option} is in the Nix store, which every user can read. Name a file outside it.";
  };

  # A value in which systemd expands nothing.
  literal = lib.replaceStrings [ "%" ] [ "%%" ];

  # One word of a unit file, whatever it holds.
  quote = text: builtins.toJSON (literal text);

  environment =
    variables:
    lib.mapAttrsToList (name: value: quote "${name}=${value}") (
      lib.filterAttrs (_: value: value != null) variables
    );

  serviceSection = package: instance: {
    Type = "notify";
    ExecStart =
      "${lib.getExe package} serve"
      + lib.optionalString (instance.listen != null) " --token-file %d/token";
    LoadCredential = lib.optional (instance.listen != null) "token:${literal instance.tokenFile}";
    Restart = "on-failure";

    # The hardening that needs no namespace, and so works in a user's manager too.
    LockPersonality = true;
    MemoryDenyWriteExecute = true;
    NoNewPrivileges = true;
    RestrictAddressFamilies = "AF_UNIX";
    RestrictNamespaces = true;
    RestrictRealtime = true;
    RestrictSUIDSGID = true;
    SystemCallArchitectures = "native";
    SystemCallErrorNumber = "EPERM";
    SystemCallFilter = [
      "@system-service"
      "~@privileged @resources"
    ];
  };
}
