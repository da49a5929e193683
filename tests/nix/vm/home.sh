# shellcheck shell=bash
# The home-manager module, in both of its modes, and beside the NixOS module.
# shellcheck source=tests/nix/vm/lib.sh
source "${0%/*}/lib.sh"

settings=/home/alice/.claude/settings.json
own_settings='{"theme": "light", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "alices-own"}]}]}}'
save_settings() { as_user tee $settings <<<"$1" >/dev/null; }
activation_log() { journalctl --output=cat --unit=home-manager-alice.service; }

as_user mkdir -p /home/alice/.claude
save_settings '{"theme": '
check 'a broken settings file does not fail the switch' switch_to enabled
check 'the activation succeeds' systemctl is-active home-manager-alice.service
check 'it warns' eventually prints 'claude-hooks is not registered' activation_log
check 'and leaves the file alone' test "$(<$settings)" = '{"theme": '

save_settings "$own_settings"
systemctl restart home-manager-alice.service
check "alice's settings stay a file of her own" as_user test -w $settings -a ! -L $settings
check 'with what she had in them' holds '.theme == "light" and .hooks.Stop[0].hooks[0].command == "alices-own"' cat $settings
check 'her config has only what she set' test "$(grep -c = /home/alice/.config/claude-hooks/config.toml)" = 1
check 'the command is her profile' holds '.hooks.SessionStart[0].hooks[0].command == "/etc/profiles/per-user/alice/bin/claude-hooks"' cat $settings

as_user tee /home/alice/token <<<'a-token-of-her-own' >/dev/null
systemctl start user@1000.service
open_session work
check 'a loop holds back her Stop' loop_continues
check 'her user service shows it, and sees tmux' eventually holds '.channels.work.state == "busy"' ask /run/user/1000/claude-hooks.sock
check 'and answers over TCP with her token' prints "$session" over_tcp --oauth2-bearer a-token-of-her-own
systemctl stop user@1000.service

user=bob settings=/home/bob/.claude/settings.json
check "bob's own hook comes first" holds '.hooks.Stop[0].hooks[0].command == "bobs-own"' cat $settings
check 'he has the skill' test -f /home/bob/.claude/skills/persist/SKILL.md
check 'with no option set he has no config file' test ! -e /home/bob/.config/claude-hooks/config.toml
open_session work
check 'a loop holds back his Stop' loop_continues

# What stand-alone home-manager sees of a host that serves the user.
install -D /dev/null /run/claude-hooks/bob.sock
systemctl start user@1001.service
check "his user socket gives way to the host's" prints no as_user systemctl --user show -P ConditionResult claude-hooks.socket
check 'and is not opened' test ! -e /run/user/1001/claude-hooks.sock
systemctl stop user@1001.service
rm /run/claude-hooks/bob.sock

ours='[.hooks[][].hooks[] | select(.args[0] == "hook")]'
registrations() { jq --sort-keys "$ours | map(del(.command))" "/home/$1/.claude/settings.json" | jq sort; }
check 'Nix and the binary register the same hooks' test "$(registrations alice)" = "$(registrations bob)"

nothing_is_left() {
  check "$1: alice has her settings back" holds ". == $own_settings" cat /home/alice/.claude/settings.json
  check "$1: bob's hooks are gone" holds "$ours == []" cat /home/bob/.claude/settings.json
  check "$1: no skill, and no user unit" is_silent find /home/{alice,bob} -name SKILL.md -o -name 'claude-hooks*.socket' -o -name claude-hooks.service
}
check 'the switch to disabled modules succeeds' switch_to disabled
nothing_is_left disabled

check 'the switch back succeeds' switch_to enabled
check 'alice is registered again' holds "$ours != []" cat /home/alice/.claude/settings.json
check 'the switch to both modules succeeds' switch_to both
nothing_is_left 'with both modules'

user=alice settings=/etc/claude-code/managed-settings.json
open_session managed
check "the host's hooks run her loop" loop_continues
check "the host's service shows it" eventually shows /run/claude-hooks/alice.sock busy
check 'her own setting still holds' holds '.settings["loop.default_max"].value == 7' as_user claude-hooks config show --json
