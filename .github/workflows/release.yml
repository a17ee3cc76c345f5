name: release

on:
  push:
    branches: [main]
    tags: ["v*"]
  workflow_dispatch:

permissions: {}

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, conda: linux-64 }
          - { runner: ubuntu-24.04-arm, conda: linux-aarch64 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - name: Install micromamba
        env:
          PLATFORM: ${{ matrix.conda }}
        run: |
          sudo curl -fsSL -o /usr/local/bin/micromamba \
            "https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-$PLATFORM"
          sudo chmod +x /usr/local/bin/micromamba
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: ./dev release
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: wheel-${{ matrix.conda }}
          path: wheelhouse/*.whl
          if-no-files-found: error

  publish:
    needs: wheel
    if: github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write # the release
    steps:
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          merge-multiple: true
      - name: Attach the wheels to a release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        # The pattern matches nothing, and the job fails, unless the tag names the version of pyproject.toml.
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./wheelyard-"${GITHUB_REF_NAME#v}"-*.whl
