"""A PEP 517 back end that builds in milliseconds. tests/support/stacks.py copies it into each package.

It runs the shell script of recipe.json in the source, then packs the folder files/ as a wheel. With the variable
SAME_BYTES, the wheel has no timestamps. Otherwise they are random, since two quick builds could share a time.
"""

import base64
import hashlib
import json
import os
import subprocess
import sys
import sysconfig
import time
import zipfile
from pathlib import Path


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    recipe = json.loads(Path("recipe.json").read_text())
    settings = json.dumps(config_settings or {})
    variables = {**os.environ, "SITE": sysconfig.get_path("purelib"), "CONFIG_SETTINGS": settings}
    command = (recipe["script"] or "rem") if os.name == "nt" else ["sh", "-ec", recipe["script"]]
    if subprocess.run(command, env=variables, shell=os.name == "nt").returncode:
        sys.exit("the recipe failed")

    python = f"cp{sys.version_info[0]}{sys.version_info[1]}"
    platform = sysconfig.get_platform().replace("-", "_")
    kind = os.environ.get("WHEEL_KIND", recipe["kind"])
    tag = {"pure": "py3-none-any", "abi3": f"cp39-abi3-{platform}", "native": f"{python}-{python}-{platform}"}[kind]
    version = os.environ.get(recipe["version_variable"], recipe["version"])
    stem = f"{recipe['name'].replace('-', '_')}-{version}"
    requires = "".join(f"Requires-Dist: {line}\n" for line in recipe["requires"])
    paths = sorted((path for path in Path("files").rglob("*") if path.is_file()), key=Path.as_posix)
    files = {path.relative_to("files").as_posix(): path.read_bytes() for path in paths}
    metadata = f"Metadata-Version: 2.1\nName: {recipe['name']}\nVersion: {version}\n{requires}"
    files[f"{stem}.dist-info/METADATA"] = metadata.encode()
    wheel = f"Wheel-Version: 1.0\nRoot-Is-Purelib: {str(kind == 'pure').lower()}\nTag: {tag}\n"
    files[f"{stem}.dist-info/WHEEL"] = wheel.encode()
    record = "".join(
        f"{name},sha256={base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b'=').decode()},{len(data)}\n"
        for name, data in files.items()
    )
    files[f"{stem}.dist-info/RECORD"] = f"{record}{stem}.dist-info/RECORD,,\n".encode()
    name = f"{stem}-{tag}.whl"
    built = time.gmtime(1e9 + int.from_bytes(os.urandom(3), "big") * 32)[:6]
    with zipfile.ZipFile(Path(wheel_directory, name), "w") as archive:
        for member, data in files.items():
            if "SAME_BYTES" in os.environ:
                archive.writestr(zipfile.ZipInfo(member), data)
            else:
                archive.writestr(zipfile.ZipInfo(member, built), data, zipfile.ZIP_DEFLATED)
    return name
