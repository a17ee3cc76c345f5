"""The PEP 517 back end of stand-in projects, which read like real ones to wheelyard and build in milliseconds.

project.json says what to build. The wheel's FACTS tell what the build saw. `python backend.py FOLDER` builds too.
"""

import base64
import hashlib
import json
import os
import subprocess
import sys
import zipfile

with open("project.json") as description:
    PROJECT = json.load(description)


def get_requires_for_build_wheel(config_settings=None):
    return PROJECT.get("asks_for", [])


def build_wheel(folder, config_settings=None, metadata_directory=None):
    def shell(command):
        return subprocess.run(command, shell=True, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()

    name = PROJECT["name"].replace("-", "_")
    version = os.environ.get("BUILD_VERSION") or PROJECT["version"]
    facts = {key: shell(command) for key, command in PROJECT.get("facts", {}).items()}
    facts["config_settings"] = config_settings
    files = {f"{name}/facts.json": json.dumps(facts), **PROJECT.get("members", {})}
    files[f"{name}/__init__.py"] = f"__version__ = {version!r}\n{PROJECT.get('code', '')}\n"
    files = {member: text.encode() for member, text in files.items()}
    tag = "py3-none-any"
    if "c" in PROJECT:
        tag = "cp{0}{1}-cp{0}{1}-linux_{2}".format(*sys.version_info[:2], os.uname().machine)
        library = f"lib{name}.so"
        command = f"gcc -shared -fPIC -xc - -o {library} -Wl,-soname,{library} {PROJECT.get('link', '')}"
        subprocess.run(command, shell=True, check=True, input=PROJECT["c"].encode())
        with open(library, "rb") as built:
            files[f"{name}/{library}"] = built.read()
        files[f"{name}/__init__.py"] += f"import ctypes\nlib = ctypes.CDLL(__path__[0] + '/{library}')\n".encode()

    info = f"{name}-{version}.dist-info"
    requirements = "".join(f"Requires-Dist: {line}\n" for line in PROJECT.get("requires", []))
    files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requirements}".encode()
    files[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nRoot-Is-Purelib: {str('c' not in PROJECT).lower()}\nTag: {tag}\n".encode()
    )
    record = "".join(
        f"{member},sha256={base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip('=')},{len(data)}\n"
        for member, data in files.items()
    )
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    os.makedirs(folder, exist_ok=True)
    wheel = f"{name}-{version}-{tag}.whl"
    with zipfile.ZipFile(os.path.join(folder, wheel), "w") as archive:
        for member, data in files.items():
            archive.writestr(member, data)
    return wheel


if __name__ == "__main__":
    build_wheel(sys.argv[1])
