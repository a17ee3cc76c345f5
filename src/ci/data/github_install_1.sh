#!/usr/bin/env bash
if [[ -z $WHEELYARD_WHEELS$WHEELYARD_SOURCE ]] && command -v wheelyard; then exit; fi
what=(--no-index --only-binary :all: --find-links "$WHEELYARD_WHEELS" wheelyard==@VERSION@)
[[ -n $WHEELYARD_WHEELS ]] || what=("${WHEELYARD_SOURCE:?set this repository variable, WHEELYARD_WHEELS or ci.install}")
if [[ $RUNNER_OS == Windows ]]; then python=python scripts=Scripts; else python=python3 scripts=bin; fi
"$python" -m venv "$RUNNER_TEMP/wheelyard-pip"
"$RUNNER_TEMP/wheelyard-pip/$scripts/pip" install --target "$RUNNER_TEMP/wheelyard" "${what[@]}"
echo "$RUNNER_TEMP/wheelyard/bin" >> "$GITHUB_PATH"
