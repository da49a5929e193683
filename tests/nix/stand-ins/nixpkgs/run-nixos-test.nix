# Builds each node of a VM test and boots nothing: tests/nix/boot does that, in a container.
{
  lib,
  nixos,
  runCommand,
  writeText,
  ...
}:
{
  name,
  nodes,
  defaults,
  testScript,
}:
let
  # What the test script does to a VM.
  driver.systemd.services.assertions = {
    requires = [ "multi-user.target" ];
    after = [ "multi-user.target" ];
    unitConfig = {
      SuccessAction = "exit-force";
      FailureAction = "exit-force";
    };
    serviceConfig = {
      Type = "oneshot";
      ExecStart = "/run/current-system/sw/bin/run-assertions";
      StandardOutput = "append:/report";
    };
  };
  systemOf =
    node:
    (nixos {
      imports = [
        defaults
        node
        driver
      ];
    }).config.system.build.toplevel;
in
runCommand "vm-test-${name}" { } ''
  mkdir -p $out/nodes
  cp ${writeText "test-script" testScript} $out/test-script.py
  ${lib.concatLines (
    lib.mapAttrsToList (host: node: "ln -s ${systemOf node} $out/nodes/${host}") nodes
  )}
''
