# What the tests of jobs share: a worker for alice, and a stand-in for Claude Code that plays ~/agent.sh.
{ pkgs, ... }:
{
  claudeHooks = {
    enable = true;
    claudeCode.package = pkgs.writeShellScriptBin "claude" (builtins.readFile ../../support/claude.sh);
    queue = {
      users = [ "alice" ];
      claudeArgs = [ "--allowedTools=Bash" ];
    };
  };
}
