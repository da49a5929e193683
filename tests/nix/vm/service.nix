_: {
  machine = {
    users.users.proxy = {
      isSystemUser = true;
      uid = 900;
      group = "proxy";
    };
    users.groups.proxy.gid = 900;
    users.users.carol = {
      isNormalUser = true;
      uid = 1002;
    };

    claudeHooks = {
      enable = true;
      status.dir = "~/dash board/100%";
      service = {
        users = [
          "alice"
          "bob"
        ];
        group = "proxy";
        perUser.bob = {
          stateDir = "/home/bob/own state";
          statusDir = null;
          listen = "127.0.0.1:7411";
          tokenFile = "/run/token";
        };
      };
    };
  };
}
