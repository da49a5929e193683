# shellcheck shell=bash
# What the assertions about jobs share.
# shellcheck source=tests/nix/vm/lib.sh
source "${0%/*}/lib.sh"

worker=claude-hooks-worker-alice.service

# make_repository FOLDER
make_repository() {
  repository=$1
  mkdir -p "$repository.new"
  chown "$user" "$repository.new"
  as_user git init -q -b trunk "$repository.new"
  as_user git -C "$repository.new" -c user.name=User -c user.email=user@example.com commit -qm Start --allow-empty
  # At once, for a timer may come at any moment.
  mv "$repository.new" "$repository"
}

# agent_does <STEPS: as in tests/support/claude.sh. `$job` is the job's name.
agent_does() {
  # shellcheck disable=SC2016 # for the agent's shell
  { echo 'job=$(git branch --show-current) && job=${job#job/} && begin' && cat; } | as_user tee "/home/$user/agent.sh" >/dev/null
}

in_repository() { as_user env -C "$repository" "$@"; }
all_jobs() { as_user claude-hooks job list --all --json; }

# job_is NAME JQ_FILTER: there is one job of that name, and the filter is true of it.
job_is() { holds "map(select(.name == \"$1\")) | length == 1 and (.[0] | $2)" all_jobs; }
is_done() { job_is "$1" '.state == "ended" and .reason == "done"'; }
finds_login() { holds "any(.findings[]; .check == \"worker-login\" and .level == \"$1\")" doctors_findings; }
finds_failure() { holds "any(.findings[]; .level == \"error\" and (.message | startswith(\"$1 has failed\")))" doctors_findings; }
is_idle() { prints inactive systemctl show -P ActiveState $worker; }
