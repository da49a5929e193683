# The systems that the examples in docs/nix.md describe.
let
  inherit (import ./configurations.nix) lib pkgs home;

  # The examples' own hardware and user files become one module with a user in it.
  hostFiles = [
    "./configuration.nix"
    "./workstation.nix"
    "./builder.nix"
  ];
  withUser = lib.replaceStrings hostFiles (
    map (_: "{ users.users.alice = { isNormalUser = true; uid = 1000; }; }") hostFiles
  );

  blocks = lib.tail (lib.splitString "```nix\n" (lib.readFile ../../docs/nix.md));
  inThisClone = lib.replaceStrings [ " /path/to/claude-hooks" ] [ " ${toString ../..}" ];
  exampleIn =
    block:
    import (
      builtins.toFile "example.nix" (inThisClone (withUser (lib.head (lib.splitString "```" block))))
    );

  inputs = {
    nixpkgs = {
      lib.nixosSystem = { modules }: (pkgs.nixos { imports = modules; }).config;
      legacyPackages.x86_64-linux = pkgs;
    };
    home-manager.lib.homeManagerConfiguration = arguments: home { user.imports = arguments.modules; };
    claude-hooks = (import ../../flake.nix).outputs {
      self = inputs.claude-hooks;
      inherit (inputs) nixpkgs home-manager;
    };
  };

  systemsOf =
    example:
    if example ? outputs then
      lib.concatMap lib.attrValues (lib.attrValues (example.outputs inputs))
    else
      [ (pkgs.nixos example).config ];
in
map (config: config.system.build.toplevel) (
  lib.concatMap (block: systemsOf (exampleIn block)) blocks
)
