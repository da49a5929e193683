{
  description = "Stands in for home-manager";

  outputs = _: { nixosModules.home-manager.imports = [ ./nixos.nix ]; };
}
