# shellcheck shell=bash
# Completion of wheelyard in bash. The program itself says what may come next.

_wheelyard() {
  local kind word file
  COMPREPLY=()
  {
    read -r kind
    while IFS=$'\t' read -r word _; do COMPREPLY+=("$word"); done
  } < <("${1/#\~/$HOME}" completion bash --line "${COMP_LINE:0:COMP_POINT}" 2>/dev/null)

  # Where there is no word, bash falls back on file names. That of macOS has no compopt, and so always does.
  case $kind in
    words) compopt +o default ;;
    folders) compopt +o default -o dirnames ;;
    files)
      if ((${#COMPREPLY[@]} > 0)); then
        compopt -o filenames
        while IFS= read -r file; do COMPREPLY+=("$file"); done < <(compgen -f -- "$2")
      fi
      ;;
  esac 2>/dev/null
  [[ ${COMPREPLY[0]-} != *[=.] ]] || compopt -o nospace 2>/dev/null
  return 0
}

complete -o default -F _wheelyard wheelyard
