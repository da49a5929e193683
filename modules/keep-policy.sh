# shellcheck shell=bash
# NixOS overwrites whatever is in the way of a file that it sets up, and deletes whatever has the name
# of a copy that it no longer makes. This keeps a policy that was placed by hand in force through both.
#
#   keep-policy.sh before|after COMMAND [FILE SOURCE]
#
# It runs before and after /etc is set up. COMMAND is the program that the module's hooks name.
# FILE, below /etc, is where this system writes SOURCE.
set -euo pipefail
shopt -s nullglob
moment=$1 command=$2 written=${3:-} source=${4:-}

main=claude-code/managed-settings.json
drop_ins=claude-code/managed-settings.d
own_drop_in=$drop_ins/50-claude-hooks.json
held=.held-by-claude-hooks

say() { echo "claude-hooks: $*" >&2; }
# A link counts though its file is missing, as a secret is early in the boot.
exists() { [[ -e $1 || -L $1 ]]; }
is_generated() { grep -qsF "$command" "$1"; }
is_same() {
  if [[ -L $1 || -L $2 ]]; then [[ $(readlink "$1") == "$(readlink "$2")" ]]; else cmp -s "$1" "$2"; fi
}

is_at_risk() {
  [[ $1 == "$written" ]] || { grep -qsxF "$1" /etc/.clean && is_generated "/etc/static/$1"; }
}

is_placed_by_hand() {
  exists "/etc/$1" && [[ $(readlink "/etc/$1") != /etc/static/* ]] &&
    ! cmp -s "/etc/$1" "/etc/static/$1" && ! cmp -s "/etc/$1" "$source"
}

# Prints what was added by hand to a file that registers our hooks, and fails on any other file.
# Kept whole, it would run the hooks twice, and pin settings that belong to the configuration.
additions_to() {
  local generated=/etc/static/$1
  is_generated "$generated" || generated=/dev/null
  jq --exit-status --slurpfile generated "$generated" '
    def is_ours: .args[0] == "hook" and any(.args[]; . == "--source") and (.command | test("(^|/)claude-hooks$"));
    def less($old):
      if type == "object" and ($old | type) == "object" then
        with_entries(select(.value != $old[.key]) | .key as $key | .value |= less($old[$key]))
      elif type == "array" and ($old | type) == "array" then . - $old
      else . end;
    def without_ours:
      if .hooks then
        .hooks |= (map_values(map(.hooks |= map(select(is_ours | not)) | select(.hooks != []))) | with_entries(select(.value != [])))
        | if .hooks == {} then del(.hooks) else . end
      else . end;
    select(any(.hooks[]?[].hooks[]; is_ours)) | without_ours | less($generated[0] | without_ours)
  ' "/etc/$1$held" 2>/dev/null
}

# Gives a policy a second name, which takes no space. If `keep` fails, `put_back` finds it there.
hold() {
  if is_at_risk "$1" && is_placed_by_hand "$1"; then
    ln --physical --backup=numbered -T "/etc/$1" "/etc/$1$held"
  fi
}

# keep FILE PREFIX: copies a held policy to a new drop-in, whose name starts with that prefix.
keep() {
  local file=/etc/$1$held prefix=/etc/$drop_ins/$2-by-hand draft=/etc/$drop_ins/.claude-hooks-draft
  local additions target kept
  exists "$file" || return 0
  mkdir -p "/etc/$drop_ins"
  rm -f "$draft"
  if additions=$(additions_to "$1"); then
    [[ $additions != '{}' ]] || { rm "$file" && return; }
    cp --dereference --preserve "$file" "$draft"
    echo "$additions" >"$draft"
  elif [[ -L $file ]]; then
    target=$(readlink "$file")
    [[ $target == /* ]] || target=${file%/*}/$target
    ln -s "$target" "$draft"
  else
    cp --preserve "$file" "$draft"
  fi

  # Named by the time, so that a later policy overrides an earlier one.
  kept=$prefix-$(date --utc +%Y%m%d-%H%M%S-%3N).json
  ln --physical -T "$draft" "$kept"
  rm "$draft" "$file"
  # A tool may put the same policy back after every switch.
  for earlier in "$prefix"-*.json; do
    if [[ $earlier != "$kept" ]] && is_same "$earlier" "$kept"; then rm "$earlier"; fi
  done
  say "the policy that was placed by hand in /etc/$1 now applies from $kept."
}

put_back() {
  exists "/etc/$1$held" || return 0
  mv -T "/etc/$1$held" "/etc/$1"
  sed -i "\|^$1\$|d" /etc/.clean
  say "/etc/$1 was placed by hand, and could not be copied to /etc/$drop_ins." \
    "It stays in force, without the hooks. Mend the cause above, then switch again."
}

case $moment in
  before)
    hold $main
    hold $own_drop_in
    # Every drop-in overrides the main file, so its copy sorts first.
    keep $main 0
    keep $own_drop_in 50
    ;;
  after)
    put_back $main
    put_back $own_drop_in
    for backup in "/etc/$main".before-claude-hooks*; do
      say "$backup holds a policy that does not apply: an earlier release set it aside." \
        "To apply it, move it into /etc/$drop_ins under a new name that ends in .json." \
        "If you no longer need it, move it out of /etc/claude-code."
    done
    ;;
esac
