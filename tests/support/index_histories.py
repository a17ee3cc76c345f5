"""Random histories of an index, judged by what the real uv and pip can install before and after its upkeep."""

import json
import random
import shutil
import sys
from collections import Counter

from support.indexes import ISOLATED, index, publish, pure_wheel, versions
from support.programs import run

PROJECTS = "abcd"
HERE = f"cp{sys.version_info[0]}{sys.version_info[1]}"
NATIVE_TAGS = [
    f"{HERE}-{HERE}-manylinux_2_17_x86_64",
    f"{HERE}-{HERE}-manylinux_2_28_x86_64",
    "cp39-abi3-manylinux_2_17_x86_64",
    "cp313-cp313-manylinux_2_28_x86_64",
    "cp310-abi3-win_amd64",
    "cp313-cp313-win_amd64",
]
PYTHONS = ["3.9.0", f"{HERE[2]}.{HERE[3:]}.0", f"{HERE[2]}.{HERE[3:]}.9", "3.13.1"]
PLATFORMS = ["x86_64-manylinux_2_17", "x86_64-manylinux_2_28", "x86_64-pc-windows-msvc", "aarch64-apple-darwin"]
BOUNDS = [*[""] * 8, ">=3.10", ">=3.13", f">={HERE[2]}.{HERE[3:]}.5", "<3.13"]
MARKERS = [
    *[""] * 6,
    "; extra == 'x'",
    "; extra == 'x'",
    "; sys_platform == 'win32'",
    "; sys_platform == 'linux'",
    "; python_version < '3.13'",
    f"; python_full_version >= '{HERE[2]}.{HERE[3:]}.5'",
]


