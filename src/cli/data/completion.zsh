#compdef wheelyard
# Completion of wheelyard in zsh. The program itself says what may come next.

_wheelyard() {
  local -a answer finished unfinished
  local line word entry result=1
  answer=("${(@f)$(${(Q)~words[1]} completion zsh --line "${words[1,CURRENT-1]} $PREFIX" 2>/dev/null)}")
  compset -P 1 '--*='
  for line in "${(@)answer[2,-1]}"; do
    word=${line%%$'\t'*}
    entry=${${:-$word:${line#*$'\t'}}%:}
    if [[ $word == *[=.] ]]; then unfinished+=("$entry"); else finished+=("$entry"); fi
  done
  _describe wheelyard finished -- unfinished -S '' && result=0
  case $answer[1] in
    files) _files && result=0 ;;
    folders) _files -/ && result=0 ;;
  esac
  return result
}

# From a folder of $fpath this file is the function's body; sourced, it only declares the function.
if [[ $funcstack[1] == _wheelyard ]]; then
  _wheelyard "$@"
else
  compdef _wheelyard wheelyard
fi
