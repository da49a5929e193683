_:
let
  fleet = { lib, ... }: {
    claudeHooks = {
      enable = true;
      claudeCode.version = lib.mkDefault "2.1.358";
      loop.hardMax = lib.mkDefault 20;
      locked = [ "loop.hard_max" ];
      managedSettings = {
        permissions.deny = [ "Read(./.env)" ];
        hooks.Stop = [
          {
            hooks = [
              {
                type = "command";
                command = "audit";
              }
            ];
          }
        ];
      };
    };
  };
in
{
  workstation = fleet;

  builder = { pkgs, ... }: {
    imports = [ fleet ];
    claudeHooks = {
      claudeCode.version = "2.1.220";
      loop.hardMax = 100;
      dropIn = true;
      service.enable = false;
    };
    environment.etc."claude-code/managed-settings.json".source =
      pkgs.writeText "other-policy" ''{"model": "opus"}'';
  };
}
