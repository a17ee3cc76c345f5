# Written by `wheelyard ci github` from wheelyard.toml. Edit that, not this.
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
    outputs:
      cells: ${{ steps.matrix.outputs.cells }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: { persist-credentials: false }
      - name: Install wheelyard
        run: |
          if [[ -z $WHEELYARD_WHEELS$WHEELYARD_SOURCE ]] && command -v wheelyard; then exit; fi
          what=(--no-index --only-binary :all: --find-links "$WHEELYARD_WHEELS" wheelyard==0.1.0)
          [[ -n $WHEELYARD_WHEELS ]] || what=("${WHEELYARD_SOURCE:?set this repository variable, WHEELYARD_WHEELS or ci.install}")
          if [[ $RUNNER_OS == Windows ]]; then python=python scripts=Scripts; else python=python3 scripts=bin; fi
          "$python" -m venv "$RUNNER_TEMP/wheelyard-pip"
          "$RUNNER_TEMP/wheelyard-pip/$scripts/pip" install --target "$RUNNER_TEMP/wheelyard" "${what[@]}"
          echo "$RUNNER_TEMP/wheelyard/bin" >> "$GITHUB_PATH"
      - name: Check that the workflows are up to date
        run: wheelyard ci github --check
      - name: Lock
        env:
          CHANNEL: ${{ inputs.channel || github.ref_type == 'tag' && 'release' || 'dev' }}
          INPUT_ONLY: ${{ inputs.only }}
        run: |
          wheelyard lock --channel "$CHANNEL" -o .wheelyard/ci/wheelyard.lock \
            ${INPUT_ONLY:+--only "$INPUT_ONLY"}
      - name: List the jobs
        id: matrix
        env:
          ONLY: ${{ inputs.only }}
        run: wheelyard ci matrix --lock .wheelyard/ci/wheelyard.lock ${ONLY:+--only "$ONLY"} --expected .wheelyard/ci/jobs.json >> "$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: wheels@lock
          path: .wheelyard/ci
          if-no-files-found: error
          include-hidden-files: true
          overwrite: true
          retention-days: 14

  cells:
    name: ${{ matrix.cell }}
    needs: [lock]
    if: needs.lock.outputs.cells != '[]'
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.lock.outputs.cells) }}
    permissions:
      contents: read
    uses: ./.github/workflows/wheels-cell.yml
    with:
      cell: ${{ matrix.cell }}
      jobs: ${{ toJSON(matrix.jobs) }}
      artifacts: wheels
    secrets:
      PYPI_TOKEN: ${{ !startsWith(github.event_name, 'pull_request') && secrets.PYPI_TOKEN || '' }}

  report:
    needs: [lock, cells]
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
          if [[ -z $WHEELYARD_WHEELS$WHEELYARD_SOURCE ]] && command -v wheelyard; then exit; fi
          what=(--no-index --only-binary :all: --find-links "$WHEELYARD_WHEELS" wheelyard==0.1.0)
          [[ -n $WHEELYARD_WHEELS ]] || what=("${WHEELYARD_SOURCE:?set this repository variable, WHEELYARD_WHEELS or ci.install}")
          if [[ $RUNNER_OS == Windows ]]; then python=python scripts=Scripts; else python=python3 scripts=bin; fi
          "$python" -m venv "$RUNNER_TEMP/wheelyard-pip"
          "$RUNNER_TEMP/wheelyard-pip/$scripts/pip" install --target "$RUNNER_TEMP/wheelyard" "${what[@]}"
          echo "$RUNNER_TEMP/wheelyard/bin" >> "$GITHUB_PATH"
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
