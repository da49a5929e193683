# shellcheck shell=bash
# A switch in the middle of a job changes the worker's unit, and removes the job's declaration.
# shellcheck source=tests/nix/vm/jobs-lib.sh
source "${0%/*}/jobs-lib.sh"

check 'doctor sees a worker whose token file is missing' eventually finds_failure $worker
install -m600 /dev/stdin /etc/worker-token <<<a-token
systemctl restart $worker
check 'and takes the file for a login' finds_login ok
check 'a job with no repository is not added' fails_with failed systemctl start claude-hooks-job-lints.service
check 'doctor sees that too' finds_failure claude-hooks-job-lints.service
make_repository /srv/shop
agent_does <<'STEPS'
touch half ~/"$job.started"
new-tool && touch ~/has-new-tool
until [[ -e ~/$job.may-end ]]; do sleep 0.1; done
touch mended
say '[[LOOP_DONE]]'
STEPS
systemctl start claude-hooks-job-lints.service
check 'a job is running' eventually test -e /home/alice/lints.started
first_worker=$(systemctl show -P MainPID $worker)

check 'the switch succeeds' switch_to changed
check "the job's timer is gone" fails_with inactive systemctl is-active claude-hooks-job-lints.timer
check 'its worker is still there' test "$(systemctl show -P MainPID $worker)" = "$first_worker"
as_user touch /home/alice/lints.may-end
check 'and finishes it' eventually is_done lints
check 'in one go' test "$(wc -l </home/alice/claude/launches)" = 1
check 'its result can be accepted' in_repository claude-hooks job accept lints
check 'the worker leaves' eventually is_idle

in_repository claude-hooks job add next >/dev/null
check 'the next one has the new unit' eventually test -e /home/alice/has-new-tool
check 'the switch to no worker succeeds' switch_to without-worker
check 'the worker has stopped' is_idle
check 'and has committed its work' in_repository git cat-file -e job/next:half
check 'the job stays in the queue' holds 'any(.name == "next" and .state == "queued")' all_jobs
