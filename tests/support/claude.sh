#!/usr/bin/env bash
# A stand-in for `claude -p --output-format stream-json`, which plays the steps in ~/agent.sh.
# Each request costs 10,000 tokens and a cent. It leaves its traces in ~/claude/.
# shellcheck disable=SC2317,SC2329 # the steps are called from that file
traces=$HOME/claude
mkdir -p "$traces" "$HOME/.claude/projects/p"
echo $$ >>"$traces/pids"
printf '%s\n' "$*" >>"$traces/launches"
launch=$(wc -l <"$traces/launches")
prompt=$(cat)
printf '%s\n' "$prompt" >"$traces/prompt.$launch"
source=startup
while (($#)); do
  case $1 in
    --session-id) session=$2 ;;
    --resume) session=$2 source=resume ;;
    --settings) echo "$2" >>"$traces/settings" ;;
    --mistyped) exit 1 ;;
  esac
  shift
done
transcript=$HOME/.claude/projects/p/$session.jsonl
: >>"$transcript"
export CLAUDECODE=1 CLAUDE_PID=$$ CLAUDE_CODE_ENTRYPOINT=sdk-cli CLAUDE_CODE_SESSION_ID=$session CLAUDE_PROJECT_DIR=$PWD
answers=0

hook() {
  printf '{"session_id":"%s","transcript_path":"%s","cwd":"%s","prompt_id":"%s","hook_event_name":"%s"%s}' \
    "$session" "$transcript" "$PWD" $$ "$1" "${2:+,$2}" | claude-hooks hook --source run --timeout 600
}
init() { echo "{\"type\":\"system\",\"subtype\":\"init\",\"cwd\":\"$PWD\",\"apiKeySource\":\"${ANTHROPIC_API_KEY:+ANTHROPIC_API_KEY}\"}"; }
begin() {
  hook SessionStart "\"source\":\"$source\"" >/dev/null
  hook UserPromptSubmit '"prompt":"Work on this."' >"$traces/briefing.$launch"
  init
}
# A request takes a moment, in which a signal can come.
answer() {
  sleep 0.15 &
  wait $!
  echo "$launch" >>"$traces/requests"
  answers=$((answers + 1))
  echo "{\"type\":\"assistant\",\"message\":{\"id\":\"m$$.$answers\",\"content\":[$1],\"usage\":{\"input_tokens\":10000}}}"
}
# A tool call that no hook sees, as an Edit that misses.
call() {
  answer "{\"type\":\"tool_use\",\"id\":\"t$answers\"}"
  echo "{\"type\":\"user\",\"message\":{\"content\":[{\"tool_use_id\":\"t$((answers - 1))\"}]}}"
}
# Ends a round, and exits unless it is sent back.
say() {
  answer "{\"type\":\"text\",\"text\":\"$1\"}"
  echo "{\"type\":\"assistant\",\"timestamp\":\"$(date -u +%FT%T.%3NZ)\",\"message\":{\"stop_reason\":\"end_turn\",\"content\":[{\"type\":\"text\",\"text\":\"$1\"}]}}" >>"$transcript"
  [[ $(hook Stop "\"last_assistant_message\":\"$1\"") == *additionalContext* ]] || leave "$1"
}
result() { echo "{\"type\":\"result\",\"subtype\":\"${2:-success}\",\"result\":\"$1\",\"total_cost_usd\":${answers}e-2}"; }
leave() {
  result "$1"
  hook SessionEnd '"reason":"other"'
  exit 0
}
api_error() {
  echo "{\"type\":\"assistant\",\"error\":\"$1\",\"message\":{}}"
  echo "{\"type\":\"result\",\"is_error\":true,\"api_error_status\":$2,\"total_cost_usd\":${answers}e-2}"
  exit 1
}
# A Stop hook of the user's own has `started`, or gives its `response`.
own_hook() { echo "{\"type\":\"system\",\"subtype\":\"hook_$1\",\"hook_event\":\"Stop\",\"hook_id\":\"h\"}"; }
usage() { echo "{\"type\":\"rate_limit_event\",\"rate_limit_info\":$1}"; }
# A server that has left its parent, its session and its environment.
stray() { (env -i setsid sh -c "${1:-} echo \$\$ >>$traces/pids; exec sleep 600" </dev/null >/dev/null 2>&1 &) }
crash() { kill -KILL $$; }
hang() {
  touch "$traces/hangs"
  sleep 600 &
  echo $! >>"$traces/pids"
  wait $!
}

# shellcheck source=/dev/null
source "$HOME/agent.sh"
