{ self, home-manager }:
{
  machine = { lib, ... }: {
    imports = [ home-manager.nixosModules.home-manager ];

    home-manager = {
      useGlobalPkgs = true;
      useUserPackages = true;
      sharedModules = [
        self.homeModules.default
        { home.stateVersion = "26.05"; }
      ];

      # Her settings file is her own.
      users.alice.claudeHooks = {
        loop.defaultMax = 7;
        service = {
          listen = "127.0.0.1:7411";
          tokenFile = "/home/alice/token";
        };
      };

      # home-manager writes his.
      users.bob.programs.claude-code = {
        enable = true;
        package = null;
        settings.hooks.Stop = [
          {
            hooks = [
              {
                type = "command";
                command = "bobs-own";
              }
            ];
          }
        ];
      };
    };

    specialisation =
      let
        enabled.home-manager.users = lib.genAttrs [ "alice" "bob" ] (_: {
          claudeHooks.enable = true;
        });
      in
      {
        enabled.configuration = enabled;
        disabled.configuration = { };
        both.configuration = {
          imports = [ enabled ];
          claudeHooks.enable = true;
        };
      };
  };
}
