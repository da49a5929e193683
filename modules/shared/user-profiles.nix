# Where a home-manager user's programs are, for what starts without their shell's PATH.
home: [
  home.profileDirectory
  "${home.homeDirectory}/.nix-profile"
  "${home.homeDirectory}/.local"
  "/nix/var/nix/profiles/default"
  "/run/current-system/sw"
  "/usr/local"
  "/usr"
]
