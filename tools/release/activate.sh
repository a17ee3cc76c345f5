# shellcheck shell=bash
# Sourced before the release wheel is built: installs packages.txt with micromamba, once for each list, and points CMake at it.

architecture=$(uname -m)
mapfile -t packages < <(sed -e '/^#/d' -e '/^$/d' -e "s/ARCH/${architecture#x86_}/" "${BASH_SOURCE[0]%/*}/packages.txt")
toolchains=${WHEELYARD_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/wheelyard-dev}/release
prefix=$toolchains/$(sha256sum <<<"${packages[*]}" | cut -c-16)

if [[ ! -f $prefix/complete ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "The release wheel is built with conda-forge's toolchain, so micromamba must be on PATH." >&2
    return 1
  fi
  rm -rf "$prefix"
  # Licences are only in the downloaded packages, so those are kept outside micromamba's own cache.
  # No ICU satisfies the pin, so the solver picks the builds that do without it. ICU would more than double the wheel.
  CONDA_PKGS_DIRS=$toolchains/packages MAMBA_PINNED_PACKAGES='icu<0.0a0' \
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}" || return
  touch "$prefix/complete"
fi

export CXX=$prefix/bin/$architecture-conda-linux-gnu-g++
export CXXFLAGS="-fstack-protector-strong -D_FORTIFY_SOURCE=2 -fPIE" LDFLAGS="-pie -Wl,-z,relro,-z,now"
export CMAKE_PREFIX_PATH=$prefix PKG_CONFIG=$prefix/bin/pkg-config PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig
export SKBUILD_CMAKE_DEFINE="WHEELYARD_BUNDLE=$prefix"
