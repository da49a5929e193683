# Each `<name>.nix` here gives the nodes of a VM test, and `<name>.sh` the assertions run on each of them.
# A script that makes /var/power-cut is run once more, after the node has lost its power and booted again.
{
  self,
  pkgs,
  home-manager,
}:
let
  inherit (pkgs) lib;

  test =
    name:
    let
      nodes = import ./${name}.nix { inherit self home-manager; };
    in
    pkgs.testers.runNixOSTest {
      name = "claude-hooks-${name}";
      inherit nodes;

      defaults = { pkgs, ... }: {
        imports = [ self.nixosModules.default ];
        system.switch.enable = true;
        users.users = {
          alice = {
            isNormalUser = true;
            uid = 1000;
          };
          bob = {
            isNormalUser = true;
            uid = 1001;
          };
        };
        environment.systemPackages = [
          pkgs.curl
          pkgs.git
          pkgs.jq
          pkgs.tmux
          (pkgs.writeShellScriptBin "run-assertions" "exec ${pkgs.bash}/bin/bash ${./.}/${name}.sh")
        ];
      };

      testScript = lib.concatMapStrings (node: ''
        ${node}.wait_for_unit("multi-user.target")
        print(${node}.succeed("run-assertions 2>&1"))
        if ${node}.execute("test -e /var/power-cut")[0] == 0:
            ${node}.crash()
            ${node}.start()
            ${node}.wait_for_unit("multi-user.target")
            print(${node}.succeed("run-assertions 2>&1"))
      '') (lib.attrNames nodes);
    };
in
lib.genAttrs [
  "features"
  "service"
  "switch"
  "policy"
  "home"
  "dotfiles"
  "fleet"
  "night"
  "job-timer"
  "job-reboot"
  "job-switch"
] test
