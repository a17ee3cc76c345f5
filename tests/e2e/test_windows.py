"""Windows wheels, confirmed with LLVM, pefile and delvewheel. tests/services/test_wine.py loads them."""

import ast
import json
import re
import shutil
import struct
import sys
from types import SimpleNamespace

import pytest
from delvewheel import _dll_list as lists
from support import pe
from support.programs import ROOT, run, wheelyard
from support.repairs import checked_repair
from support.wheels import dist_info, make_wheel, members, only_wheel, unpack


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """e -> A -> b"""
    folder = tmp_path_factory.mktemp("built")
    b = pe.library(folder / "bin/b.dll", "40")
    a = pe.library(folder / "bin/A.dll", "b() + 2", b)
    return SimpleNamespace(bin=folder / "bin", a=a, b=b, e=pe.module(folder / "e.pyd", "a()", a))


def wheel_of(folder, files, **options):
    return make_wheel(folder / "dist", files, **{"tag": pe.TAG, **options})


def package(folder, module, **options):
    return wheel_of(folder, {"demo/__init__.py": "", f"demo/{module.name}": module}, **options)


def repair(wheel, *flags, **options):
    result = checked_repair(wheel, *flags, **options)
    if result.returncode == 0:
        result.files = members(result.wheel)
        result.site = unpack(result.wheel, result.wheel.parent / "site")
        result.dlls = sorted(re.sub(r"-[0-9a-f]{32}\.", "-#.", name) for name in result.files if name.endswith(".dll"))
    return result


@pytest.mark.parametrize(("arch", "tag"), [("amd64", "win_amd64"), ("x86", "win32"), ("arm64", "win_arm64")])
def test_bundles_under_the_names_that_delvewheel_gives(tmp_path, arch, tag):
    b = pe.library(tmp_path / "bin/b.dll", "40", arch=arch)
    a = pe.library(tmp_path / "bin/a.dll", "b()", b, arch=arch)
    e = pe.module(tmp_path / "e.pyd", "a()", a, arch=arch)
    a = a.rename(a.with_name("A.DLL"))
    pe.library(tmp_path / "other/b.dll", "0", arch="x86" if arch == "amd64" else "amd64")
    wheel = package(tmp_path, e, tag=f"cp312-cp312-{tag}")
    folders = f"{tmp_path / 'other'}:{tmp_path / 'bin'}"
    ours = repair(wheel, "--add-path", folders)
    run("delvewheel", "repair", wheel, "-w", tmp_path / "peer", "--add-path", folders)
    theirs = unpack(only_wheel(tmp_path / "peer"), tmp_path / "peer/site")

    def binaries(site):
        paths = [path for path in site.rglob("*") if path.suffix.lower() in (".dll", ".pyd")]
        return {str(path.relative_to(site)): pe.imported_dlls(path) for path in paths}

    assert ours.wheel.name == wheel.name
    assert len(binaries(theirs)) == 3 and binaries(ours.site) == binaries(theirs)
    pe.assert_only_names_changed(e.read_bytes(), ours.files["demo/e.pyd"])
    wheelyard("check", ours.wheel)
    assert members(repair(ours.wheel, "--add-path", folders).wheel) == ours.files


def test_the_system_lists_agree_with_delvewheel():

    rows = [line.split() for line in (ROOT / "src/audit/data/windows-dlls.txt").read_text().splitlines()]
    for arch, theirs in (
        ("x86", lists.ignore_names_x86),
        ("amd64", lists.ignore_names_x64),
        ("arm64", lists.ignore_names_arm64),
    ):
        ours = {name for row in rows if row[:1] == ["system"] and arch in row[1].split(",") for name in row[2:]}
        assert {name if "." in name else f"{name}.dll" for name in ours} == {n for n in theirs if n[:4] != "api-"}


