#!/bin/sh
# One step of setting up the fabric. Each runs again at every `docker compose up`, and keeps what exists.
set -eu

case "${1:-}" in
root) # ROOT
  [ -e "$2/trust.json" ] || cloister fabric init --root "$2"
  ;;
cell) # ROOT DATA
  [ -e "$3/keys/fabric.json" ] || cloister fabric enroll --root "$2"
  if grep -q 'bundle: small' "$CLOISTER_CONFIG" && [ ! -d "$3/models/small" ]; then
    cloister model pull "$MODEL" --name small
  fi
  ;;
policy) # ROOT FILE
  cloister fabric apply "$3" --root "$2"
  ;;
*)
  echo "Usage: enrol.sh root ROOT | cell ROOT DATA | policy ROOT FILE" >&2
  exit 2
  ;;
esac
