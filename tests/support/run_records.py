"""Made-up run records, as the jobs of a CI run would upload them: far more cells than a test could really build."""

import hashlib
import json
import random

START = 1_798_164_000_000
PYTHONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t"]
PLATFORMS = ["manylinux_x86_64", "manylinux_aarch64", "musllinux_x86_64", "win_amd64", "macosx_arm64"]
VARIANTS = ["cpu", "cu128", "cu130", "rocm", "xpu"]
PACKAGES = {"core": 2400, "vision": 400}


def digest(text, length=64):
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def make_cell(python="3.12", platform="manylinux_x86_64", variant="cpu"):
    name = f"cp{python.replace('.', '')}-{platform}-{variant}"
    return {"id": name, "python": python, "platform": platform, "variant": variant}


def make_step(cell, package, stage, start=0, seconds=1, after=(), **fields):
    """`start` is in seconds from the run's; `after` holds names such as "core/build"."""
    name = f"{cell['id']}/{package}/{stage}"
    started = 0 if fields.get("state") in ("blocked", "not-run") else START + int(start * 1000)
    step = {"id": name, "cell": cell["id"], "package": package, "stage": stage, "state": "passed"}
    step |= {"started_ms": started, "seconds": seconds if started else 0, "log": f".wheelyard/logs/{name}.log"}
    return step | {"after": [f"{cell['id']}/{other}" for other in after]} | fields


def make_record(cells, steps, stages=("build", "repair", "check", "test"), **fields):
    timed = [step for step in steps if step["started_ms"]]
    start = min((step["started_ms"] for step in timed), default=START)
    end = max((step["started_ms"] + step["seconds"] * 1000 for step in timed), default=START)
    record = {"format": 1, "succeeded": True, "wheelyard": "0.1.0", "stack_file": "wheelyard.toml"}
    record |= {"host": "manylinux_x86_64", "channel": "nightly", "lock": digest("lock"), "stages": list(stages)}
    return record | {"started_ms": start, "seconds": (end - start) / 1000, "cells": cells, "steps": steps} | fields


def make_wheel(cell, package, night=1, **fields):
    abi = cell["id"].split("-")[0]
    version, tag = f"2.{night}.0+{cell['variant']}", f"{abi}-{abi}-{cell['platform']}"
    wheel = {"package": package, "cells": [cell["id"]], "file": f"{package}-{version}-{tag}.whl", "tag": tag}
    wheel |= {"version": version, "size": PACKAGES.get(package, 1) * (70_000 + night * 500)}
    wheel |= {"sha256": digest(wheel["file"]), "commit": digest(f"{package}{night}", 40)}
    return wheel | {"bundled": [{"name": f"{package}.libs/libgomp-1a2b3c4d.so.1", "source": "libgomp.so.1"}]} | fields


def save(folder, record, logs=None):
    """Writes what a job uploads. `logs` maps a step's id to its log."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "run.json").write_text(json.dumps(record))
    for name, text in (logs or {}).items():
        path = folder / "logs" / f"{name}.log"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / "run.json"


def faults_of(cell, night):
    """The step that goes wrong in this cell, and its fields."""
    error = f"/work/{cell['id']}/ops.cpp:41:9: error: no matching function for call to 'Tensor::narrow(int)'"
    span = {"package": "core", "url": "https://github.com/example/core"}
    span |= {"good": digest("core1", 40), "bad": digest("core2", 40)}
    if night == 2 and cell["variant"] == "xpu" and cell["platform"].startswith("manylinux"):
        excerpt = ["[12/80] Building ops.cpp.o", error, "   41 |   t.narrow(0);", "ninja: build stopped"]
        return "build", {
            "error": "the build failed",
            "compiler_errors": [error],
            "excerpt": excerpt,
            "upstream": [span],
        }
    if night == 2 and cell["id"] == "cp312-manylinux_x86_64-rocm":
        finding = {"severity": "error", "text": "vision/_C.so needs core::Node::release()\n  removed from libcore.so"}
        return "check", {"error": "1 error in the link check", "findings": [finding], "upstream": [span]}
    if cell["python"] == "3.14t" and cell["platform"] == "win_amd64":
        return "test", {"error": "test.command failed", "excerpt": ["1 failed in 3.1s"], "allowed_failure": True}
    if night == 1 and cell["id"] == "cp39-macosx_arm64-cpu":
        return "test", {"error": "test.command failed"}
    if cell["variant"] == "cu130" and cell["platform"] == "manylinux_aarch64":
        return "test", {"state": "skipped", "reasons": ["no hardware"]}
    return None, {}


def save_cell_jobs(folder, cell, night, chance):
    """A job that builds and checks, then one that tests if there is something to test."""
    clock = chance.uniform(0, 1500) - (2 - night) * 86400
    stage_at_fault, fault = faults_of(cell, night)
    fault = {"state": "failed", "replay": f"wheelyard run --lock wheelyard.lock --only {cell['id']}"} | fault
    steps, wheels, stuck = [], [], False
    for package, usual in PACKAGES.items():
        for stage, seconds in (("build", usual * chance.uniform(0.6, 1.4)), ("repair", 20), ("check", 8)):
            fields = {"state": "blocked"} if stuck else fault if (package, stage) == ("vision", stage_at_fault) else {}
            if stage == "build":
                fields = fields | {"reasons": [f"the source of {package} changed"]}
                fields["compiler_cache"] = {"tool": "ccache", "hits": 700, "misses": 300}
            after = [step["id"].split("/", 1)[1] for step in steps[-1:]]
            steps.append(make_step(cell, package, stage, clock, seconds, after, **fields))
            clock += seconds
            stuck = steps[-1]["state"] != "passed"
            wheels += [make_wheel(cell, package, night)] if stage == "repair" and not stuck else []
    source = {"package": "core", "kind": "git", "location": "https://github.com/example/core", "ref": "main"}
    sources = [source | {"revision": digest(f"core{night}", 40)}]
    logs = {step["id"]: f"start of {step['id']}\n" for step in steps if step["state"] == "failed"}
    record = make_record([cell], steps, ("build", "repair", "check"), wheels=wheels, sources=sources)
    save(folder / f"{cell['id']}@build", record, logs)
    if stuck:
        return
    clock += chance.uniform(30, 400)
    steps = [make_step(cell, package, "build", clock, 0.1, reused="handover") for package in PACKAGES]
    steps.append(
        make_step(cell, "vision", "test", clock + 1, 300, ["vision/build"], **(fault if stage_at_fault else {}))
    )
    command = f"pip install --index-url https://example.org/whl/{cell['variant']}/ vision"
    install = [{"variant": cell["variant"], "command": command}]
    save(folder / f"{cell['id']}@test", make_record([cell], steps, ["test"], wheels=wheels, install=install))


def save_large_run(folder, night):
    """200 cells. On night 1 one cell fails; on night 2 that one passes and 17 others fail, for two causes."""
    chance = random.Random(night)
    for variant in VARIANTS:
        for platform in PLATFORMS:
            for python in PYTHONS:
                save_cell_jobs(folder, make_cell(python, platform, variant), night, chance)
    return folder