@pytest.mark.parametrize(
    ("abi", "missing"),
    [("cp312-cp312", []), ("cp313-cp313t", []), ("cp39-abi3", []), ("cp38-abi3", ["vcruntime140_1.dll"])],
)
def test_what_windows_and_python_supply_is_left_to_them(tmp_path, abi, missing):
    names = ["KERNEL32.dll", "api-ms-win-crt-heap-l1-1-0.dll", "VCRUNTIME140.dll", "vcruntime140_1.dll"]
    names += ["msvcp140.dll", "nvcuda.dll"]
    inputs = [pe.import_library(tmp_path, name, [f"f{i}"]) for i, name in enumerate(names)]
    e = pe.module(tmp_path / "e.pyd", "+".join(f"f{i}()" for i in range(len(names))), *inputs)
    shown = json.loads(wheelyard("show", "--json", package(tmp_path, e, tag=f"{abi}-win_amd64")).stdout)
    assert shown["external_libs"] == dict.fromkeys(["msvcp140.dll", *missing])
    assert [row["library"] for row in shown["repair"] if row["action"] == "leave"] == ["nvcuda.dll"]


@pytest.mark.parametrize("full_headers", [False, True])
@pytest.mark.parametrize("arch", ["amd64", "x86"])
def test_a_new_section_keeps_trailing_bytes_and_debug_data(tmp_path, arch, full_headers):
    a = pe.library(tmp_path / "bin/a.dll", "1", arch=arch)

    def make(extra):
        return pe.module(tmp_path / "e.pyd", "a()", a, "/debug", extra=extra, arch=arch)

    e = pe.with_full_headers(make) if full_headers else pe.use_up_padding(make(pe.filler_sections(2)))
    trailer = bytes(range(256)) * 4
    e.write_bytes(e.read_bytes() + trailer)
    before = pe.sign(e).read_bytes()
    result = repair(
        package(tmp_path, e, tag=pe.TAG if arch == "amd64" else "cp312-cp312-win32"), "--add-path", a.parent
    )
    after = result.files["demo/e.pyd"]
    old, new = pe.parse(before), pe.parse(after)
    assert len(new.sections) == len(old.sections) + 1
    assert (new.OPTIONAL_HEADER.SizeOfHeaders > old.OPTIONAL_HEADER.SizeOfHeaders) == full_headers
    assert new.get_overlay() == trailer and new.OPTIONAL_HEADER.DATA_DIRECTORY[4].Size == 0
    pe.assert_only_names_changed(before, after)
    assert "signature is removed" in result.stderr
    assert (result.site / "demo.libs" / pe.imported_dlls(result.site / "demo/e.pyd")[1]).exists()


def test_a_dll_that_needs_no_edit_keeps_its_signature(tmp_path):
    a = pe.sign(pe.library(tmp_path / "bin/a.dll", "1"))
    result = repair(package(tmp_path, pe.module(tmp_path / "e.pyd", "a()", a)), "--add-path", a.parent)
    assert [path.read_bytes() for path in (result.site / "demo.libs").iterdir()] == [a.read_bytes()]


def test_a_layout_that_cannot_grow_is_refused(tmp_path, built):
    e = pe.use_up_padding(pe.module(tmp_path / "e.pyd", "a()", built.a, "/align:512", "/driver"))
    wheel = package(tmp_path, e)
    error = repair(wheel, "--add-path", built.bin, code=1).stderr
    assert "demo/e.pyd" in error and "allows no section" in error and "--no-mangle" in error
    assert repair(wheel, "--add-path", built.bin, "--no-mangle", "a.dll").files["demo/e.pyd"] == e.read_bytes()


def test_dependent_load_flags_are_cleared(tmp_path, built):
    e = pe.module(tmp_path / "e.pyd", "a()", built.a, extra=pe.CONFINED)
    after = repair(package(tmp_path, e), "--add-path", built.bin, "--no-mangle-all").files["demo/e.pyd"]
    configs = [pe.parse(content).DIRECTORY_ENTRY_LOAD_CONFIG.struct for content in (e.read_bytes(), after)]
    assert [config.DependentLoadFlags for config in configs] == [0x800, 0]


