{
  lib,
  mkShell,
  glibc,
  actionlint,
  cargo,
  clippy,
  deadnix,
  jq,
  nixfmt,
  nodejs,
  rustc,
  rustfmt,
  shellcheck,
  tmux,
}:
mkShell {
  packages = [
    actionlint
    cargo
    clippy
    deadnix
    jq
    nixfmt
    nodejs
    rustc
    rustfmt
    shellcheck
    tmux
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
