#!/bin/sh
# `exec`, so that signals reach the cell itself, also as a container's first process.
self=$(readlink -f "$0")
root=${self%/bin/cloister}
node=$root/node/node
[ -x "$node" ] || node=node
exec "$node" "$root/dist/services/cli/main.js" "$@"
