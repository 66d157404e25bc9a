#!/usr/bin/env bash
# Sourced with the name of a backend. Serves it with $finale until the shell exits, and sets
# KUBECONFIG, and `work`, a temporary folder.

work=$(mktemp -d)
export KUBECONFIG=$work/kubeconfig

"${finale:?}" serve --kubeconfig "$KUBECONFIG" --backend "$1" &
server=$!
trap 'jobs -p | xargs -r kill; wait; rm -rf "$work"' EXIT
until [[ -e $KUBECONFIG ]]; do
  kill -0 "$server"
  sleep 0.1
done
