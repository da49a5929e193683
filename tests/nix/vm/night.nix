_: {
  machine = {
    environment.etc."first-release".source = ../../fixtures/v1;

    claudeHooks = {
      enable = true;
      loop.retryAfter = "2s";
      loop.budget = "20k";
      locked = [ "loop.budget" ];
      notify.command = "tee -a /home/alice/notices";
    };
  };
}
