# shellcheck shell=sh
# The start of a script that wheelyard writes to a shell for as long as it lives. The rest sets and clears will_0, will_1
# and so on. When wheelyard ends, however that happens, the script ends too and the wills that are still set are run.

wills=0

kill_session() {
  leader=$1
  kill -s KILL -- "-$leader"
  for file in /proc/[0-9]*/stat; do
    read -r line <"$file" || continue
    # After the program's name: state, parent, group, session.
    # shellcheck disable=SC2086
    set -- ${line##*) }
    [ "$4" != "$leader" ] || kill -s KILL "${line%% *}"
  done
}

run_wills() {
  while [ "$wills" -gt 0 ]; do
    wills=$((wills - 1))
    eval "will=\$will_$wills"
    [ -z "${will:-}" ] || eval "$will" &
  done
  wait
}

trap run_wills EXIT
