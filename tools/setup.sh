# shellcheck shell=bash
# Installs what the tasks of ./dev need. Downloads and tool environments live outside the checkout.

export WHEELYARD_DEV_CACHE=${WHEELYARD_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/wheelyard-dev}

cores() {
  nproc 2>/dev/null || getconf _NPROCESSORS_ONLN
}

# Installs the Debian packages listed in tools/packages/GROUP.txt that are missing. Elsewhere it names them, once.
need_packages() {
  local group package wanted=() missing=() sudo=()
  for group in "$@"; do
    mapfile -t -O "${#wanted[@]}" wanted < <(sed -e 's/ *#.*//' -e '/^$/d' "tools/packages/$group.txt")
  done
  if ! command -v apt-get >/dev/null; then
    if [[ -z ${packages_named:-} ]]; then
      echo "This is not Debian or Ubuntu. Install your system's equivalents of these packages if they are missing:" >&2
      echo "  ${wanted[*]}" >&2
    fi
    packages_named=1
    return
  fi
  local installed
  installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' "${wanted[@]}" 2>/dev/null || true)
  for package in "${wanted[@]}"; do
    [[ $'\n'$installed$'\n' == *$'\n'"installed $package"$'\n'* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing: ${missing[*]}" >&2
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get -o DPkg::Lock::Timeout=600 update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -o DPkg::Lock::Timeout=600 install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Puts the tools of tools/requirements.txt first on PATH.
need_python_tools() {
  local venv=$WHEELYARD_DEV_CACHE/python-tools
  need_packages demo
  [[ -x $venv/bin/python ]] || python3 -m venv "$venv"
  if ! cmp -s tools/requirements.txt "$venv/requirements.txt"; then
    [[ -x $venv/bin/uv ]] || "$venv/bin/pip" install --quiet "$(grep '^uv\b' tools/requirements.txt)"
    "$venv/bin/uv" pip install --quiet --python "$venv/bin/python" -r tools/requirements.txt
    cp tools/requirements.txt "$venv/requirements.txt"
  fi
  export PATH=$venv/bin:$PATH
}

# The servers and engines of tests/services. Those from conda-forge are fetched by the tests that use them.
need_services() {
  need_packages services
}

# conda-forge's builds for Windows of the C libraries that wheelyard.exe links. Debian's libxml2 headers include
# those of icu and libiconv.
need_windows_libraries() {
  local packages=(icu libarchive libcurl libdeflate libiconv libxml2 lz4-c openssl yaml zlib zstd)
  export WHEELYARD_WINDOWS_LIBRARIES=$WHEELYARD_DEV_CACHE/windows-libraries
  need_packages windows
  [[ $(cat "$WHEELYARD_WINDOWS_LIBRARIES/.packages" 2>/dev/null) != "${packages[*]}" ]] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is needed on PATH, to install ${packages[*]} for Windows" >&2
    return 1
  fi
  rm -rf "$WHEELYARD_WINDOWS_LIBRARIES"
  micromamba create -qy -p "$WHEELYARD_WINDOWS_LIBRARIES" --platform win-64 --override-channels -c conda-forge \
    "${packages[@]}"
  echo "${packages[*]}" >"$WHEELYARD_WINDOWS_LIBRARIES/.packages"
}

# This version of zig has macOS's C headers, and a libc++ of the age of Xcode 16's. Later ones accept more than Xcode.
need_zig() {
  local version=0.14.1
  local folder=$WHEELYARD_DEV_CACHE/ziglang-$version
  export WHEELYARD_ZIG=$folder/ziglang/zig
  need_python_tools
  [[ -x $WHEELYARD_ZIG ]] || uv pip install --quiet --target "$folder" "ziglang==$version"
}

configure() {
  local output launcher=()
  ! command -v ccache >/dev/null || launcher=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
  if ! output=$(cmake --preset "$1" "${launcher[@]}" 2>&1); then
    echo "$output" >&2
    return 1
  fi
}
