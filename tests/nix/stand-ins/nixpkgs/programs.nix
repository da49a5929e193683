# The programs of each package, which the stand-ins take from the host's /usr/bin. Scripts find only
# those of the packages that they are given, so a tool that the real thing would lack is missing here too.
lib:
lib.mapAttrs (_: lib.splitString " ") {
  bash = "bash sh";
  bubblewrap = "bwrap";
  coreutils = toString [
    "basename cat chmod chown cp cut date dd dirname du echo env false head id install ln ls mkdir"
    "mkfifo mktemp mv printf readlink realpath rm rmdir seq sha256sum sleep sort stat sync tail tee"
    "test timeout touch tr true truncate uname uniq wc yes"
  ];
  curl = "curl";
  diffutils = "cmp diff";
  findutils = "find xargs";
  git = "git";
  gnugrep = "grep";
  gnused = "sed";
  jq = "jq";
  socat = "socat";
  systemd = "systemctl systemd-analyze systemd-inhibit";
  tmux = "tmux";
  util-linux = "setpriv";
}
