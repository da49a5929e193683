# shellcheck shell=bash disable=SC2154

installShellCompletion() {
  for file; do
    test -s "$file"
    case $file in
      *.bash) install -Dm644 "$file" "$out/share/bash-completion/completions/$file" ;;
      *.fish) install -Dm644 "$file" "$out/share/fish/vendor_completions.d/$file" ;;
      *.zsh) install -Dm644 "$file" "$out/share/zsh/site-functions/_${file%.zsh}" ;;
      *) return 1 ;;
    esac
  done
}

installManPage() {
  for file; do
    [[ $file == *.[1-9] ]]
    install -Dm644 -t "$out/share/man/man${file##*.}" "$file"
  done
}
