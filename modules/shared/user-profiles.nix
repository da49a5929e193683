# Where a home-manager user's programs are, for what starts without their shell's PATH.
home: [
  home.profileDirectory
  "${home.homeDirectory}/.nix-profile"
  "${home.homeDirectory}/.local"
  "/run/current-system/sw"
  "/usr/local"
  "/usr"
]
