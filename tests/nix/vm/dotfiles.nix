{ self, home-manager }:
{
  machine =
    { lib, pkgs, ... }:
    let
      claudeCode = settings: {
        programs.claude-code = {
          enable = true;
          package = null;
          inherit settings;
        };
      };
      linked = name: { config, ... }: {
        home.file.".claude/${name}".source =
          config.lib.file.mkOutOfStoreSymlink "${config.home.homeDirectory}/dotfiles/${name}";
      };
      setups = {
        linked_skills = [
          (claudeCode { theme = "dark"; })
          (linked "skills")
        ];
        linked_settings = [
          (claudeCode { })
          (linked "settings.json")
          (linked "skills")
        ];
        own_settings = [
          (claudeCode { })
          { claudeHooks.claudeCode.version = "2.1"; }
        ];
        read_only_skills = [
          { home.file.".claude/skills".source = pkgs.writeTextDir "README" "My skills"; }
        ];
        text_settings = [ { home.file.".claude/settings.json".text = "{}"; } ];
        own_claude = [
          { home.packages = [ (pkgs.writeShellScriptBin "claude" "echo '2.1.358 (Claude Code)'") ]; }
        ];
        nothing_to_merge = [ { claudeHooks.claudeCode.mergeSettings = true; } ];
      };
    in
    {
      imports = [ home-manager.nixosModules.home-manager ];

      users.users = lib.listToAttrs (
        lib.imap0 (
          index: name:
          lib.nameValuePair name {
            isNormalUser = true;
            uid = 1100 + index;
          }
        ) (lib.attrNames setups)
      );

      home-manager = {
        useGlobalPkgs = true;
        useUserPackages = true;
        sharedModules = [
          self.homeModules.default
          { home.stateVersion = "26.05"; }
        ];
        users = lib.mapAttrs (_: imports: { inherit imports; }) setups;
      };

      specialisation = {
        enabled.configuration.home-manager.users = lib.mapAttrs (_: _: {
          claudeHooks.enable = true;
        }) setups;
        disabled.configuration = { };
      };
    };
}
