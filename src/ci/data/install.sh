#!/usr/bin/env bash
if [[ -z $WHEELYARD_SOURCE ]] && command -v wheelyard; then exit; fi
python3 -m venv "$RUNNER_TEMP/wheelyard"
"$RUNNER_TEMP/wheelyard/bin/pip" install "${WHEELYARD_SOURCE:?set this repository variable, or ci.install}"
echo "$RUNNER_TEMP/wheelyard/bin" >> "$GITHUB_PATH"
