{ lib, writeText, ... }:
let
  inherit (lib) types;

  valueType =
    name: wrap:
    let
      value =
        wrap (
          types.oneOf [
            types.bool
            types.int
            types.float
            types.str
            types.path
            (types.attrsOf value)
            (types.listOf value)
          ]
        )
        // {
          description = "${name} value";
        };
    in
    value;

  tomlLines =
    path: value:
    if lib.isAttrs value then
      lib.concatLists (lib.mapAttrsToList (key: tomlLines (path ++ [ key ])) value)
    else
      [ "${lib.concatMapStringsSep "." builtins.toJSON path} = ${builtins.toJSON value}\n" ];
in
{
  json = { }: {
    type = valueType "JSON" types.nullOr;
    generate = name: value: writeText name (builtins.toJSON value);
  };
  toml = { }: {
    type = valueType "TOML" lib.id;
    generate = name: value: writeText name (lib.concatStrings (tomlLines [ ] value));
  };
}
