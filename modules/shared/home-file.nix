# What an entry of home-manager's `home.file` is made from.
{ lib }:
rec {
  # home-manager names the source `hm_…` where the user gave a text or a `mkOutOfStoreSymlink`.
  isTextOrLink = file: lib.hasPrefix "hm_" (file.source.name or "");
  isInStore = file: file.text != null || !isTextOrLink file;
}