class History:
    def __init__(self, folder, seed):
        self.folder = folder
        self.site = folder / "site"
        self.seed = seed
        self.random = random.Random(seed)
        self.made = {project: [] for project in PROJECTS}
        self.counts = Counter()
        # The newest wheel of each tag stays anyway, so a prune has most to decide where there are few tags.
        self.tags = ["py3-none-any"] * 3 + self.random.sample(NATIVE_TAGS, self.random.choice([0, 1, 2, 6]))

    def new_version(self, project):
        made = self.made[project]
        if made and self.random.random() < 0.15:
            return self.random.choice(made)
        suffix = self.random.choice([*[""] * 6, "rc1", ".dev7", "+cpu", "+git"])
        if suffix == "+git":
            return f"3.0+git{self.random.getrandbits(32):08x}"
        return f"{min(len(made) // 2 + self.random.randrange(2), 3) + 1}.{self.random.randrange(3)}{suffix}"

    def requirement(self, project):
        """Mostly on a later letter, so that there are long chains and a few cycles."""
        choose = self.random.choice
        later = PROJECTS[PROJECTS.index(project) + 1 :]
        other = choose(later if later and self.random.random() < 0.9 else PROJECTS.replace(project, ""))
        version = choose(self.made[other] or ["1.0"])
        public = version.split("+")[0]
        specifier = choose(
            [
                "",
                f"=={version}",
                f"=={public}",
                f"=={public[:3]}.*",
                f"=={public[0]}.*",
                f"~={public[:3]}",
                f">={public}",
                f"<={public}",
                f"<{int(public[0]) + 1}",
                f"!={public},<4",
            ]
        )
        return other + choose(["", "", "", "[x]"]) + specifier + choose(MARKERS)

    def release(self, project, folder, may_need_other_index=True):
        version = self.new_version(project)
        count = self.random.choice([0, 0, 0, 1] if project == PROJECTS[-1] else [0, 1, 1, 2, 2, 3])
        requires = [self.requirement(project) for _ in range(count)]
        if may_need_other_index and self.random.random() < 0.05:
            requires.append("elsewhere")
        bounds = self.random.choice(BOUNDS)
        metadata = "Provides-Extra: x\n" + (f"Requires-Python: {bounds}\n" if bounds else "")
        tags = sorted(set(self.random.choices(self.tags, k=self.random.choice([1, 1, 2, 3]))))
        tags = [tag for tag in tags if not (self.site / f"{project}-{version}-{tag}.whl").exists()]
        return version, [pure_wheel(folder, project, version, *requires, tag=tag, metadata=metadata) for tag in tags]

    def publish(self, project):
        version, wheels = self.release(project, self.folder / "dist")
        if not wheels:
            return
        result = publish(wheels, self.site, code=None)
        if result.returncode == 0:
            self.made[project].append(version)
            self.counts["publishes"] += 1
        else:
            assert "would not install" in result.stderr or "never used again" in result.stderr, result.stderr

    def listed(self):
        return [file["name"] for file in index("list", self.site)["files"]]

    def grow(self, releases):
        for _ in range(releases):
            self.publish(self.random.choice(PROJECTS))
            if self.random.random() < 0.15 and self.counts["publishes"]:
                wheel = self.random.choice(self.listed())
                index("yank", self.site, self.random.choice([wheel, "==".join(wheel.split("-")[:2])]))
                self.counts["yanks"] += 1

    def damage(self):
        kind = self.random.choice(["state", "wheel", "metadata", "strays"])
        wheel = self.random.choice(self.listed())
        if kind == "state":
            shutil.rmtree(self.site / "_wheelyard")
        elif kind == "wheel":
            (self.site / wheel).unlink()
            (self.site / f"{wheel}.metadata").unlink()
        elif kind == "metadata":
            (self.site / f"{wheel}.metadata").write_text("")
        else:
            for project in self.random.choices([project for project in PROJECTS if self.made[project]], k=3):
                self.release(project, self.site, may_need_other_index=False)

    def requests(self, exact):
        """Each project, with and without its extra, and if `exact`, each version that is still listed."""
        bare = [project + extra for project in PROJECTS for extra in ("", "[x]")]
        pins = [f"{project}=={version}" for project in PROJECTS for version in versions(self.site, project)]
        return bare + (pins if exact else [])

    def judge(self, before, uv_questions, pip_questions, kept_whole=None):
        requests = [
            request
            for request in self.requests(kept_whole is not None)
            if "==" not in request or (kept_whole and kept_whole(*request.split("==")))
        ]
        questions = [
            (uv_installs, request, python, platform)
            for request in requests
            for python in PYTHONS
            for platform in PLATFORMS
        ]
        asked = self.random.sample(questions, uv_questions)
        asked += [(pip_installs, request) for request in self.random.sample(requests, pip_questions)]
        for installs, *question in asked:
            is_kept = installs(self.site, *question)
            self.counts[f"{installs.__name__}: {is_kept}"] += 1
            assert is_kept or not installs(before, *question), (self.seed, installs.__name__, question)

    def copy(self):
        shutil.rmtree(self.folder / "before", ignore_errors=True)
        return shutil.copytree(self.site, self.folder / "before")

    def prune(self, *questions):
        before = self.copy()
        had_errors = index("verify", self.site, code=None)["errors"]
        self.counts["listed before a prune"] += len(self.listed())
        keep, grace = self.random.choice("1112"), self.random.choice(["0", "7d"])
        unlisted = index("prune", self.site, "--keep", keep, "--grace", grace)["unlisted"]
        self.counts.update({"prunes": 1, "pruned": len(unlisted)})

        def kept_whole(project, version):
            return not any(name.startswith((f"{project}-{version}-", f"{project}-{version}+")) for name in unlisted)

        self.judge(before, *questions, kept_whole=kept_whole)
        assert set(index("verify", self.site, code=None)["errors"]) <= set(had_errors), self.seed

    def rebuild(self, *questions):
        self.damage()
        before = self.copy()
        index("rebuild", self.site)
        self.counts["rebuilds"] += 1
        self.judge(before, *questions)
        assert not [error for error in index("verify", self.site, code=None)["errors"] if "requires" not in error]


def uv_installs(site, request, python, platform):
    flags = ["--no-cache", "--index-url", site.as_uri(), "--python-version", python, "--python-platform", platform]
    result = run(
        "uv", "pip", "compile", "-", "--python", sys.executable, *flags, input=request, env=ISOLATED, code=None
    )
    return result.returncode == 0


def pip_installs(site, request):
    flags = ["--dry-run", "--ignore-installed", "--no-cache-dir", "--index-url", site.as_uri()]
    return run(sys.executable, "-m", "pip", "install", *flags, request, env=ISOLATED, code=None).returncode == 0


def check_histories(folder, seeds, uv_questions, pip_questions):
    """Fails if a prune or a rebuild costs an installer anything. Returns what happened, in numbers."""
    counts = Counter()
    for seed in seeds:
        history = History(folder / str(seed), seed)
        history.grow(28)
        history.prune(uv_questions, pip_questions)
        history.grow(6)
        history.rebuild(uv_questions // 2, pip_questions)
        history.prune(uv_questions // 2, 0)
        counts += history.counts
        shutil.rmtree(history.folder)
    print(json.dumps(counts, indent=2, sort_keys=True))
    # Neither "keep everything" nor "nothing ever installs" may pass.
    assert counts["pruned"] > counts["listed before a prune"] / 20
    assert counts["uv_installs: True"] > counts["uv_installs: False"] and counts["pip_installs: True"] > 0
    return counts
