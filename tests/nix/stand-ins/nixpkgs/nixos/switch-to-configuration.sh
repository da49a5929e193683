#!/bin/bash
# `test` switches a running system as NixOS does. `init` is a container's first process.
set -euo pipefail
shopt -s nullglob
PATH=/usr/bin:/usr/sbin
new=@out@ old=$(readlink /run/current-system || true)

# Like NixOS, this leaves a changed socket open unless its service is running and has changed too.
stop_outdated_units() {
  for file in "$old"/etc/systemd/system/*.{path,timer,service,socket}; do
    unit=${file##*/}
    systemctl is-active --quiet "$unit" || continue
    if [[ ! -e $new/etc/systemd/system/$unit ]]; then
      systemctl stop "$unit"
    elif grep -qx X-RestartIfChanged=false "$new/etc/systemd/system/$unit"; then
      continue
    elif [[ $unit == *.service ]] && ! cmp -s "$file" "$new/etc/systemd/system/$unit"; then
      sed -n 's/^Sockets=//p' "$file" | xargs systemctl stop "$unit"
    fi
  done
}

activate() {
  "$new/activate"
  while IFS=: read -r _ _ uid gid _ home _; do
    ((uid < 1000)) || install -d -m700 -o "$uid" -g "$gid" "$home"
  done </etc/passwd
}

case $1 in
  init)
    activate
    exec /lib/systemd/systemd --unit=assertions.service
    ;;
  test)
    stop_outdated_units
    activate
    systemctl daemon-reload
    systemctl start sockets.target timers.target multi-user.target
    ;;
  *) exit 2 ;;
esac