@pytest.mark.parametrize(
    ("flags", "dlls"),
    [
        ([], ["A-#", "b-#"]),
        (["--no-mangle", "x.dll;a.*"], ["A", "b-#"]),
        (["--no-mangle-all"], ["A", "b"]),
        (["--exclude", "x.dll:B.dll"], ["A-#"]),
        (["--no-dll", "a.dll", "--add-dll", "b.dll"], ["b"]),
        (["--include", "b.dll"], ["A-#", "b"]),
    ],
)
def test_flags_choose_and_name_the_dlls(tmp_path, built, flags, dlls):
    result = repair(package(tmp_path, built.e), "--ldpaths", built.bin, "-L", "_dlls", *flags)
    assert result.dlls == [f"demo_dlls/{name}.dll" for name in dlls]
    assert b'["../demo_dlls"]' in result.files["demo/__init__.py"]


def test_symbols_and_import_libraries_come_along(tmp_path):
    a = pe.library(tmp_path / "bin/a.dll", "1", "/debug")
    wheel = package(tmp_path, pe.module(tmp_path / "e.pyd", "a()", a))
    files = repair(wheel, "--include-symbols", "--include-imports", env={"PATH": a.parent}).files
    for name in ("a.pdb", "a.lib"):
        assert files[f"demo.libs/{name}"] == (a.parent / name).read_bytes()


def test_the_wheels_own_dlls_are_used_and_followed(tmp_path, built):
    wheel = wheel_of(tmp_path, {"demo/__init__.py": "", "demo/e.pyd": built.e, "demo/lib/a.dll": built.a})
    for flags, name in (([], "b-#"), (["--ignore-existing"], "b"), (["--ignore-existing", "--with-mangle"], "b-#")):
        result = repair(wheel, "--add-path", built.bin, *flags)
        assert result.dlls == [f"demo.libs/{name}.dll", "demo/lib/a.dll"]
        assert b'["lib","../demo.libs"]' in result.files["demo/__init__.py"]


def test_dlls_and_programs_that_no_module_loads_are_followed_on_request(tmp_path, built):
    tool = pe.link(tmp_path / "tool.exe", "int b(void); int main(void) { return b(); }", built.b)
    wheel = wheel_of(tmp_path, {"demo/__init__.py": "", "demo/a.dll": built.a, "demo/bin/tool.exe": tool})
    assert repair(wheel, "--add-path", built.bin).dlls == ["demo/a.dll"]
    assert repair(wheel, "--add-path", built.bin, "--analyze-existing").dlls == ["demo.libs/b-#.dll", "demo/a.dll"]
    assert repair(wheel, "--add-path", built.bin, "--analyze-existing-exes").dlls == ["demo/a.dll", "demo/bin/b-#.dll"]


@pytest.mark.parametrize(
    "source",
    [
        b"",
        b"# only a comment",
        b'"""Doc."""',
        b'#!/usr/bin/python\n# coding: latin-1\nr"""Doc \xe9 ; \\""" """  # why\nx = "\xe9"\n',
        b"\xef\xbb\xbf'Doc'\r\nfrom __future__ import (\r\n  annotations,  # (\r\n)\r\nx = 1\r\n",
        b"\xef\xbb\xbfx = 1",
        b'("Doc" "more"); from __future__ \\\n import annotations; x = 1\n',
        b'"Doc";  # why\n\n@staticmethod\ndef x(): "not the docstring"\n',
        b'"".join([])\nx = 1\n',
    ],
)
def test_the_loader_goes_after_the_docstring_and_future_imports(tmp_path, built, source):
    wheel = wheel_of(tmp_path, {"demo/__init__.py": source, "demo/e.pyd": built.e})
    patched = repair(wheel, "--add-path", built.bin).files["demo/__init__.py"]
    compile(patched, "__init__.py", "exec")
    old, new = ([ast.unparse(node) for node in ast.parse(text).body] for text in (source, patched))
    at = sum(line.startswith(("'Doc", "from __future__")) for line in old)
    assert new[:at] + new[at + 3 :] == old and new[at].startswith("def _wheelyard_find_dlls")


def test_a_custom_patch_goes_at_its_mark(tmp_path, built):
    files = {"demo/__init__.py": "", "demo/deep/load.py": "x = 1\n# delvewheel: patch\ny = 2\n", "demo/e.pyd": built.e}
    result = repair(wheel_of(tmp_path, files), "--add-path", built.bin, "--custom-patch")
    body = [ast.unparse(node) for node in ast.parse(result.files["demo/deep/load.py"]).body]
    assert (body[0], body[2], body[4]) == ("x = 1", "_wheelyard_find_dlls(['../../demo.libs'], [])", "y = 2")
    assert result.files["demo/__init__.py"] == b""
    error = repair(package(tmp_path, built.e), "--add-path", built.bin, "--custom-patch", code=1).stderr
    assert "found no line" in error


def test_a_missing_dll_names_the_chain_and_the_folders(tmp_path, built):
    shutil.copy(built.a, tmp_path)
    wheel = package(tmp_path, built.e)
    error = repair(wheel, "--ldpaths", tmp_path, code=1).stderr
    assert "demo/e.pyd -> A.dll -> b.dll" in error and f"searched: {tmp_path}" in error and "--add-path" in error
    assert "missing b.dll" in wheelyard("show", wheel, "--ldpaths", tmp_path).stdout
    assert "needs A.dll, which nothing provides" in wheelyard("check", wheel, code=1).stdout
    assert "1 unverified" in wheelyard("check", wheel, "--provided", "a.*").stdout


def test_bad_input_is_refused(tmp_path, built):
    assert "has no code for arm64" in repair(package(tmp_path, built.e, tag="cp312-cp312-win_arm64"), code=1).stderr
    cut = wheel_of(tmp_path, {"demo/e.pyd": built.e.read_bytes()[:1100]})
    assert "demo/e.pyd is malformed" in repair(cut, code=1).stderr
    linux = package(tmp_path, built.e, tag="cp312-cp312-linux_x86_64")
    assert "--add-path is for Windows wheels" in repair(linux, "--add-path", built.bin, code=2).stderr
    assert "no ELF executable" in repair(linux, code=1).stderr
    misnamed = wheel_of(tmp_path, {"demo/e.cp311-win_amd64.pyd": built.e})
    assert "is only for cp311" in wheelyard("check", misnamed, code=1).stdout


def test_a_needed_wheels_dlls_are_used_from_there(tmp_path, built):
    files = {"core/lib/a.dll": built.a, "core-2.0.data/data/Library/bin/b.dll": built.b}
    core = make_wheel(tmp_path, files, "core", "2.0", pe.TAG)
    result = repair(package(tmp_path, built.e), "--add-path", built.bin, "--against", core)
    assert result.dlls == [] and "Requires-Dist: core==2.0" in dist_info(result.wheel, "METADATA")
    assert b'["../core/lib","../../../Library/bin"]' in result.files["demo/__init__.py"]
    assert "0 errors, 0 warnings" in wheelyard("check", result.wheel, "--against", core).stdout


def test_check_and_diff_prove_imports_by_name_and_by_ordinal(tmp_path):
    def core(version, signature, *exports):
        source = (
            f'extern "C" int hidden() {{ return 1; }} namespace n {{ __declspec(dllexport) void f({signature}) {{}} }}'
        )
        dll = pe.link(tmp_path / version / "core.dll", source, *exports, language="c++")
        return dll, make_wheel(tmp_path, {"core/core.dll": dll}, "core", version, pe.TAG)

    dll, old = core("1", "int", "/export:hidden,@7,NONAME", "/export:gone=hidden,@9")
    _, new = core("2", "long", "/export:hidden,@3,NONAME")
    source = (
        'extern "C" int hidden(), gone(); namespace n { void f(int); } int g() { n::f(1); return hidden() + gone(); }'
    )
    wheel = package(tmp_path, pe.link(tmp_path / "e.pyd", source, dll, language="c++"), requires=["core"])
    assert "3 symbols checked: 0 errors" in wheelyard("check", wheel, "--against", old).stdout
    report = wheelyard("check", wheel, "--against", new, code=1).stdout
    assert "needs ordinal 7 from core.dll" in report and "3 errors" in report
    assert "needs: ?f@n@@YAXH@Z" in report and "has:   ?f@n@@YAXJ@Z" in report
    assert "?f@n@@YAXH@Z" in wheelyard("diff", old, new, "--used-by", wheel).stdout


