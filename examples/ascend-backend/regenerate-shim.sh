#!/bin/bash
# Regenerates torch-npu's C shim header for one version of torch, such as 2.13.0a0. It runs in torch-npu's source.
set -euo pipefail

headers=torch_npu/csrc/inductor/aoti_torch/generated
IFS=. read -r major minor _ <<<"$1"
checked_in=$headers/v${major}r${minor}/c_shim_npu.h
# torch-npu's own generator also passes a release of torch that has no header yet.
if [ ! -f "$checked_in" ]; then
  echo "no header is checked in for torch $major.$minor yet"
  exit 0
fi

# With the old header in place, the generator would stop at a difference and write no new one.
rm "$checked_in"
bash generate_code.sh python "$1"
cp "$headers/c_shim_npu.h" "$checked_in"
