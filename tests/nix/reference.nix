# docs/nix-options.md, generated from the modules.
let
  inherit (import ./configurations.nix) lib evaluate;
  inherit (evaluate { }) options;

  listed = tree: lib.filter (option: !option.internal) (lib.optionAttrSetToDocList tree.claudeHooks);
  nixos = listed options;
  home = map (
    option: option // { name = lib.removePrefix "home-manager.users.<name>." option.name; }
  ) (listed (options.home-manager.users.type.getSubOptions options.home-manager.users.loc));

  isIn =
    others: option:
    lib.any (other: other.name == option.name && other.description == option.description) others;

  oneLine =
    text:
    lib.concatStringsSep " " (
      lib.filter (word: lib.isString word && word != "") (builtins.split "[[:space:]]+" text)
    );
  value = { _type, text }: if _type == "literalMD" then text else "`${oneLine text}`";
  entry = option: ''
    ### `${option.name}`

    ${oneLine option.description}

    - Type: ${option.type}
    - ${if option ? default then "Default: ${value option.default}" else "Required"}
    ${lib.optionalString (option ? example) "- Example: ${value option.example}\n"}
  '';
  section = title: entries: "## ${title}\n\n${lib.concatMapStrings entry entries}";
in
lib.removeSuffix "\n" ''
  # Nix options

  Generated from the modules by `tests/nix/run --write-reference`. [Nix](nix.md) shows them in use.

  ${
    section "Both modules" (lib.filter (isIn home) nixos)
    + section "NixOS only" (lib.filter (option: !isIn home option) nixos)
    + section "home-manager only" (lib.filter (option: !isIn nixos option) home)
  }''
