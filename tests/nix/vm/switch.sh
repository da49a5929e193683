# shellcheck shell=bash
# A rebuild reaches running sessions, and disabling leaves nothing behind.
# shellcheck source=tests/nix/vm/lib.sh
source "${0%/*}/lib.sh"

socket=/run/claude-hooks/alice.sock

# An older Claude Code keeps the settings that it started with.
cp "$settings" /tmp/first-settings.json
settings=/tmp/first-settings.json
check 'no command is a store path' holds '[.hooks[][].hooks[].command] | unique == ["/run/current-system/sw/bin/claude-hooks"]' cat $settings

open_session work
check 'a loop holds back a Stop' loop_continues
check 'the service is running' eventually shows $socket busy
first_binary=$(readlink -f /run/current-system/sw/bin/claude-hooks)

check 'the switch succeeds' switch_to tuned
check 'the old command now leads to the new package' test "$(readlink -f /run/current-system/sw/bin/claude-hooks)" != "$first_binary"
check 'the running session obeys the new setting' holds '.hookSpecificOutput == null and (.systemMessage | contains("switched off"))' stop 'Still going.'
check 'and still reports its status' eventually shows $socket waiting
check 'the socket has its new group' prints 'proxy 660' stat -c '%G %a' $socket
check "the Stop hook's timeout follows the setting" holds '.hooks.Stop[0].hooks[0].timeout == 5400' cat /etc/claude-code/managed-settings.json

as_user mkdir -p /home/alice/.config/claude-hooks
as_user tee /home/alice/.config/claude-hooks/config.toml <<<'loop.enable = true' >/dev/null
check 'a user cannot override a locked key' prints 'switched off' prompt '/persist mend the lexer'

check 'the switch to a disabled module succeeds' switch_to disabled
for path in /etc/claude-code/{managed-settings.json,.claude/skills/persist/SKILL.md} /etc/claude-hooks/config.toml \
  /run/current-system/sw/bin/claude-hooks $socket; do
  check "$path is gone" test ! -e "$path"
done
check 'the service is stopped' fails_with inactive systemctl is-active claude-hooks@alice.service
check "nothing is kept of the module's own files" is_silent find /etc/claude-code ! -type d
