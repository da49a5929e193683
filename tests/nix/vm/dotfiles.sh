# shellcheck shell=bash
# The home-manager module, in the ways that people keep `~/.claude`. Each user is named for one.
# shellcheck source=tests/nix/vm/lib.sh
source "${0%/*}/lib.sh"

own_settings='{"theme": "light"}'
own_files=(/home/linked_settings/dotfiles/settings.json /home/own_settings/.claude/settings.json)
activation_log() { journalctl --output=cat --unit="home-manager-$1.service"; }

for user in linked_skills linked_settings; do as_user mkdir -p "/home/$user/dotfiles/skills"; done
user=own_settings as_user mkdir -p /home/own_settings/.claude
user=linked_settings as_user tee "${own_files[0]}" <<<"$own_settings" >/dev/null
user=own_settings as_user tee "${own_files[1]}" <<<"$own_settings" >/dev/null

check 'the switch succeeds' switch_to enabled
for user in linked_skills linked_settings own_settings read_only_skills own_claude nothing_to_merge; do
  settings=/home/$user/.claude/settings.json
  check "$user: the activation succeeds" systemctl is-active "home-manager-$user.service"
  open_session work
  check "$user: a loop holds back a Stop" loop_continues
done

for user in linked_skills linked_settings; do
  check "$user: the skill is in the dotfiles" test -f "/home/$user/dotfiles/skills/persist/SKILL.md"
done
for file in "${own_files[@]}"; do
  check "$file is still the user's file" test ! -L "$file"
  check 'with the hooks beside what it held' holds '.theme == "light" and (.hooks | has("Stop"))' cat "$file"
done
check 'read_only_skills: a note says what is missing' eventually prints 'skill is not installed' activation_log read_only_skills
check 'text_settings: the advice names the option to use' eventually prints programs.claude-code.settings activation_log text_settings
check "own_claude: the profile's claude is asked for its version" holds '.hooks | has("Interrupt")' cat /home/own_claude/.claude/settings.json
check 'with no claude, the advice names the option' eventually prints claudeHooks.claudeCode.version activation_log nothing_to_merge

check 'the switch to disabled modules succeeds' switch_to disabled
check 'no skill is left' is_silent find /home -name SKILL.md
for file in "${own_files[@]}"; do
  check "$file is as it was" test "$(<"$file")" = "$own_settings"
done
