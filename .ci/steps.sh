# Runs commands as timed steps, side by side or in turn. The first step that fails ends the script.
# Needs bash 5.1, and a scratch folder in $tools.

declare -A running=()
summary=()

timed() {
  local TIMEFORMAT='%0R s, processor %0U s user and %0S s system'
  { time "$@" 2>&3; } 3>&2 2>"$tools/$*.time"
}

# Starts a step in the background. Its output is shown when it ends.
start() {
  # A process group of its own lets stop_steps end all that the step started.
  set -m
  timed "$@" >"$tools/$*.log" 2>&1 </dev/null &
  set +m
  running[$!]="$*"
  printf '== started %s (at %s s)\n' "$*" "$SECONDS"
}

# Waits for whichever step ends next.
wait_for_next() {
  local pid status=0
  for pid in "${!running[@]}"; do
    # `wait -n` overlooks a step that has already ended.
    kill -0 "$pid" 2>/dev/null || break
    pid=
  done
  if [ -n "$pid" ]; then wait "$pid" || status=$?; else wait -n -p pid "${!running[@]}" || status=$?; fi
  local name=${running[$pid]}
  unset "running[$pid]"
  printf '\n== output of %s\n' "$name"
  cat "$tools/$name.log"
  if [ "$status" != 0 ]; then
    failure="$name FAILED with status $status"
    exit "$status"
  fi
  summary+=("$(printf '%-26s %s' "$name" "$(cat "$tools/$name.time")")")
}

# Starts a step, and waits for it.
run() {
  start "$@"
  local pid=$!
  while [ -n "${running[$pid]:-}" ]; do wait_for_next; done
}

wait_for_all() {
  while [ "${#running[@]}" != 0 ]; do wait_for_next; done
}

# For the script's EXIT trap.
stop_steps() {
  local pid
  for pid in "${!running[@]}"; do
    kill -- "-$pid" 2>/dev/null || true
    printf '\n== stopped %s, whose output ended with\n' "${running[$pid]}"
    tail -n 20 "$tools/${running[$pid]}.log"
  done
  printf '\n== times\n'
  printf '%s\n' "${summary[@]}" "$(printf '%-26s %s s' total "$SECONDS")" ${failure:+"$failure"}
}
