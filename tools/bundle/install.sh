#!/bin/sh
# Installs this unpacked archive. It needs no network, and no root unless PREFIX does.
set -eu
umask 022

fail() {
  printf '%s\nNothing was installed.\n' "$1" >&2
  exit 1
}

usage='Usage: install.sh [PREFIX]    (default: ~/.local)'
case "$#:${1-}" in
  1:-h | 1:--help) echo "$usage" && exit ;;
  0: | 1:[!-]*) ;;
  *) echo "$usage" >&2 && exit 2 ;;
esac

source=$(dirname "$(readlink -f "$0")")
prefix=$(readlink -m "${1:-$HOME/.local}")
command=$prefix/bin/cloister
case "$prefix/" in "$source"/*) fail "$prefix is inside the unpacked archive. Choose another folder." ;; esac
[ -f "$source/SHA256SUMS" ] || fail "$source/SHA256SUMS is missing."
[ ! -e "$command" ] || [ -L "$command" ] || fail "$command exists, and is not a link that this script could replace."
mkdir -p "$prefix/bin" "$prefix/lib/cloister" || fail "$prefix cannot be written. Choose another folder."

# The copy is what gets checked, so that nothing can change between the check and the install.
work=$(mktemp -d "$prefix/lib/cloister/.new-XXXXXX")
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
cp -RP "$source" "$work/copy"
cd "$work/copy"

cut -c 67- SHA256SUMS > ../listed
extra=$(find . ! -type d ! -type f -printf '%P\n' && find . -type f ! -path ./SHA256SUMS -printf '%P\n' | { grep -vxFf ../listed || true; })
[ -z "$extra" ] || fail "These are not files of the archive: $extra"
sha256sum --check --quiet --strict SHA256SUMS >&2 || fail "The archive was altered or damaged."

# Some media keep no modes.
chmod -R u=rwX,go=rX .
chmod 755 bin/cloister
node=node
if [ -f node/node ]; then node=./node/node && chmod 755 "$node"; fi
"$node" -e 'new (require("better-sqlite3"))(":memory:")' ||
  fail "The archive does not run here. It needs the processor and the Node.js that it was built for, and as new a C library."

# Each build has its own folder, because a running cell goes on loading files from the old one.
version=$(bin/cloister --version)
target=$prefix/lib/cloister/$version-$(sha256sum SHA256SUMS | cut -c 1-8)
[ ! -e "$target" ] || mv "$target" "$work/replaced"
mv "$work/copy" "$target"
ln -sfn "$target/bin/cloister" "$command"

# The first model of a purpose, quoted for a shell.
first() {
  [ -f "$target/models.txt" ] || return 0
  while read -r purpose name; do
    [ "$purpose" != "$1" ] || { quoted "$target/models/$name" && return; }
  done < "$target/models.txt"
}
quoted() { printf "'%s'" "$(printf %s "$1" | sed "s/'/'\\\\''/g")"; }

chat=$(first chat)
embedder=$(first embedding)
printf 'Cloister %s is in %s, with its manual in docs. Start it with:\n\n' "$version" "$target"
printf '  %s up --model %s --embedder %s\n' "$(quoted "$command")" "${chat:-MODEL.gguf}" "${embedder:-none}"
