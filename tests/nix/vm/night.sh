# shellcheck shell=bash
# The options for a loop that is left alone, on a host that has the first release's records.
# shellcheck source=tests/nix/vm/lib.sh
source "${0%/*}/lib.sh"

socket=/run/claude-hooks/alice.sock
loops() { as_user claude-hooks loop status --all --json; }

old_record=/home/alice/.local/state/claude-hooks/sessions/sample/loop.json
as_user mkdir -p "${old_record%/*}"
# Without its goal, for there is no Claude Code here to review it.
jq --arg now "$(date --utc +%FT%TZ)" '.workspace_root = "/home/alice/project" | .updated_at = $now | .spec.goal = null | .spec.claim_optional = false' /etc/first-release/loop.json |
  as_user tee $old_record >/dev/null
check "the first release's loop is listed" holds '.[0].name == "parser" and .[0].reason == "blocked"' loops
open_session old sample
check 'its session can resume it' prints 'resumed: round 3' prompt '/persist resume'
prompt continue >/dev/null
check 'and it goes on with its task' prints 'Fix the parser.' stop 'Half way.'
check 'its record is migrated' holds '.version > 1' cat $old_record
check 'the service shows it' eventually shows $socket busy
prompt '/persist cancel' >/dev/null

open_session work
as_user mkdir -p /home/alice/.config/claude-hooks
as_user tee /home/alice/.config/claude-hooks/config.toml <<<'loop.budget = "5M"' >/dev/null
check "a locked budget holds against a user's" prints 'at most 20k tokens' prompt '/persist mend the parser --budget 1M'

check 'a loop holds back a Stop' loop_continues
error='{error: "server_error"}'
fire StopFailure "$error" >/dev/null
# By default the wait is a minute.
started=$SECONDS
check 'an API error is retried' fails_with 'loop goes on' fire StopFailure "$error" sleeper
check 'after loop.retryAfter' test $((SECONDS - started)) -lt 45

fire UserPromptSubmit '{prompt: "Go on."}' >/dev/null
stop 'Mended.\n[[LOOP_DONE]]' >/dev/null
check "notify.command is told of the loop's end" \
  eventually holds "any(.event == \"loop_ended\" and .session_id == \"$session\" and .loop.reason == \"done\")" jq --slurp . /home/alice/notices
