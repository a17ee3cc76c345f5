# shellcheck shell=sh
# The start of a script that wheelyard keeps writing to a shell while it runs. Later lines set and clear handler_0,
# handler_1 and so on. When wheelyard ends, even by SIGKILL, the shell's input ends and it runs those that are still set.

handlers=0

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

run_handlers() {
  while [ "$handlers" -gt 0 ]; do
    handlers=$((handlers - 1))
    eval "handler=\$handler_$handlers"
    [ -z "${handler:-}" ] || eval "$handler" &
  done
  wait
}

trap run_handlers EXIT
