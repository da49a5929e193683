_: {
  machine.claudeHooks.enable = true;
}
