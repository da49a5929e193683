# shellcheck shell=bash
# The power is cut in the middle of a job, and nobody logs in afterwards.
# shellcheck source=tests/nix/vm/jobs-lib.sh
source "${0%/*}/jobs-lib.sh"

if [[ ! -e /var/power-cut ]]; then
  make_repository /srv/shop
  agent_does <<'STEPS'
((launch > 1)) || { touch half; say 'Half way.'; hang; }
touch mended
say '[[LOOP_DONE]]'
STEPS
  systemctl start claude-hooks-job-first.service
  systemctl start claude-hooks-job-second.service
  check 'the first job is half way' eventually test -e /home/alice/claude/hangs
  check 'and the second waits' job_is second '.state == "queued"'
  touch /var/power-cut
  sync
  # A container that ends would give them time to tidy up.
  systemctl kill --signal=STOP $worker
  systemctl kill --signal=KILL $worker
  exit
fi

repository=/srv/shop
# Not by `job list`, which might start the worker.
check 'after the boot the queue goes on by itself' eventually in_repository git cat-file -e job/second:mended
check 'the first job is done' is_done first
check 'with what it did before the cut' in_repository git cat-file -e job/first:half
session=$(grep -oP -- '--session-id \K\S+' /home/alice/claude/launches | head -n1)
check 'in the same conversation' prints "--resume $session" sed -n 2p /home/alice/claude/launches
check 'the worker leaves' eventually is_idle
check 'no job has run twice' test "$(wc -l </home/alice/claude/launches)" = 3
check 'doctor sees that this worker has no login' finds_login error
