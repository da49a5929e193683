# The package, for use without flakes. The modules are modules/nixos.nix and modules/home-manager.nix.
{
  pkgs ? import <nixpkgs> { },
}:
pkgs.pkgsStatic.callPackage ./modules/package.nix { }
