# Written by `wheelyard ci github` from wheelyard.toml. Edit that, not this.
# Layout 2
name: wheels

on:
  push:
    branches: [main]
    tags: [v*]
  pull_request:
  workflow_dispatch:
    inputs:
      channel: { description: The channel, type: choice, options: [dev, nightly, release], default: dev }
      only: { description: "Only the cells that match, as in cp312-*", type: string }
      source-base: { description: "The source of base: REF, URL@REF, pinned or wheel", type: string }

permissions: {}

env:
  WHEELYARD_WHEELS: ${{ vars.WHEELYARD_WHEELS }}
  WHEELYARD_SOURCE: ${{ vars.WHEELYARD_SOURCE }}

defaults:
  run: { shell: bash }

concurrency:
  group: ${{ github.workflow }}-wheels-${{ github.event_name }}-${{ github.event_name == 'workflow_dispatch' && github.run_id || github.ref }}
  cancel-in-progress: ${{ startsWith(github.event_name, 'pull_request') }}

jobs:
  lock:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: { persist-credentials: false }
      - name: Install wheelyard
        run: |
          if [[ $RUNNER_OS == Windows ]]; then python=python scripts=Scripts; else python=python3 scripts=bin; fi
          to=$RUNNER_TEMP/wheelyard
          get() { "$python" -m venv "$to-pip" && "$to-pip/$scripts/pip" install --target "$to" "$@" && echo "$to/bin" >> "$GITHUB_PATH"; }
          [[ -n $WHEELYARD_WHEELS ]] && get --no-index --only-binary :all: --find-links "$WHEELYARD_WHEELS" wheelyard==0.1.0 && exit
          [[ -z $WHEELYARD_SOURCE ]] && command -v wheelyard && exit
          get "${WHEELYARD_SOURCE:?no wheelyard for this runner: set this repository variable, ci.wheelyard-wheels or ci.install}"
      - name: Check that the workflows are up to date
        run: wheelyard ci github --check
      - name: Install uv
        run: command -v uv || pipx install uv==0.13.15 || echo 'pip will resolve'
      - name: Lock
        env:
          CHANNEL: ${{ inputs.channel || github.ref_type == 'tag' && 'release' || 'dev' }}
          INPUT_ONLY: ${{ inputs.only }}
          INPUT_SOURCE_BASE: ${{ inputs.source-base }}
          KEY: ${{ !startsWith(github.event_name, 'pull_request') && secrets.KEY || '' }}
        run: |
          wheelyard lock --channel "$CHANNEL" -o .wheelyard/ci/wheelyard.lock \
            ${INPUT_ONLY:+--only "$INPUT_ONLY"} \
            ${INPUT_SOURCE_BASE:+--source base="$INPUT_SOURCE_BASE"}
      - name: List the jobs
        id: matrix
        env:
          ONLY: ${{ inputs.only }}
        run: wheelyard ci matrix --lock .wheelyard/ci/wheelyard.lock ${ONLY:+--only "$ONLY"} --expected .wheelyard/ci/jobs.json > .wheelyard/ci/matrix.txt
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: wheels@lock
          path: .wheelyard/ci
          if-no-files-found: error
          include-hidden-files: true
          overwrite: true
          retention-days: 14

  list:
    needs: [lock]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    outputs:
      cells: ${{ steps.matrix.outputs.cells }}
      destinations: ${{ steps.matrix.outputs.destinations }}
    steps:
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with: { name: wheels@lock, path: .wheelyard/ci }
      - name: List the jobs
        id: matrix
        run: cat .wheelyard/ci/matrix.txt >> "$GITHUB_OUTPUT"

  cells:
    name: ${{ matrix.cell }}
    needs: [list]
    if: needs.list.outputs.cells != '[]'
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.list.outputs.cells) }}
    permissions:
      contents: read
    uses: ./.github/workflows/wheels-cell.yml
    with:
      cell: ${{ matrix.cell }}
      jobs: ${{ toJSON(matrix.jobs) }}
      artifacts: wheels
    secrets:
      KEY: ${{ !startsWith(github.event_name, 'pull_request') && secrets.KEY || '' }}

  publish-token:
    needs: [lock, list, cells]
    if: ${{ !cancelled() && needs.list.result == 'success' && contains(fromJSON(needs.list.outputs.destinations), 'publish-token') }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: { persist-credentials: false }
      - name: Install wheelyard
        run: |
          if [[ $RUNNER_OS == Windows ]]; then python=python scripts=Scripts; else python=python3 scripts=bin; fi
          to=$RUNNER_TEMP/wheelyard
          get() { "$python" -m venv "$to-pip" && "$to-pip/$scripts/pip" install --target "$to" "$@" && echo "$to/bin" >> "$GITHUB_PATH"; }
          [[ -n $WHEELYARD_WHEELS ]] && get --no-index --only-binary :all: --find-links "$WHEELYARD_WHEELS" wheelyard==0.1.0 && exit
          [[ -z $WHEELYARD_SOURCE ]] && command -v wheelyard && exit
          get "${WHEELYARD_SOURCE:?no wheelyard for this runner: set this repository variable, ci.wheelyard-wheels or ci.install}"
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with: { name: wheels@lock, path: .wheelyard/ci }
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with: { pattern: "wheels@*@{wheels,results}", path: .wheelyard/handover, merge-multiple: true }
      - name: Publish
        env:
          KEY: ${{ !startsWith(github.event_name, 'pull_request') && secrets.KEY || '' }}
          PYPI_TOKEN: ${{ !startsWith(github.event_name, 'pull_request') && secrets.PYPI_TOKEN || '' }}
          ONLY: ${{ inputs.only }}
        run: exec wheelyard run --lock .wheelyard/ci/wheelyard.lock ${ONLY:+--only "$ONLY"} --stage publish --publish --keep-going --destination token
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        if: always()
        with:
          name: wheels@all@publish-token@logs
          path: |
            .wheelyard/run.json
            .wheelyard/logs
            .wheelyard/artifacts
          if-no-files-found: ignore
          include-hidden-files: true
          overwrite: true
          retention-days: 14

  publish-trusted:
    needs: [lock, list, cells]
    if: ${{ !cancelled() && needs.list.result == 'success' && contains(fromJSON(needs.list.outputs.destinations), 'publish-trusted') }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
      id-token: write # trusted publishing
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: { persist-credentials: false }
      - name: Install wheelyard
        run: |
          if [[ $RUNNER_OS == Windows ]]; then python=python scripts=Scripts; else python=python3 scripts=bin; fi
          to=$RUNNER_TEMP/wheelyard
          get() { "$python" -m venv "$to-pip" && "$to-pip/$scripts/pip" install --target "$to" "$@" && echo "$to/bin" >> "$GITHUB_PATH"; }
          [[ -n $WHEELYARD_WHEELS ]] && get --no-index --only-binary :all: --find-links "$WHEELYARD_WHEELS" wheelyard==0.1.0 && exit
          [[ -z $WHEELYARD_SOURCE ]] && command -v wheelyard && exit
          get "${WHEELYARD_SOURCE:?no wheelyard for this runner: set this repository variable, ci.wheelyard-wheels or ci.install}"
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with: { name: wheels@lock, path: .wheelyard/ci }
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with: { pattern: "wheels@*@{wheels,results}", path: .wheelyard/handover, merge-multiple: true }
      - name: Publish
        env:
          KEY: ${{ !startsWith(github.event_name, 'pull_request') && secrets.KEY || '' }}
          ONLY: ${{ inputs.only }}
        run: exec wheelyard run --lock .wheelyard/ci/wheelyard.lock ${ONLY:+--only "$ONLY"} --stage publish --publish --keep-going --destination trusted
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        if: always()
        with:
          name: wheels@all@publish-trusted@logs
          path: |
            .wheelyard/run.json
            .wheelyard/logs
            .wheelyard/artifacts
          if-no-files-found: ignore
          include-hidden-files: true
          overwrite: true
          retention-days: 14

  report:
    needs: [lock, list, cells, publish-token, publish-trusted]
    if: ${{ !cancelled() && needs.lock.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: { persist-credentials: false }
      - name: Install wheelyard
        run: |
          if [[ $RUNNER_OS == Windows ]]; then python=python scripts=Scripts; else python=python3 scripts=bin; fi
          to=$RUNNER_TEMP/wheelyard
          get() { "$python" -m venv "$to-pip" && "$to-pip/$scripts/pip" install --target "$to" "$@" && echo "$to/bin" >> "$GITHUB_PATH"; }
          [[ -n $WHEELYARD_WHEELS ]] && get --no-index --only-binary :all: --find-links "$WHEELYARD_WHEELS" wheelyard==0.1.0 && exit
          [[ -z $WHEELYARD_SOURCE ]] && command -v wheelyard && exit
          get "${WHEELYARD_SOURCE:?no wheelyard for this runner: set this repository variable, ci.wheelyard-wheels or ci.install}"
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with: { name: wheels@lock, path: .wheelyard/ci }
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with: { pattern: wheels@*@logs, path: .wheelyard/records }
      - uses: actions/cache/restore@8b402f58fbc84540c8b491a91e594a4576fec3d7 # v5.0.2
        with:
          path: .wheelyard/last-report.json
          key: wheels@record@${{ github.event_name }}@${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: |
            wheels@record@${{ github.event_name }}@
            wheels@record@
      - name: Report
        env:
          FAILED: ${{ (contains(needs.*.result, 'failure') || contains(needs.*.result, 'cancelled')) && 'yes' || '' }}
        run: |
          report=(wheelyard report .wheelyard/records --expected .wheelyard/ci/jobs.json ${FAILED:+--workflow-failed})
          kept=.wheelyard/last-report.json
          [[ ! -f $kept ]] || previous=(--previous "$kept")
          "${report[@]}" "${previous[@]}" -o .wheelyard/report.html
          "${report[@]}" "${previous[@]}" --markdown >> "$GITHUB_STEP_SUMMARY"
          "${report[@]}" --json -o "$kept"
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: wheels@report
          path: .wheelyard/report.html
          if-no-files-found: error
          include-hidden-files: true
          overwrite: true
          retention-days: 14
      - uses: actions/cache/save@8b402f58fbc84540c8b491a91e594a4576fec3d7 # v5.0.2
        with:
          path: .wheelyard/last-report.json
          key: wheels@record@${{ github.event_name }}@${{ github.run_id }}-${{ github.run_attempt }}
