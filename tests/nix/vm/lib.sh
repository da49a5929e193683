# shellcheck shell=bash
# What the assertion scripts share. They run as root, on NixOS or in the container of tests/nix/boot.
set -euo pipefail
shopt -s inherit_errexit
export PATH=/run/current-system/sw/bin:/usr/bin:/usr/sbin

# The user whom `as_user` and `fire` act for, and the file that `fire` takes its commands from.
user=alice
settings=/etc/claude-code/managed-settings.json
# More variables for that user's commands.
user_env=()

# check DESCRIPTION COMMAND...: the first failure ends the script.
check() {
  local description=$1 output
  shift
  if output=$("$@" 2>&1); then
    echo "ok - $description"
  else
    printf 'not ok - %s\n%s\n%s\n' "$description" "$*" "$output"
    journalctl --no-pager --quiet --lines=25
    exit 1
  fi
}

# fails_with TEXT COMMAND...
fails_with() {
  local text=$1 output
  shift
  if output=$("$@" 2>&1); then echo "it succeeded: $output"; return 1; fi
  echo "$output"
  [[ $output == *"$text"* ]]
}

# prints TEXT COMMAND...
prints() {
  local text=$1 output
  shift
  output=$("$@") && echo "$output" && [[ $output == *"$text"* ]]
}

with_stderr() { "$@" 2>&1; }

is_silent() {
  local output
  output=$("$@") && echo "$output" && [[ -z $output ]]
}

# holds JQ_FILTER COMMAND...: the filter is true of the command's JSON.
holds() {
  local filter=$1 output
  shift
  output=$("$@") && echo "$output" && [[ $(jq "$filter" <<<"$output") == true ]]
}

eventually() {
  local deadline=$((SECONDS + 30))
  until "$@" >/dev/null 2>&1 || ((SECONDS > deadline)); do sleep 0.1; done
  "$@"
}

as_user() {
  setpriv --reuid="$user" --regid="$(id -g "$user")" --init-groups \
    env -i -C / HOME="/home/$user" USER="$user" LANG=C.UTF-8 XDG_RUNTIME_DIR="/run/user/$(id -u "$user")" \
    PATH="/etc/profiles/per-user/$user/bin:$PATH" "${user_env[@]}" "$@"
}

doctors_findings() { as_user claude-hooks doctor --json || true; }

switch_to() {
  "${first_system:?}/specialisation/$1/bin/switch-to-configuration" test
}
first_system=$(readlink -f /run/current-system)

# open_session TMUX_SESSION [SESSION_ID]: a process in a tmux pane plays Claude Code, in a git project.
open_session() {
  project=/home/$user/project
  session=${2:-$(</proc/sys/kernel/random/uuid)}
  as_user git init -q -b trunk "$project" 2>/dev/null
  as_user touch "$project/transcript.jsonl"
  read -r claude_pid pane tmux_variable < <(
    as_user tmux new-session -d -s "$1" -P -F '#{pane_pid} #{pane_id} #{socket_path},#{pid},0' sleep 600 </dev/null
  )
  fire SessionStart '{source: "startup"}' >/dev/null
}

# fire EVENT [FIELDS] [sleeper]: runs the command that $settings registers for the event, as Claude Code would.
fire() {
  local command
  mapfile -t command < <(jq -r --arg event "$1" --arg kind "${3:-}" '
    first(.hooks[$event][].hooks[] | select(.args[0] == "hook" and (.asyncRewake == true) == ($kind == "sleeper")))
    | .command, .args[]' "$settings")
  ((${#command[@]})) || { echo "$settings registers nothing for $1" >&2; return 1; }
  jq -nc --arg event "$1" --arg session "$session" --arg project "$project" "
    {hook_event_name: \$event, session_id: \$session, cwd: \$project, transcript_path: (\$project + \"/transcript.jsonl\")}
    + ${2:-null}" |
    as_user env CLAUDE_PID="$claude_pid" CLAUDE_PROJECT_DIR="$project" CLAUDE_CODE_ENTRYPOINT=cli \
      TMUX="$tmux_variable" TMUX_PANE="$pane" "${command[@]}"
}

prompt() { fire UserPromptSubmit "{prompt: \"$1\"}"; }
stop() { fire Stop "{last_assistant_message: \"$1\", stop_hook_active: false}"; }

# True if a new loop holds back a Stop.
loop_continues() {
  prompt '/persist mend the parser' >/dev/null
  holds '.hookSpecificOutput.additionalContext | contains("mend the parser")' stop 'Half way.'
}

# ask SOCKET [PATH]
ask() {
  as_user curl --fail --silent --show-error --max-time 20 --unix-socket "$1" "http://localhost${2:-/status}"
}

over_tcp() { curl --fail --silent --show-error --max-time 20 "$@" http://127.0.0.1:7411/status; }

# shows SOCKET STATE: the service lists the current session in that state.
shows() {
  holds "any(.sessions[]; .session_id == \"$session\" and .state == \"$2\")" ask "$1"
}

is_shut_out() {
  test -S "$1" && fails_with 'curl: (7)' ask "$1"
}
