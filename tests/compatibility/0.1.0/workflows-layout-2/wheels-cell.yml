# Written by `wheelyard ci github` from wheelyard.toml. Edit that, not this.
# Layout 2
name: wheels cell

on:
  workflow_call:
    inputs:
      cell: { description: The cell's id, type: string, required: true }
      jobs: { description: "Its jobs, from `wheelyard ci matrix`", type: string, required: true }
      artifacts: { description: What artifact names start with, type: string, required: true }
    secrets:
      KEY: { required: false }

permissions: {}

env:
  WHEELYARD_WHEELS: ${{ vars.WHEELYARD_WHEELS }}
  WHEELYARD_SOURCE: ${{ vars.WHEELYARD_SOURCE }}

defaults:
  run: { shell: bash }

jobs:
  build:
    if: ${{ fromJSON(inputs.jobs).build }}
    runs-on: ${{ fromJSON(inputs.jobs).build.runner }}
    timeout-minutes: ${{ fromJSON(inputs.jobs).build.minutes }}
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: { persist-credentials: false }
        env:
          GIT_CONFIG_PARAMETERS: "'core.autocrlf=false' 'core.eol=lf' 'core.longpaths=true'"
      - name: Install wheelyard
        run: |
          if [[ $RUNNER_OS == Windows ]]; then python=python scripts=Scripts; else python=python3 scripts=bin; fi
          to=$RUNNER_TEMP/wheelyard
          get() { "$python" -m venv "$to-pip" && "$to-pip/$scripts/pip" install --target "$to" "$@" && echo "$to/bin" >> "$GITHUB_PATH"; }
          [[ -n $WHEELYARD_WHEELS ]] && get --no-index --only-binary :all: --find-links "$WHEELYARD_WHEELS" wheelyard==0.1.0 && exit
          [[ -z $WHEELYARD_SOURCE ]] && command -v wheelyard && exit
          get "${WHEELYARD_SOURCE:?no wheelyard for this runner: set this repository variable, ci.wheelyard-wheels or ci.install}"
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        if: fromJSON(inputs.jobs).build.python
        with: { python-version: "${{ fromJSON(inputs.jobs).build.python }}" }
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with: { name: "${{ inputs.artifacts }}@lock", path: .wheelyard/ci }
      - name: Build
        env:
          CELL: ${{ inputs.cell }}
          KEY: ${{ secrets.KEY }}
        run: exec wheelyard run --lock .wheelyard/ci/wheelyard.lock --only "$CELL" --stage build,check
      - name: Leave out the wheels that later jobs can fetch
        run: for mark in .wheelyard/handover/*/*/fetchable; do rm -f "${mark%/*}"/*.whl; done
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: ${{ inputs.artifacts }}@${{ inputs.cell }}@build@wheels
          path: .wheelyard/handover
          if-no-files-found: error
          include-hidden-files: true
          overwrite: true
          compression-level: 0
          retention-days: 14
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        if: always()
        with:
          name: ${{ inputs.artifacts }}@${{ inputs.cell }}@build@logs
          path: |
            .wheelyard/run.json
            .wheelyard/logs
            .wheelyard/artifacts
          if-no-files-found: ignore
          include-hidden-files: true
          overwrite: true
          retention-days: 14

  test:
    needs: [build]
    if: ${{ !failure() && !cancelled() && fromJSON(inputs.jobs).test }}
    runs-on: ${{ fromJSON(inputs.jobs).test.runner }}
    timeout-minutes: ${{ fromJSON(inputs.jobs).test.minutes }}
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: { persist-credentials: false }
        env:
          GIT_CONFIG_PARAMETERS: "'core.autocrlf=false' 'core.eol=lf' 'core.longpaths=true'"
      - name: Install wheelyard
        run: |
          if [[ $RUNNER_OS == Windows ]]; then python=python scripts=Scripts; else python=python3 scripts=bin; fi
          to=$RUNNER_TEMP/wheelyard
          get() { "$python" -m venv "$to-pip" && "$to-pip/$scripts/pip" install --target "$to" "$@" && echo "$to/bin" >> "$GITHUB_PATH"; }
          [[ -n $WHEELYARD_WHEELS ]] && get --no-index --only-binary :all: --find-links "$WHEELYARD_WHEELS" wheelyard==0.1.0 && exit
          [[ -z $WHEELYARD_SOURCE ]] && command -v wheelyard && exit
          get "${WHEELYARD_SOURCE:?no wheelyard for this runner: set this repository variable, ci.wheelyard-wheels or ci.install}"
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        if: fromJSON(inputs.jobs).test.python
        with: { python-version: "${{ fromJSON(inputs.jobs).test.python }}" }
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with: { name: "${{ inputs.artifacts }}@lock", path: .wheelyard/ci }
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          pattern: ${{ inputs.artifacts }}@${{ inputs.cell }}@*@wheels
          path: .wheelyard/handover
          merge-multiple: true
      - name: Test
        env:
          CELL: ${{ inputs.cell }}
          KEY: ${{ secrets.KEY }}
        run: exec wheelyard run --lock .wheelyard/ci/wheelyard.lock --only "$CELL" --stage test --keep-going
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: ${{ inputs.artifacts }}@${{ inputs.cell }}@test@results
          path: .wheelyard/handover/*/*/test*.json
          if-no-files-found: ignore
          include-hidden-files: true
          overwrite: true
          retention-days: 14
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        if: always()
        with:
          name: ${{ inputs.artifacts }}@${{ inputs.cell }}@test@logs
          path: |
            .wheelyard/run.json
            .wheelyard/logs
            .wheelyard/artifacts
          if-no-files-found: ignore
          include-hidden-files: true
          overwrite: true
          retention-days: 14
