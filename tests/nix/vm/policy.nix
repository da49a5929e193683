_: {
  machine =
    let
      declared = mode: {
        environment.etc."claude-code/managed-settings.json" = {
          text = ''{"model": "declared"}'';
          inherit mode;
        };
      };
    in
    {
      specialisation = {
        enabled.configuration.claudeHooks = {
          enable = true;
          managedSettings.model = "from-nix";
        };
        dropIn.configuration.claudeHooks = {
          enable = true;
          dropIn = true;
        };
        disabled.configuration = { };
        declaredLink.configuration = declared "symlink";
        declaredCopy.configuration = declared "0444";
      };
    };
}
