"""Wheel variants as another tool would write them, and which of them the real uv takes."""

import json
import os
from pathlib import Path

from support.indexes import ISOLATED, url_of
from support.programs import run
from support.wheels import make_wheel

NVIDIA = {"requires": ["nvidia-variant-provider"], "plugin-api": "nvidia_variant_provider.plugin:NvidiaVariantPlugin"}


def gpu(*architectures, cuda="12.0"):
    return {
        "nvidia": {"cuda_version_lower_bound": [cuda], "sm_arch": sorted(f"{number}_real" for number in architectures)}
    }


def document(variants):
    return {
        "$schema": "https://variants-schema.wheelnext.dev/peps/850/v0.2.0.json",
        "default-priorities": {"namespace": ["nvidia"]},
        "providers": {"nvidia": NVIDIA},
        "variants": variants,
    }


def labelled(wheel, label):
    return wheel.rename(wheel.with_name(f"{wheel.stem}-{label}.whl"))


def variant_wheel(folder, label, properties, name="demo", version="1.0", files=(), metadata=None, **options):
    """A pure wheel, unless there is a `tag`. An empty label gives the plain one."""
    files = {f"{name}.py": f"label = {label!r}\n", **dict(files)}
    options.setdefault("tag", "py3-none-any")
    if not label:
        return make_wheel(folder, files, name, version, **options)
    files[f"{name}-{version}.dist-info/variant.json"] = json.dumps(metadata or document({label: properties}))
    return labelled(make_wheel(Path(folder, label), files, name, version, **options), label)


def installed_label(target, project="demo"):
    (info,) = Path(target).glob(f"{project}-*.dist-info")
    if not (info / "variant.json").exists():
        return "plain"
    (label,) = json.loads((info / "variant.json").read_text())["variants"]
    return label


def forced_gpu(capability, cuda="13.0"):
    forced = {"SM_ARCH": capability, "CUDA_DRIVER_VERSION": cuda}
    return {**ISOLATED, **{f"NV_VARIANT_PROVIDER_FORCE_{name}": value for name, value in forced.items()}}


def uv_takes(place, scratch, capability, cuda="13.0", requirement="demo", flags=(), source="--default-index"):
    """The label of the wheel that uv installs on a machine with that GPU and driver, or "plain"."""
    target = scratch / f"site-{os.urandom(4).hex()}"
    command = ["uv", "pip", "install", "--no-cache", "--preview-features", "wheel-variants", "--target", target]
    run(*command, source, url_of(place), *flags, requirement, env=forced_gpu(capability, cuda))
    return installed_label(target, requirement.partition("=")[0])
