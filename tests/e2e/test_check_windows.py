"""What `check` proves of Windows binaries. Each fault has a healthy twin. pefile makes or confirms the difference."""

import json

import pytest
from support import pe
from support.findings import findings, verdicts
from support.programs import run, wheelyard
from support.repairs import checked_repair
from support.wheels import make_wheel


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The bytes of e -> a.dll, of e -> msvcp140.dll, and of those DLLs."""
    folder = tmp_path_factory.mktemp("built")
    a = pe.library(folder / "a.dll", "1")
    files = {
        "a": a,
        "e": pe.module(folder / "e.pyd", "a()", a, extra=pe.CONFINED),
        "tool": pe.link(folder / "tool.exe", "int a(void); int main(void) { return a(); }", a),
        "b": pe.library(folder / "b.dll", "a()", a),
        "runtime": pe.library(folder / "msvcp140.dll", "1"),
        "runtime 14.40": pe.library(folder / "new/msvcp140.dll", "1", pe.version_resource(folder / "new", 14, 40)),
        "runtime 14.16": pe.library(folder / "old/msvcp140.dll", "1", pe.version_resource(folder / "old", 14, 16)),
        "c++": pe.module(folder / "c++/e.pyd", "msvcp140()", folder / "msvcp140.dll"),
    }
    return {name: path.read_bytes() for name, path in files.items()}


def changed(content, change):
    image = pe.parse(content)
    change(image)
    return bytes(image.write())


def linked_by(content, minor):
    return changed(content, lambda image: setattr(image.OPTIONAL_HEADER, "MinorLinkerVersion", minor))


def with_load_flags(content, flags):
    return changed(
        content, lambda image: setattr(image.DIRECTORY_ENTRY_LOAD_CONFIG.struct, "DependentLoadFlags", flags)
    )


def wheel_of(folder, files):
    members = {f"demo/{name}": content for name, content in {"__init__.py": "", **files}.items()}
    return make_wheel(folder / "dist", members, tag=pe.TAG)


@pytest.mark.parametrize(
    ("linker", "runtime", "runtime_linker", "too_old"),
    [(40, "runtime 14.16", 16, True), (40, "runtime", 39, True), (41, "runtime 14.40", 40, False)],
)
def test_an_old_runtime_is_named_where_delvewheel_names_it(tmp_path, built, linker, runtime, runtime_linker, too_old):
    (tmp_path / "msvcp140.dll").write_bytes(linked_by(built[runtime], runtime_linker))
    wheel = wheel_of(tmp_path, {"e.pyd": linked_by(built["c++"], linker)})
    peer = run("delvewheel", "repair", wheel, "-w", tmp_path / "peer", "--add-path", tmp_path)
    assert ("newer platform toolset" in peer.stderr) == too_old
    result = checked_repair(wheel, "--add-path", tmp_path)
    for output in (result.stderr, wheelyard("show", wheel, "--add-path", tmp_path).stderr):
        assert (f"msvcp140.dll is the older runtime 14.{runtime_linker}" in output) == too_old
    assert verdicts(result.wheel) == [("warning", "old-msvc-runtime", "demo/e.pyd")] * too_old


@pytest.mark.parametrize(("minor", "runtime_linker"), [(16, 40), (40, 16)])
def test_a_providers_runtime_is_judged_by_its_version_resource(tmp_path, built, minor, runtime_linker):
    runtime = linked_by(built[f"runtime 14.{minor}"], runtime_linker)
    assert pe.parse(runtime).VS_FIXEDFILEINFO[0].FileVersionMS == 14 << 16 | minor
    core = make_wheel(tmp_path, {"demo/msvcp140.dll": runtime}, "core", tag=pe.TAG)
    wheel = make_wheel(tmp_path, {"demo/e.pyd": linked_by(built["c++"], 40)}, tag=pe.TAG, requires=["core"])
    assert verdicts(wheel, "--against", core) == [("warning", "old-msvc-runtime", "demo/e.pyd")] * (minor == 16)


@pytest.mark.parametrize("name", ["msvcp140d.dll", "msvcp140.dll"])
def test_a_debug_runtime(tmp_path, name):
    runtime = pe.library(tmp_path / name, "1")
    result = checked_repair(
        wheel_of(tmp_path, {"e.pyd": pe.module(tmp_path / "e.pyd", f"{runtime.stem}()", runtime)}),
        "--add-path",
        tmp_path,
    )
    is_debug = name == "msvcp140d.dll"
    assert ("a debug runtime" in result.stderr) == is_debug
    assert verdicts(result.wheel) == [("warning", "debug-msvc-runtime", "demo/e.pyd")] * is_debug


@pytest.mark.parametrize(
    ("flags", "place", "code", "severity"),
    [
        (0x800, "a.dll", "", "error"),
        (0x800, "a.dll", "ctypes.WinDLL(here / 'a.dll')", "warning"),
        (0x900, "a.dll", "", None),
        (0x900, "lib/a.dll", "os.add_dll_directory(lib)", "error"),
        (0x1000, "lib/a.dll", "os.add_dll_directory(lib)", None),
        (0x2000, "a.dll", "", None),
    ],
)
def test_load_flags_that_hide_the_wheels_own_dll(tmp_path, built, flags, place, code, severity):
    wheel = wheel_of(tmp_path, {"__init__.py": code, "e.pyd": with_load_flags(built["e"], flags), place: built["a"]})
    assert verdicts(wheel) == ([(severity, "confined-dll-search", "demo/e.pyd")] if severity else [])
    assert verdicts(checked_repair(wheel).wheel) == []


def leave_a_gap(image):
    image.sections[0].VirtualAddress += 0x1000
    image.sections[0].Misc_VirtualSize = image.sections[0].SizeOfRawData = 0


def field(header, name, value):
    return lambda image: setattr(getattr(image, header), name, value)


@pytest.mark.parametrize(
    ("change", "severity", "words"),
    [
        (leave_a_gap, "error", "what is before it ends at 0x1000"),
        (field("OPTIONAL_HEADER", "SizeOfImage", 0x2000), "error", "a SizeOfImage of 0x2000"),
        (field("OPTIONAL_HEADER", "SizeOfImage", 0x80001000), "error", "below 2 GiB"),
        (field("OPTIONAL_HEADER", "DllCharacteristics", 0x1E0), "error", "/INTEGRITYCHECK"),
        (field("FILE_HEADER", "Characteristics", 0x2020), "error", "not marked as an executable image"),
        (field("FILE_HEADER", "Characteristics", 0x2023), "warning", "/FIXED"),
    ],
)
def test_headers_that_windows_refuses(tmp_path, built, change, severity, words):
    assert verdicts(wheel_of(tmp_path, {"a.dll": built["a"]})) == []
    (finding,) = findings(wheel_of(tmp_path, {"a.dll": changed(built["a"], change)}))
    assert (finding["severity"], finding["rule"], finding["file"]) == (severity, "refused-header", "demo/a.dll")
    assert words in finding["message"]


def test_a_file_that_must_stay_signed_is_not_edited(tmp_path, built):
    (tmp_path / "a.dll").write_bytes(built["a"])
    e = tmp_path / "e.pyd"
    e.write_bytes(changed(with_load_flags(built["e"], 0x1000), field("OPTIONAL_HEADER", "DllCharacteristics", 0x1E0)))
    wheel = wheel_of(tmp_path, {"e.pyd": pe.sign(e)})
    assert verdicts(wheel, "--provided", "a.dll") == []
    assert "/INTEGRITYCHECK" in checked_repair(wheel, "--add-path", tmp_path, code=1).stderr


def test_a_module_for_another_machine(tmp_path):
    e, f = pe.module(tmp_path / "e.pyd", "1"), pe.module(tmp_path / "x86/f.pyd", "1", arch="x86")
    files = {"e.pyd": e, "x86/f.pyd": f}
    assert verdicts(wheel_of(tmp_path, files)) == [("warning", "module-architecture", "demo/x86/f.pyd")]
    assert verdicts(wheel_of(tmp_path, {**files, "amd64/f.pyd": pe.module(tmp_path / "f.pyd", "1")})) == []


@pytest.mark.parametrize(
    ("names", "flags"),
    [
        (["e.pyd"], []),
        (["b.dll"], ["--analyze-existing"]),
        (["e.pyd", "b.dll"], ["--analyze-existing"]),
        (["tool.exe"], ["--analyze-existing-exes"]),
        (["b.dll", "tool.exe"], ["--analyze-existing", "--analyze-existing-exes"]),
    ],
)
def test_the_hint_for_a_missing_dll_names_the_repair_that_bundles_it(tmp_path, built, names, flags):
    wheel = wheel_of(tmp_path, {name: built[name.split(".")[0]] for name in names})
    (finding,) = findings(wheel)
    assert [word for word in finding["hint"].replace(",", "").split() if word.startswith("--analyze")] == flags
    (tmp_path / "a.dll").write_bytes(built["a"])
    assert verdicts(checked_repair(wheel, "--add-path", tmp_path, *flags).wheel) == []


def test_dlls_that_delvewheels_lists_lack_are_the_systems(tmp_path):
    names = ["gdiplus.dll", "d3d12.dll", "d3dcompiler_47.dll"]
    inputs = [pe.import_library(tmp_path, name, [f"f{i}"]) for i, name in enumerate(names)]
    wheel = wheel_of(tmp_path, {"e.pyd": pe.module(tmp_path / "e.pyd", "f0() + f1() + f2()", *inputs)})
    assert verdicts(wheel) == []
    own = {name: pe.library(tmp_path / "bin" / name, "1") for name in names}
    shown = json.loads(wheelyard("show", "--json", wheel, "--add-path", tmp_path / "bin").stdout)
    assert shown["external_libs"] == {"d3dcompiler_47.dll": str(own["d3dcompiler_47.dll"])}
