# shellcheck shell=bash
# No switch displaces a policy that was placed by hand.
# shellcheck source=tests/nix/vm/lib.sh
source "${0%/*}/lib.sh"
shopt -s nullglob

drop_ins=/etc/claude-code/managed-settings.d

denial() { jq -n --arg rule "$1" '{permissions: {deny: [$rule]}}'; }
place() { install -D -m644 /dev/stdin "${2:-$settings}" <<<"$1"; }
# What Claude Code reads, weakest first.
in_force() { jq --slurp . /dev/null /etc/claude-code/*.json "$drop_ins"/*.json; }
denies() { holds "[.[].permissions.deny[]?] == $1" in_force; }
hooks_run() { holds "[.[].hooks.SessionStart[]?.hooks[] | select(.args[0] == \"hook\")] | length == $1" in_force; }
nothing_is_kept() { is_silent find /etc/claude-code -name '*by-hand*'; }
start_again() { rm -rf /etc/claude-code && switch_to "$1" >/dev/null 2>&1; }

place '{"model": "other"}' $drop_ins/00-other.json
place "$(denial first)"
chmod 640 "$settings"
check 'the switch says where a policy went' prints "now applies from $drop_ins/" with_stderr switch_to enabled
check 'it still applies' denies '["first"]'
check 'beside the hooks' hooks_run 1
check 'the other drop-ins still override it' holds '.[-1] == {model: "other"}' in_force
check 'it keeps its mode' prints 640 stat -c %a $drop_ins/*by-hand*
check 'a second switch succeeds' switch_to enabled
check 'and keeps no more' holds 'length == 3' in_force

place "$(denial second)"
switch_to enabled 2>/dev/null
check 'a second policy joins the first, and is the stronger' denies '["first", "second"]'
place "$(denial second)"
switch_to enabled 2>/dev/null
check 'a policy that is put back again and again is kept once' denies '["first", "second"]'
place "$(denial third)"
switch_to disabled 2>/dev/null
check 'they outlast the module, with one that NixOS would delete' denies '["first", "second", "third"]'
check 'and the hooks are gone' hooks_run 0

start_again disabled
place "$(denial linked)" /etc/policy.json
mkdir /etc/claude-code && ln -s ../policy.json "$settings"
switch_to enabled 2>/dev/null
place "$(denial changed)" /etc/policy.json
check 'a relative link still follows its file' denies '["changed"]'
ln -sf /run/policy.json "$settings"
switch_to enabled 2>/dev/null
place "$(denial late)" /run/policy.json
check 'and so does a link to a file that comes later in the boot' denies '["changed", "late"]'

start_again enabled
place "$(jq '.permissions.deny = ["added"] | .hooks.Stop[0].hooks += [{command: "audit"}]' "$settings")"
switch_to enabled 2>/dev/null
check "of the module's own file, only what was added by hand is kept" \
  holds '.[1:] == [{permissions: {deny: ["added"]}, hooks: {Stop: [{hooks: [{command: "audit"}]}]}}]' in_force

start_again disabled
place '{"permissions": '
switch_to enabled 2>/dev/null
check 'a file that is no JSON is kept as it is' test "$(cat $drop_ins/*.json </dev/null)" = '{"permissions": '

start_again disabled
claude-hooks() { "$first_system/specialisation/enabled/sw/bin/claude-hooks" "$@"; }
claude-hooks install --managed --command /usr/local/bin/claude-hooks >/dev/null 2>&1
switch_to dropIn 2>/dev/null
check 'the drop-in of install --managed is only replaced' nothing_is_kept
place "$(denial clash)" $drop_ins/50-claude-hooks.json
place "$(denial own)"
switch_to dropIn 2>/dev/null
check "a policy under the name of the module's drop-in is kept" denies '["own", "clash"]'
check 'and with dropIn the main file stays where it is' holds '.permissions.deny == ["own"]' cat "$settings"

for system in declaredLink declaredCopy; do
  start_again $system
  switch_to enabled
  check "$system: a policy that has left the configuration is not kept" nothing_is_kept
done

start_again disabled
place "$(denial stuck)"
touch $drop_ins
check 'a switch that cannot keep a policy fails, and says why' fails_with 'stays in force' switch_to enabled
check 'the policy is where it was' denies '["stuck"]'
switch_to disabled 2>/dev/null || true
check 'and the next switch does not delete it' denies '["stuck"]'
rm $drop_ins
switch_to enabled 2>/dev/null
check 'once it can be kept, the hooks join it' hooks_run 1
check 'and it applies' denies '["stuck"]'

start_again enabled
backup=$settings.before-claude-hooks
place "$(denial backup)" "$backup"
place "$(denial older)" "$backup.~1~"
for file in "$backup" "$backup.~1~"; do
  check "the switch flags $file" prints "$file holds a policy that does not apply" with_stderr switch_to enabled
done
check 'and so does doctor' prints "$backup holds a policy that does not apply" doctors_findings
mv "$backup" "$settings"
switch_to dropIn 2>/dev/null
check 'a backup that is moved back before a switch to dropIn is not lost' denies '["backup"]'
check 'and the hooks run once' hooks_run 1
