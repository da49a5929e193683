# shellcheck shell=bash
# set-up-etc.sh FOLDER: fills /etc as NixOS does. It overwrites whatever is in the way, and
# deletes whatever has the name of a copy that the last system made and this one does not.
set -euo pipefail
ln -sfn "$1" /etc/static
touch /etc/NIXOS /etc/.clean

while read -r name; do
  [[ -L $1/$name ]] || rm "/etc/$name"
done < <(find /etc -lname '/etc/static/*' -printf '%P\n')
while read -r name; do
  [[ -e $1/$name ]] || rm -f "/etc/$name"
done </etc/.clean

find "$1" -type d -printf '/etc/%P\n' | xargs mkdir -p
find "$1" -type l -printf '/etc/static/%P /etc/%P\n' | xargs -n2 ln -sfT
find "$1" -type f -printf '%P\n' >/etc/.clean
while read -r name; do
  install -m644 "$1/$name" "/etc/$name"
done </etc/.clean
