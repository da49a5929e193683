# shellcheck shell=bash
# Two hosts share one module, and differ only where they say so.
# shellcheck source=tests/nix/vm/lib.sh
source "${0%/*}/lib.sh"

case $(</proc/sys/kernel/hostname) in
  workstation)
    check 'a new Claude Code gets Interrupt' holds '.hooks | has("Interrupt")' cat "$settings"
    check 'every user has a socket' test -S /run/claude-hooks/alice.sock -a -S /run/claude-hooks/bob.sock
    may_ask_for_50=false
    ;;
  builder)
    check "the other owner's file is untouched" holds '. == {model: "opus"}' cat "$settings"
    settings=/etc/claude-code/managed-settings.d/50-claude-hooks.json
    check 'an old Claude Code does not get Interrupt' holds '.hooks | has("Interrupt") | not' cat $settings
    check 'there is no service' test ! -e /run/claude-hooks
    may_ask_for_50=true
    ;;
esac

check "the fleet's policy and hook are merged in" \
  holds '.permissions.deny == ["Read(./.env)"] and any(.hooks.Stop[].hooks[]; .command == "audit")' cat "$settings"

user=bob
open_session work
as_user tee "$project/claude-hooks.toml" <<<'loop.hard_max = 500' >/dev/null
check "the host's ceiling holds against a project's" holds "(.decision != \"block\") == $may_ask_for_50" prompt '/persist mend it --max 50'
check 'a loop holds back a Stop' loop_continues
