# shellcheck shell=bash
# `claudeHooks.enable` alone gives all four features.
# shellcheck source=tests/nix/vm/lib.sh
source "${0%/*}/lib.sh"

socket=/run/claude-hooks/alice.sock

check 'the CLI is on the PATH' prints claude-hooks as_user claude-hooks version
check 'the skill is where Claude Code looks' as_user grep -q '^name: persist' /etc/claude-code/.claude/skills/persist/SKILL.md
check 'the managed settings are no link into the store' test -f "$settings" -a ! -L "$settings"
check 'the service waits for a connection' fails_with inactive systemctl is-active claude-hooks@alice.service
check 'the service answers before any session has run' holds '.sessions == []' ask $socket

open_session 'café'
check 'a loop holds back a Stop' loop_continues
check 'status: busy while the loop goes on' eventually shows $socket busy
check 'status: the hardened service sees tmux' eventually holds '.channels["café"].state == "busy"' ask $socket

fire PermissionRequest '{tool_name: "Bash", tool_input: {command: "make"}}'
check 'status: waiting at a dialog' eventually shows $socket waiting
fire PostToolUse '{tool_name: "Bash", tool_input: {command: "make"}}'

as_user tee "$project/TODO.md" <<<'- feed the axolotl' >/dev/null
fire PreCompact '{trigger: "auto"}' >/dev/null
check 'a snapshot is restored after a compaction' prints 'feed the axolotl' fire SessionStart '{source: "compact"}'

stop 'Mended.\n[[LOOP_DONE]]' >/dev/null
check 'a claim ends the loop' holds '.[0].reason == "done"' as_user claude-hooks loop status --all --json
check 'status: idle after the loop' eventually shows $socket idle

decisions() {
  journalctl --output=json SYSLOG_IDENTIFIER=claude-hooks "CLAUDE_HOOKS_SESSION=$session" CLAUDE_HOOKS_EVENT=Stop | jq --slurp
}
check 'the journal has the decision and its reason as fields' \
  eventually holds 'any(.CLAUDE_HOOKS_DECISION and .CLAUDE_HOOKS_REASON == "done")' decisions
check 'the journal has no prompt text' holds 'tostring | contains("mend the parser") | not' decisions

jq -nc '{type: "assistant", timestamp: (now | todate), message: {model: "scripted", usage: {input_tokens: 50000}}}' >"$project/transcript.jsonl"
user_env=(CC_HANDOFF_AFTER_SEC=1)
wakes() {
  fire Stop '{last_assistant_message: "Mended.", stop_hook_active: false}' sleeper
  (($? == 2))
}
check 'an idle session is woken for its hand-off' wakes
user_env=()

check 'doctor finds the service' prints "answers on $socket" doctors_findings

# Where `programs.tmux.secureSocket` puts it. The service has none of the shell's variables.
install -d -m700 -o alice /run/user/1000
as_user ln -s "$(command -v bash)" /home/alice/claude
as_user env TMUX_TMPDIR=/run/user/1000 tmux new-session -d -s secure /home/alice/claude --norc </dev/null
check 'status: a Claude Code with no hooks is seen in a tmux under /run/user' eventually holds '.channels | has("secure")' ask $socket
as_user env TMUX_TMPDIR=/run/user/1000 tmux kill-session -t secure

kill "$claude_pid"
check 'status: a killed session is dropped' eventually holds '.sessions == []' ask $socket
