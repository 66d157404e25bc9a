#!/usr/bin/env bash
# Sourced by .ci/run and ci/full. Runs parts of `ci/part` side by side, and reports on them.
#
#   lane PART...      runs the parts in the background, one after another, even if one fails
#   await             waits for every lane, and fails if a part has failed
#
# At the end, the time of each part is printed, with a warning if the whole took more minutes than
# the script's `budget`.
#
# A part's output is shown only if it fails. Each lane is a process group, which is ended when the
# script ends, however it does.

logs=$(mktemp -d)
lanes=() started=()

# A cold build has nothing to reuse, and is quicker for not saving any.
export CARGO_INCREMENTAL=0
# The compiler gets only the CPU time that is left over, so that it cannot starve a real control
# plane into missing a deadline.
export RUSTC_WRAPPER=${RUSTC_WRAPPER:-$PWD/ci/idle}

clock() { printf '%d:%02d' $(($1 / 60)) $(($1 % 60)); }

run_part() {
  local began=$SECONDS outcome=ok
  # SHOW names a part whose output is shown as it comes.
  if [[ $1 == "${SHOW:-}" ]]; then
    ci/part "$1" || outcome=FAILED
  elif ! ci/part "$1" >"$logs/$1.log" 2>&1; then
    outcome=FAILED
    cat "$logs/$1.log"
  fi
  printf '%-6s %-14s took %s, ended at %s\n' $outcome "$1" \
    "$(clock $((SECONDS - began)))" "$(clock $SECONDS)" | tee "$logs/$1.outcome"
}

lane() {
  started+=("$@")
  set -m
  (
    set +m
    # No trap runs if the script gets SIGKILL, so the lane watches for that itself.
    { tail --pid=$$ --follow /dev/null && kill 0; } >/dev/null 2>&1 &
    for part; do run_part "$part"; done
  ) </dev/null &
  lanes+=($!)
  set +m
}

# SIGTERM comes first, on which finale removes its control planes and containers.
end_lanes() {
  local lane deadline=$((SECONDS + 30))
  for lane in "${lanes[@]}"; do kill -- "-$lane" 2>/dev/null || true; done
  for lane in "${lanes[@]}"; do
    while kill -0 -- "-$lane" 2>/dev/null && ((SECONDS < deadline)); do sleep 0.1; done
    kill -KILL -- "-$lane" 2>/dev/null || true
  done
  lanes=()
}

await() {
  local lane part
  for lane in "${lanes[@]}"; do wait "$lane" || true; done
  end_lanes
  for part in "${started[@]}"; do
    grep -qs '^ok' "$logs/$part.outcome" || return 1
  done
}

report() {
  local part
  echo
  for part in "${started[@]}"; do
    cat "$logs/$part.outcome" 2>/dev/null || echo "FAILED $part did not finish"
  done
  echo "$0 took $(clock $SECONDS)"
  if ((SECONDS > ${budget:?} * 60)); then
    echo "${GITHUB_ACTIONS:+::warning::}warning: $0 is over its budget of $budget minutes: see docs/ci.md"
  fi
}

trap 'end_lanes; report; rm -rf "$logs"' EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP
