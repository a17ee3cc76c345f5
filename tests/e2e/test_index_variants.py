"""The variants file of an index, through every change, as the real uv and pip see it."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.indexes import index, install, links, publish
from support.programs import wheelyard
from support.variants import NVIDIA, document, gpu, installed_label, labelled, uv_takes, variant_wheel
from support.web import Server
from support.wheels import make_wheel

FILE = "demo-1.0-variants.json"


def release(folder, version="1.0"):
    variants = {"": None, "sm80": gpu(80), "sm90": gpu(90)}
    return [variant_wheel(folder, label, properties, version=version) for label, properties in variants.items()]


def labels(place, name=FILE):
    """The labels that the project's pages offer. The index must be sound."""
    assert index("verify", place)["errors"] == []
    in_json = [file["filename"] for file in json.loads((place / "demo/index.json").read_text())["files"]]
    assert in_json == list(links(place, "demo"))
    return sorted(json.loads((place / name).read_text())["variants"]) if name in in_json else None


@pytest.fixture
def place(tmp_path):
    publish(release(tmp_path / "dist"), tmp_path / "index")
    return tmp_path / "index"


def test_uv_chooses_and_pip_takes_the_plain_wheel(place, tmp_path):
    assert json.loads((place / FILE).read_text()) == document({"sm80": gpu(80), "sm90": gpu(90)})
    assert [uv_takes(place, tmp_path, gpu) for gpu in ("9.0", "8.6", "7.5")] == ["sm90", "sm80", "plain"]
    assert uv_takes(place, tmp_path, "9.0", flags=["--no-index"], source="--find-links") == "sm90"
    assert uv_takes(place, tmp_path, "9.0", flags=["--exclude-newer", "2099-01-01"]) == "sm90"
    install("pip", place, tmp_path / "pip", "demo")
    assert installed_label(tmp_path / "pip") == "plain"


def test_json_page_with_a_local_version(tmp_path):
    publish(release(tmp_path, "1.0+cu130"), place := tmp_path / "index")

    def serve(request):
        if request.path == "/demo/":
            kind = {"Content-Type": "application/vnd.pypi.simple.v1+json"}
            return 200, (place / "demo/index.json").read_bytes(), kind
        return 200, (place / request.path[1:]).read_bytes()

    with Server(serve) as server:
        assert uv_takes(server.url, tmp_path, "9.0") == "sm90"
        assert "/demo-1.0%2Bcu130-variants.json" in [request.target for request in server.requests]


def test_a_yanked_variant_gives_way_to_the_plain_wheel_even_for_a_pin(place, tmp_path):
    index("yank", place, "*-sm90.whl")
    assert labels(place) == ["sm80"]
    assert uv_takes(place, tmp_path, "9.0", requirement="demo==1.0") == "plain"
    index("yank", place, "demo==1.0")
    assert labels(place) == ["sm80", "sm90"]
    assert uv_takes(place, tmp_path, "9.0", requirement="demo==1.0") == "sm90"
    index("yank", place, "demo==1.0", "--undo")
    assert labels(place) == ["sm80", "sm90"]


def test_rollback(tmp_path):
    place = tmp_path / "index"
    for wheel in release(tmp_path):
        publish([wheel], place)
    for change, expected, taken in [(2, ["sm80"], "plain"), (1, None, "plain"), (3, ["sm80", "sm90"], "sm90")]:
        index("rollback", place, change)
        assert (labels(place), uv_takes(place, tmp_path, "9.0")) == (expected, taken)


def test_prune_keeps_the_file_as_long_as_its_wheels(place, tmp_path):
    publish(release(tmp_path, "2.0")[2:], place)
    # 2.0 serves neither pip nor 8.0 so far.
    assert index("prune", place, "--keep", 1)["unlisted"] == ["demo-1.0-py3-none-any-sm90.whl"]
    assert labels(place) == ["sm80"]
    publish(release(tmp_path, "2.0")[:1], place)
    index("prune", place, "--keep", 1)
    assert labels(place) is None and (place / FILE).exists()
    index("prune", place, "--keep", 1, "--grace", "0s")
    assert labels(place, "demo-2.0-variants.json") == ["sm90"]
    assert not list(place.glob("demo-1.0-*"))


def test_prune_keeps_what_each_gpu_and_pip_need(tmp_path):
    """Each of the versions 2 to 5 of core is the last for some user."""
    place = tmp_path / "index"
    kinds = [None, None, gpu(90), gpu(90, cuda="13.0"), gpu(120)]
    cores = [variant_wheel(tmp_path, "a" if kind else "", kind, "core", str(n)) for n, kind in enumerate(kinds, 1)]
    publish([*cores, variant_wheel(tmp_path, "", None, requires=["core"])], place)

    def choices(scratch):
        for number, machine in enumerate([("8.0", "13.0"), ("9.0", "12.4"), ("9.0", "13.0"), ("12.0", "13.0")]):
            uv_takes(place, scratch / str(number), *machine)
        return [path.stem for path in sorted(scratch.glob("*/*/core-*.dist-info"))]

    expected = ["core-2", "core-3", "core-4", "core-5"]
    assert choices(tmp_path / "before") == expected
    assert index("prune", place, "--keep", 1)["unlisted"] == [cores[0].name]
    assert choices(tmp_path / "after") == expected
    assert install("pip", place, tmp_path / "pip", "demo") == ["core-2", "demo-1.0"]


def test_prune_knows_that_pip_ignores_a_variant_with_easier_requirements(tmp_path):
    place = tmp_path / "index"
    old = [variant_wheel(tmp_path, "", None, version=version) for version in ("1", "2")]
    new = [variant_wheel(tmp_path, "", None, version="3", requires=["absent"])]
    publish([*old, *new, variant_wheel(tmp_path, "sm90", gpu(90), version="3", tag="py31-none-any")], place)
    assert index("prune", place, "--keep", 1)["unlisted"] == [old[0].name]
    assert install("pip", place, tmp_path / "pip", "demo") == ["demo-2"]


@pytest.mark.parametrize("damage", ["missing", "wrong", "no state", "no wheel"])
def test_verify_sees_damage_and_rebuild_mends_it(place, tmp_path, damage):
    if damage == "no state":
        shutil.rmtree(place / "_wheelyard")
        (place / FILE).unlink()
    else:
        path = place / ("demo-1.0-py3-none-any-sm80.whl" if damage == "no wheel" else FILE)
        path.write_text(json.dumps(document({}))) if damage == "wrong" else path.unlink()
        (error,) = index("verify", place, code=1)["errors"]
        assert path.name in error
    index("rebuild", place)
    assert labels(place) == (["sm90"] if damage == "no wheel" else ["sm80", "sm90"])


def test_the_next_writer_finishes_the_file_of_one_that_died(place, tmp_path):
    before = {name: (place / name).read_bytes() for name in (FILE, "index.html", "demo/index.html", "demo/index.json")}
    publish([variant_wheel(tmp_path, "sm120", gpu(120))], place)
    for name, content in before.items():
        (place / name).write_bytes(content)
    publish([variant_wheel(tmp_path, "", None, name="other")], place)
    assert labels(place) == ["sm120", "sm80", "sm90"]


def test_publishers_at_once_lose_no_label(tmp_path):
    wheels = [variant_wheel(tmp_path, f"sm{number}", gpu(number)) for number in (70, 75, 80, 86, 89, 90)]
    with ThreadPoolExecutor(len(wheels)) as pool:
        list(pool.map(lambda wheel: publish([wheel], tmp_path / "index"), wheels))
    assert len(labels(tmp_path / "index")) == len(wheels)


def test_promote(place, tmp_path):
    wheelyard("index", "promote", place, "demo==1.0", "--to", tmp_path / "stable")
    assert labels(tmp_path / "stable") == ["sm80", "sm90"]


