#!/usr/bin/env bash
# make.sh BINARY: makes release.tar.gz from input/, with a binary built from commit 22065c6. Then it asks that binary
# each "$" line of answers.txt and corrected.txt, and writes what it prints below the line.
# make.sh BINARY answers: keeps the archive, and only asks. Use this after adding a question.
#
# The keys and tokens in the archive are made here, and protect nothing. Needs Linux and GNU tar.
set -euo pipefail

# A data folder records the host's name and its own path, so both are neutral.
if [[ $(hostname) != example ]]; then
  exec unshare --map-root-user --uts bash -c 'hostname example && exec "$@"' - bash "$0" "$@"
fi
binary=$(realpath "$1") here=$(realpath "$(dirname "$0")") scratch=/tmp/backtrail-release
unset "${!BACKTRAIL_@}"
export XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache} HOME=$scratch XDG_CONFIG_HOME=$scratch BACKTRAIL_DATA=data
mkdir "$scratch"
trap 'stop; rm -rf "$scratch"' EXIT
cd "$scratch"

backtrail() { "$binary" "$@"; }
start() {
  "$binary" serve --listen 127.0.0.1:0 --log-level warn >url &
  server=$!
  until grep -qs http url; do kill -0 "$server" && sleep 0.1 || exit 1; done
}
stop() {
  [[ -z ${server-} ]] || { kill "$server" && wait "$server"; }
  server=
  rm -f url
}

if [[ ${2-} != answers ]]; then
  cp -r "$here/input" .
  start

  # An erasure empties the stream. It comes first, so that the stream keeps the later messages.
  export BACKTRAIL_TENANT=clinic
  backtrail import input/clinic.jsonl --role runtime
  backtrail hold add --session visit-3 --reason "open complaint"
  backtrail erase --event visit-1-form --reason "request 1"
  backtrail erase --event visit-2-form --whole --reason "request 2"
  backtrail checkpoint >clinic.checkpoint

  backtrail import input/corrected.jsonl --tenant corrected

  export BACKTRAIL_TENANT=shop
  backtrail import input/shop-control.jsonl --producer gate
  backtrail checkpoint >early.checkpoint
  backtrail import input/shop-runtime.jsonl --role runtime --producer agent || (($? == 1)) # one line is invalid
  backtrail import input/transcript.json input/trace.json --tools input/tools.yaml
  backtrail token create --scope read,publish --name agent --expires 36000d >token
  backtrail token create --scope read --name former --expires 36000d >revoked-token
  backtrail token revoke "$(cut -d_ -f2 revoked-token)"
  backtrail producer create courier >/dev/null
  backtrail export --format bundle --out bundle
  backtrail checkpoint >shop.checkpoint
  backtrail checkpoint --json | python3 -c 'import json, sys; print(json.load(sys.stdin)["key"])' >key
  unset BACKTRAIL_TENANT

  stop
  tar --sort=name --owner=0 --group=0 --numeric-owner -c data bundle ./*.checkpoint key token revoked-token |
    gzip -9n >"$here/release.tar.gz"
  rm -rf ./*
fi

# The answers come from the archive, opened in another folder.
mkdir opened && cd opened
tar -xzf "$here/release.tar.gz"
start
for file in answers.txt corrected.txt; do
  grep -E '^([$#]|$)' "$here/$file" | while read -r line; do
    printf '%s\n' "$line"
    read -ra words <<<"$line"
    [[ $line != \$* ]] || backtrail --json "${words[@]:1}" </dev/null
  done >"$file"
  cp "$file" "$here/$file"
done
