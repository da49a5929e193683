{
  lib,
  mkShell,
  glibc,
  actionlint,
  cargo,
  chromium,
  clippy,
  curl,
  deadnix,
  git,
  jq,
  nixfmt,
  nodejs,
  rustc,
  rustfmt,
  shellcheck,
  tmux,
  util-linux,
}:
mkShell {
  packages = [
    actionlint
    cargo
    chromium
    clippy
    curl
    deadnix
    git
    jq
    nixfmt
    nodejs
    rustc
    rustfmt
    shellcheck
    tmux
    util-linux
  ];

  # .cargo/config.toml links statically. Only that link may see the static C
  # library: on the linker's own path it would break build scripts.
  shellHook =
    lib.concatMapStrings
      (cpu: ''
        export CARGO_TARGET_${cpu}_UNKNOWN_LINUX_GNU_RUSTFLAGS="-L native=${glibc.static}/lib"
      '')
      [
        "X86_64"
        "AARCH64"
      ];
}
