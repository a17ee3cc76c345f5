#!/bin/bash
# Regenerates torch-npu's C shim header for one version of torch, such as 2.13.0a0. It runs in torch-npu's source.
set -euo pipefail

headers=torch_npu/csrc/inductor/aoti_torch/generated
IFS=. read -r major minor _ <<<"$1"
checked_in=$headers/v${major}r${minor}/c_shim_npu.h

# With the old header in place, the generator would stop at a difference and write no new one.
rm -f "$checked_in"
bash generate_code.sh python "$1"
# For a new release of torch the header is new too, which fails the build until it is checked in.
mkdir -p "$(dirname "$checked_in")"
cp "$headers/c_shim_npu.h" "$checked_in"
