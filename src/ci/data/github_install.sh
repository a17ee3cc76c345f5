#!/usr/bin/env bash
if [[ $RUNNER_OS == Windows ]]; then python=python scripts=Scripts; else python=python3 scripts=bin; fi
to=$RUNNER_TEMP/wheelyard
get() { "$python" -m venv "$to-pip" && "$to-pip/$scripts/pip" install --target "$to" "$@" && echo "$to/bin" >> "$GITHUB_PATH"; }
[[ -n $WHEELYARD_WHEELS ]] && get --no-index --only-binary :all: --find-links "$WHEELYARD_WHEELS" wheelyard==@VERSION@ && exit
[[ -z $WHEELYARD_SOURCE ]] && command -v wheelyard && exit
get "${WHEELYARD_SOURCE:?no wheelyard for this runner: set this repository variable, ci.wheelyard-wheels or ci.install}"
