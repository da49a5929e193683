{
  description = "Stands in for nixpkgs. The tests add its real `lib`, and the path of the binary under test.";

  outputs =
    { self }:
    {
      lib = import ./lib;
      legacyPackages = self.lib.genAttrs [ "x86_64-linux" "aarch64-linux" ] (
        system: import ./. { inherit system; }
      );
    };
}
