# Compiles nothing: it installs the binary under test, and then runs the package's own `postInstall`.
# With `doCheck` it leaves the PATH that the tests would get, and tests/nix/run runs them on that.
{ lib, runCommand, ... }:
{
  pname,
  version,
  src,
  cargoLock,
  nativeBuildInputs,
  nativeCheckInputs ? [ ],
  doCheck,
  cargoTestFlags,
  postInstall,
  meta,
}:
let
  lock = lib.importTOML cargoLock.lockFile;
in
assert lib.assertMsg (
  !lib.any (crate: lib.hasPrefix "git+" crate.source or "") lock.package
) "a git dependency in Cargo.lock needs a hash in cargoLock.outputHashes";
assert lib.all lib.isString cargoTestFlags;
runCommand "${pname}-${version}" { inherit meta; } ''
  ${lib.concatMapStringsSep "\n" (hook: "source ${hook}") nativeBuildInputs}
  cp -r --no-preserve=mode ${src}/. .
  install -D ${lib.escapeShellArg (lib.readFile ./binary-path)} $out/bin/claude-hooks
  ${postInstall}
  ${lib.optionalString doCheck "echo ${lib.makeBinPath nativeCheckInputs}:$PATH > $out/check-path"}
''
// {
  inherit
    pname
    version
    src
    doCheck
    ;
}
