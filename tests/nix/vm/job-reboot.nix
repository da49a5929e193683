_: {
  machine = {
    imports = [ ./with-jobs.nix ];
    claudeHooks.jobs =
      let
        job = {
          user = "alice";
          repository = "/srv/shop";
          task = "Mend it";
          check = "test -e mended";
          onCalendar = "2099-01-01";
        };
      in
      {
        first = job;
        second = job;
      };
  };
}
