# shellcheck shell=bash
# Each user's service is theirs alone, and can change nothing but its status.dir.
# shellcheck source=tests/nix/vm/lib.sh
source "${0%/*}/lib.sh"

alices=/run/claude-hooks/alice.sock bobs=/run/claude-hooks/bob.sock
install -m600 /dev/stdin /run/token <<<'a-token-that-only-root-can-read'

check 'with status.dir the service starts at boot' systemctl is-active claude-hooks@alice.service
check 'a user who is not listed has no socket' test ! -e /run/claude-hooks/carol.sock

open_session work
prompt 'Hello' >/dev/null
check 'status.dir follows the session' eventually holds '.state == "busy"' as_user cat '/home/alice/dash board/100%/work.json'
check "status.dir's parent belongs to the user" prints alice stat -c %U '/home/alice/dash board'

inside_service() {
  nsenter --mount --target "$(systemctl show -P MainPID claude-hooks@alice.service)" "$@"
}
check 'the service cannot change a record' fails_with Read-only inside_service touch /home/alice/.local/state/claude-hooks/x

# Homes are private on NixOS. With this one opened, it is the state folder that refuses.
chmod 755 /home/alice /home/alice/.local /home/alice/.local/state
user=bob
check "bob cannot read alice's state" fails_with 'Permission denied' as_user ls /home/alice/.local/state/claude-hooks
check "bob cannot open alice's socket" is_shut_out $alices

user=proxy
check "the proxy's group can" eventually shows $alices busy

user=bob user_env=('CLAUDE_HOOKS_STATE_DIR=/home/bob/own state')
open_session work
check "bob's service reads his own state folder" eventually shows $bobs idle
check "and lists nobody else's session" holds '.sessions | length == 1' ask $bobs

check 'TCP refuses a client with no token' fails_with 401 over_tcp
check 'TCP takes the token from the credential' prints "$session" over_tcp --oauth2-bearer "$(</run/token)"

check 'the service stops cleanly' systemctl stop claude-hooks@bob.service
check 'and reports success' prints success systemctl show -P Result claude-hooks@bob.service
check 'the next connection starts it again' shows $bobs idle
