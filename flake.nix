{
  description = "Loops, snapshots, cache hand-off and status for Claude Code";

  inputs = {
    nixpkgs.url = "github:NixOS/nixpkgs/nixos-26.05";
    # Only the checks use it.
    home-manager = {
      url = "github:nix-community/home-manager/release-26.05";
      inputs.nixpkgs.follows = "nixpkgs";
    };
  };

  outputs =
    {
      self,
      nixpkgs,
      home-manager,
    }:
    let
      inherit (nixpkgs) lib;
      systems = [
        "x86_64-linux"
        "aarch64-linux"
      ];
      forEachSystem = outputs: lib.genAttrs systems (system: outputs nixpkgs.legacyPackages.${system});
      packageFor = pkgs: import ./. { inherit pkgs; };
    in
    {
      nixosModules.default.imports = [ ./modules/nixos.nix ];
      homeModules.default.imports = [ ./modules/home-manager.nix ];
      homeManagerModules = self.homeModules;

      overlays.default = final: _prev: { claude-hooks = packageFor final; };

      packages = forEachSystem (pkgs: rec {
        claude-hooks = packageFor pkgs;
        default = claude-hooks;
      });

      apps = forEachSystem (pkgs: {
        default = {
          type = "app";
          program = lib.getExe (packageFor pkgs);
          meta.description = "The claude-hooks command line";
        };
      });

      devShells = forEachSystem (pkgs: {
        default = pkgs.callPackage ./modules/shell.nix { };
      });

      formatter = forEachSystem (pkgs: pkgs.nixfmt-tree);

      checks = forEachSystem (
        pkgs:
        {
          package = packageFor pkgs;
          unit-tests = (packageFor pkgs).override { doCheck = true; };
        }
        // import ./tests/nix/vm { inherit self pkgs home-manager; }
      );
    };
}