def test_check_wants_a_way_to_the_wheels_own_dlls(tmp_path, built):
    files = {"demo/__init__.py": "", "demo/e.pyd": built.e, "demo/lib/a.dll": built.a, "demo/lib/b.dll": built.b}
    wheel = wheel_of(tmp_path, files)
    assert "nothing makes Windows look for it" in wheelyard("check", wheel, code=1).stdout
    wheelyard("check", repair(wheel).wheel)


def test_new_names_stay_out_of_the_unwinding_table(tmp_path, built):
    """GNU strip takes the whole of .pdata for that table."""

    def leave_room_in_pdata(image):
        for section in image.sections:
            if not section.Name.startswith(b".pdata"):
                section.Misc_VirtualSize = section.SizeOfRawData

    e = pe.edit(pe.module(tmp_path / "e.pyd", "a()", built.a), leave_room_in_pdata)
    after = repair(package(tmp_path, e), "--add-path", built.bin).files["demo/e.pyd"]
    sizes = [
        [section.Misc_VirtualSize for section in pe.parse(content).sections if section.Name.startswith(b".pdata")]
        for content in (e.read_bytes(), after)
    ]
    assert sizes[0] == sizes[1] != []
    pe.assert_only_names_changed(e.read_bytes(), after)


def test_bound_imports_are_unbound_and_their_table_gives_way(tmp_path, built):
    def bind(image):
        image.DIRECTORY_ENTRY_IMPORT[1].struct.TimeDateStamp = 0xFFFFFFFF
        table = image.OPTIONAL_HEADER.DATA_DIRECTORY[11]
        table.VirtualAddress, table.Size = image.sections[-1].get_file_offset() + 40, 24
        image.set_bytes_at_offset(table.VirtualAddress, struct.pack("<IHH8x8s", 1, 16, 0, b"A.dll"))

    e = pe.edit(pe.use_up_padding(pe.module(tmp_path / "e.pyd", "a()", built.a)), bind)
    assert pe.parse(e.read_bytes()).DIRECTORY_ENTRY_BOUND_IMPORT[0].name == b"A.dll"
    after = pe.parse(repair(package(tmp_path, e), "--add-path", built.bin).files["demo/e.pyd"])
    assert after.OPTIONAL_HEADER.DATA_DIRECTORY[11].Size == 0 and after.sections[-1].Name.startswith(b".wyard")
    assert [entry.struct.TimeDateStamp for entry in after.DIRECTORY_ENTRY_IMPORT] == [0, 0]


@pytest.mark.parametrize(("directory", "at", "kind"), [(14, 16, "strong name"), (10, 200, "ARM64X")])
def test_files_that_an_edit_would_break_are_refused(tmp_path, directory, at, kind):
    a = pe.library(tmp_path / "bin/a.dll", "1", arch="arm64")
    table = f"__declspec(dllexport) const unsigned table[64] = {{256, [{at // 4}] = 8}};"

    def point(image):
        (symbol,) = (symbol for symbol in image.DIRECTORY_ENTRY_EXPORT.symbols if symbol.name == b"table")
        entry = image.OPTIONAL_HEADER.DATA_DIRECTORY[directory]
        entry.VirtualAddress, entry.Size = symbol.address, 256

    e = pe.edit(pe.module(tmp_path / "e.pyd", "a()", a, extra=table, arch="arm64"), point)
    wheel = package(tmp_path, e, tag="cp312-cp312-win_arm64")
    assert kind in repair(wheel, "--add-path", a.parent, code=1).stderr
    assert repair(wheel, "--add-path", a.parent, "--no-mangle-all").files["demo/e.pyd"] == e.read_bytes()


def test_a_name_without_an_extension_is_a_dll(tmp_path, built):
    e = pe.module(tmp_path / "e.pyd", "a() + f()", built.a, pe.import_library(tmp_path, "kernel32.dll", ["f"]))
    e.write_bytes(e.read_bytes().replace(b"A.dll\0", b"A\0dll\0").replace(b"kernel32.dll", b"kernel32\0dll"))
    result = repair(package(tmp_path, e), "--add-path", built.bin)
    assert result.dlls == ["demo.libs/A-#.dll", "demo.libs/b-#.dll"]
    assert "kernel32" in pe.imported_dlls(result.site / "demo/e.pyd")
    wheelyard("check", result.wheel)


def test_a_wheel_for_two_machines_gets_the_dlls_of_each(tmp_path):
    files = {"demo/__init__.py": ""}
    for arch in ("x86", "amd64"):
        a = pe.library(tmp_path / arch / "a.dll", "1", arch=arch)
        files[f"demo/{arch}/e.pyd"] = pe.module(tmp_path / arch / "e.pyd", "a()", a, arch=arch)
    wheel = wheel_of(tmp_path, files, tag="cp312-cp312-win32.win_amd64")
    result = repair(wheel, "--add-path", f"{tmp_path / 'x86'};{tmp_path / 'amd64'}")
    for arch in ("x86", "amd64"):
        name = pe.imported_dlls(result.site / f"demo/{arch}/e.pyd")[1]
        assert result.files[f"demo.libs/{name}"] == (tmp_path / arch / "a.dll").read_bytes()
    wheelyard("check", result.wheel)


@pytest.mark.parametrize("abi", ["cp313-cp313", "cp312-abi3", "cp313-cp313t"])
def test_a_module_that_links_to_another_python_makes_the_tag_false(tmp_path, abi):
    e = pe.module(tmp_path / "e.pyd", "1")
    wheel = package(tmp_path, e, tag=f"{abi}-win_amd64")
    assert "is false: demo/e.pyd needs python312.dll" in wheelyard("check", wheel, code=1).stdout
    wheelyard("publish", wheel, "--to", tmp_path / "index", code=1)
    fitting = b"python3t.dll\0" if abi.endswith("t") else b"python3.dll\0\0"
    e.write_bytes(e.read_bytes().replace(b"python312.dll", fitting))
    wheelyard("check", package(tmp_path, e, tag=f"{abi}-win_amd64"))


def test_a_module_that_confines_its_search_can_reach_the_wheels_own_dlls(tmp_path, built):
    e = pe.module(tmp_path / "e.pyd", "b()", built.b, extra=pe.CONFINED)
    after = repair(wheel_of(tmp_path, {"demo/__init__.py": "", "demo/e.pyd": e, "demo/lib/b.dll": built.b}))
    assert pe.parse(after.files["demo/e.pyd"]).DIRECTORY_ENTRY_LOAD_CONFIG.struct.DependentLoadFlags == 0
    assert members(repair(after.wheel).wheel) == after.files


@pytest.mark.parametrize(("version", "on_path"), [(0x030900F0, True), (0x030A00F0, False)])
def test_an_old_python_also_gets_the_folder_on_path(tmp_path, built, version, on_path):
    site = repair(package(tmp_path, built.e), "--add-path", built.bin).site
    script = f"import os, sys; sys.platform, sys.hexversion = 'win32', {version}; import demo; print(os.getenv('PATH'))"
    assert run(sys.executable, "-c", script, cwd=site).stdout.startswith(f"{site / 'demo.libs'}:") == on_path


def test_flags_that_change_nothing_are_named(tmp_path, built):
    wheel = package(tmp_path, built.e)
    flags = ["--add-path", built.bin, "--disable-isa-ext-check", "--bundle", "nvcuda.dll"]
    for result in (repair(wheel, *flags), wheelyard("show", wheel, *flags)):
        assert "--disable-isa-ext-check is for Linux" in result.stderr and "nvcuda.dll matched nothing" in result.stderr


def test_a_bundled_dll_loses_its_load_flags_as_with_delvewheel(tmp_path):
    a = pe.library(tmp_path / "bin/a.dll", "1", extra=pe.CONFINED)
    wheel = package(tmp_path, pe.module(tmp_path / "e.pyd", "a()", a))
    run("delvewheel", "repair", wheel, "-w", tmp_path / "peer", "--add-path", a.parent)
    for files in (repair(wheel, "--add-path", a.parent).files, members(only_wheel(tmp_path / "peer"))):
        (dll,) = (content for name, content in files.items() if name.endswith(".dll"))
        assert pe.parse(dll).DIRECTORY_ENTRY_LOAD_CONFIG.struct.DependentLoadFlags == 0


@pytest.mark.parametrize("pattern", ["B.dll", "b*"])
def test_a_dll_cannot_be_both_included_and_excluded(tmp_path, built, pattern):
    flags = [package(tmp_path, built.e), "--add-path", built.bin, "--include", "b.dll", "--exclude", pattern]
    assert "Cannot force" in run("delvewheel", "repair", *flags, "-w", tmp_path / "peer", code=1).stderr
    assert "contradicts" in repair(*flags, code=2).stderr


def test_a_pure_wheel_passes_through(tmp_path, built):
    pure = make_wheel(tmp_path / "dist", {"demo.py": ""}, "pure", tag="py3-none-any")
    tagged = make_wheel(tmp_path / "dist", {"demo.py": ""}, "tagged", tag=pe.TAG)
    for wheel, flags in ((tagged, []), (pure, ["--add-path", built.bin])):
        assert repair(wheel, *flags).wheel.read_bytes() == wheel.read_bytes()
        assert json.loads(wheelyard("show", "--json", wheel, *flags).stdout)["pure"]
    wheelyard("repair", pure, tagged, "-w", tmp_path / "both")
    # With no sign of Windows, this stands in for auditwheel.
    repair(pure, code=1)
    assert repair(tagged, "--add-path", built.bin, "--include", "b.dll").dlls == ["tagged.libs/b.dll"]
    repair(pure, "--add-path", built.bin, "--include", "b.dll", code=2)
    repair(package(tmp_path, built.e, tag="py3-none-any"), "--add-path", built.bin, code=2)
    repair(wheel_of(tmp_path, {"demo/e.so": b"\x7fELF"}), code=1)


def test_wheel_patterns_are_expanded_without_a_shell(tmp_path, built):
    names = [make_wheel(tmp_path / "d*", {"demo/b.dll": built.b}, name, tag=pe.TAG).name for name in ("one", "two")]
    make_wheel(tmp_path / "dist", {"demo/a.dll": built.a}, "one", tag=pe.TAG)
    wheelyard("repair", "d?/*.whl", cwd=tmp_path)
    assert sorted(path.name for path in (tmp_path / "wheelhouse").iterdir()) == names
    assert "1 wheel," in wheelyard("check", f"d*/{names[0]}", cwd=tmp_path).stdout
    assert "none*.whl" in wheelyard("repair", "none*.whl", cwd=tmp_path, code=2).stderr


def test_a_module_among_the_data_files_gets_its_dlls_beside_it(tmp_path, built):
    folder = "demo-1.0.data/data/share"
    result = repair(wheel_of(tmp_path, {f"{folder}/e.pyd": built.e}), "--add-path", built.bin)
    assert result.dlls == [f"{folder}/A-#.dll", f"{folder}/b-#.dll"]
    wheelyard("check", result.wheel)