def test_a_label_has_one_meaning_even_while_it_is_unlisted(place, tmp_path):
    publish([variant_wheel(tmp_path, "new", gpu(120))], place)
    index("rollback", place, 1)
    other = variant_wheel(tmp_path, "new", gpu(100), tag="cp312-none-any")
    message = publish([other], place, code=1).stderr
    assert "the label new means" in message and "120_real" in message and "100_real" in message
    assert not (place / other.name).exists()
    shutil.copy(other, place)
    assert index("rebuild", place)["ignored"] == [other.name]
    assert labels(place) == ["sm80", "sm90"]


def test_providers_of_other_tools_are_merged(place, tmp_path):
    def wheel(label, namespaces):
        cpu = {"requires": ["x86-64-variant-provider"]}
        metadata = {
            "$schema": "https://example.org/another.json",
            "default-priorities": {"namespace": namespaces},
            "providers": {"nvidia": NVIDIA, "x86_64": cpu},
            "variants": {label: {"x86_64": {"level": ["v3"]}}},
        }
        return variant_wheel(tmp_path, label, None, metadata=metadata)

    assert "default-priorities.namespace" in publish([wheel("first", ["x86_64", "nvidia"])], place, code=1).stderr
    publish([wheel("v3", ["nvidia", "x86_64"])], place)
    merged = json.loads((place / FILE).read_text())
    assert merged["default-priorities"]["namespace"] == list(merged["providers"]) == ["nvidia", "x86_64"]
    assert labels(place) == ["sm80", "sm90", "v3"]


def test_pins_need_a_variant_for_the_same_gpu(tmp_path):
    place = tmp_path / "index"
    assert "pip installs only plain wheels" in publish([variant_wheel(tmp_path, "sm80", gpu(80))], place).stderr
    apps = [variant_wheel(tmp_path, f"sm{n}", gpu(n), name="app", requires=["demo==1.0"]) for n in (86, 90)]
    publish(apps[:1], place)
    pins_it = variant_wheel(tmp_path, "", None, name="front", requires=["demo==1.0"])
    assert "demo 1.0 has variants but no plain wheel" in publish([pins_it], place).stderr
    assert "only variants for other GPUs" in publish(apps[1:], place, code=1).stderr
    publish([apps[1], variant_wheel(tmp_path, "", None)], place)
    assert uv_takes(place, tmp_path, "9.0", requirement="app") == "sm90"


def test_only_projects_with_variants_need_a_newer_wheelyard(place, tmp_path):
    publish([variant_wheel(tmp_path, "", None, name="other")], place)
    shards = (place / "_wheelyard/projects").iterdir()
    assert {path.name.split(".")[0]: json.loads(path.read_text())["format"] for path in shards} == {
        "demo": 2,
        "other": 1,
    }


@pytest.mark.parametrize("destination", ["pypi+{}/legacy/", "pypi+{}/", "anaconda://owner/main"])
def test_an_upload_is_refused_before_any_request(tmp_path, destination):
    with Server(lambda request: (500, b"")) as server:
        variables = {"PYPI_TOKEN": "t", "ANACONDA_API_TOKEN": "t", "WHEELYARD_ANACONDA_URL": server.url}
        result = publish(release(tmp_path), destination.format(server.url), env=variables, code=1)
        assert "takes no wheel variants" in result.stderr and "-sm90.whl" in result.stderr
        assert server.requests == []


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (None, "there is no variant.json"),
        ("{", "variant.json"),
        ("[]", "unexpected shape"),
        ("[" * 20 + "]" * 20, "nested too deeply"),
        (json.dumps(document({"sm80": gpu(80)})), "variant.json has 'sm80'"),
        (json.dumps(document({"sm90": {"amd": {"gfx": ["942"]}}})), "which default-priorities lacks"),
        (json.dumps(document({"sm90": gpu()})), "invalid values for sm_arch"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_variant_that_uv_would_fail_on_is_not_published(tmp_path, content, fault):
    files = {} if content is None else {"demo-1.0.dist-info/variant.json": content}
    wheel = labelled(make_wheel(tmp_path, files, tag="py3-none-any"), "sm90")
    assert fault in publish([wheel], tmp_path / "index", code=1).stderr
    assert not (tmp_path / "index").exists()
    assert fault in wheelyard("check", wheel, code=1).stdout
