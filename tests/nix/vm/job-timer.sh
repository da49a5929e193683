# shellcheck shell=bash
# A timer adds a declared job, and the worker runs it: as system units for alice, and as user units for bob.
# shellcheck source=tests/nix/vm/jobs-lib.sh
source "${0%/*}/jobs-lib.sh"

steps() {
  cat <<'STEPS'
env >~/variables
grep -s a-token /run/credentials/*/* /etc/worker-token >~/token-files
bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc socat -V >~/sandbox 2>&1
[[ $job == tidy ]] || touch mended
say '[[LOOP_DONE]]'
STEPS
}

check 'with no job, no worker runs' eventually is_idle
steps | agent_does
make_repository "/srv/the shop's 100%"
check "the timer's job is done" eventually is_done lints
systemctl stop claude-hooks-job-lints.timer
check "and proven, by replays in the worker's sandbox" job_is lints '.verdict == "proven"'
check 'its work is on its branch' in_repository git cat-file -e job/lints:mended
check 'and not in the checkout' test ! -e "$repository/mended"
check 'its task has stayed text' prints "$(<"${0%/*}/job-timer.task")" cat /home/alice/claude/prompt.1
check 'it has its settings' holds '.[0].budget == 2000000 and .[0].protect == ["ci/**", "*.lock"]' as_user claude-hooks loop status --all --json
check "and its own flags" prints "--allowedTools=Edit --model a 'model'" cat /home/alice/claude/launches
check 'Claude Code has the token' grep -x CLAUDE_CODE_OAUTH_TOKEN=a-token /home/alice/variables
check 'which is in no file that the agent can read' is_silent cat /home/alice/token-files
check 'it has the variables' grep -x ANTHROPIC_API_KEY=a-key /home/alice/variables
check "its sandbox works in the worker's" grep 'socat version' /home/alice/sandbox
check 'the worker leaves' eventually is_idle
check 'doctor is content with it' holds '[.findings[] | select(.check | test("worker|linger")).level] == ["ok", "ok", "ok", "ok"]' doctors_findings

systemctl start claude-hooks-job-lints.service
check 'the job is not added again while its result waits' holds 'length == 1' all_jobs
systemctl start claude-hooks-job-tidy.service
check 'one that changes nothing clears itself away' eventually job_is tidy '.state == "dropped" and .verdict == "unchanged"'
check 'the result is accepted' in_repository claude-hooks job accept lints
systemctl start claude-hooks-job-lints.service
check 'and then the job is added again' holds 'map(select(.name == "lints")) | length == 2' all_jobs

check "job add knows who pays for the worker's jobs" prints ANTHROPIC_API_KEY in_repository claude-hooks job add tidy --name by-hand
check 'and needs nothing else' eventually is_done by-hand

user=bob
steps | agent_does
make_repository /home/bob/manual
systemctl start user@1001.service
check "bob's timer waits" as_user systemctl --user is-active claude-hooks-job-docs.timer
as_user systemctl --user start claude-hooks-job-docs.service
check 'his job is done' eventually is_done docs
check 'by his user service' grep -x INVOCATION_ID=.\* /home/bob/variables
check "without alice's secrets" fails_with '' grep -e a-key -e a-token /home/bob/variables
systemctl stop user@1001.service
