"""What check and repair keep by content: it spares the reading, and whatever happens to it, the result is the same."""

import os
import random
import re
import shutil
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.native import binary_wheel, library, uses_a
from support.programs import PROGRAM, run, wheelyard
from support.stacks import Stack
from support.wheels import assert_record_is_right, members, only_wheel

SIZE = 5_000_000
NO_CACHE = {"WHEELYARD_CACHE_DIR": os.devnull}


def large_library(path, function="a"):
    """It has three pieces, which compress to about half."""
    path.parent.mkdir(parents=True, exist_ok=True)
    (path.parent / "data").write_text(random.Random(1).randbytes(SIZE // 2).hex())
    data = f'__asm__(".section .rodata\\n.incbin \\"{path.parent}/data\\"\\n.text");'
    return library(path, f'{data} void* dlopen(const char*, int); int {function}(void) {{ return !!dlopen("x", 1); }}')


@pytest.fixture(scope="module")
def liba(tmp_path_factory):
    return large_library(tmp_path_factory.mktemp("lib") / "liba.so")


def entries(part):
    return sorted(Path(os.environ["WHEELYARD_CACHE_DIR"], part).glob("*"))


def settle():
    """The stamp of a file that has only just been written is not trusted."""
    time.sleep(0.1)


def bytes_read(*arguments, **options):
    result = run("sh", "-c", '"$@" >/dev/null && cat /proc/$$/io', "sh", PROGRAM, *arguments, **options)
    return int(re.search(r"rchar: (\d+)", result.stdout)[1])


def damage(paths):
    """Each in one of five ways."""
    contents = [path.read_bytes() for path in paths]
    for number, (path, content) in enumerate(zip(paths, contents, strict=True)):
        middle = len(content) // 2
        flipped = content[:middle] + bytes(byte ^ 1 for byte in content[middle : middle + 1]) + content[middle + 1 :]
        path.write_bytes([flipped, content[:middle], b"", content + b"x", contents[number - 1]][number % 5])


def demo_and_core(folder, liba, **options):
    core = binary_wheel(folder, {"core/liba.so": liba}, name="core", **options)
    demo = binary_wheel(folder, {"demo/e.so": uses_a(folder, liba)}, requires=["core==1.0"])
    settle()
    return demo, core


def test_a_provider_is_read_once(tmp_path, liba):
    demo, core = demo_and_core(tmp_path, liba)
    uncached = bytes_read("check", demo, "--against", core, env=NO_CACHE)
    expected = wheelyard("check", "--json", demo, "--against", core, env=NO_CACHE).stdout
    for _ in range(2):
        assert wheelyard("check", "--json", demo, "--against", core).stdout == expected
    assert bytes_read("check", demo, "--against", core) < uncached - SIZE * 0.4

    # A copy has the same content, so only a note of its stamp is added.
    known = len(entries("binaries"))
    (tmp_path / "copy").mkdir()
    shutil.copy(core, tmp_path / "copy")
    settle()
    wheelyard("check", demo, "--against", tmp_path / "copy")
    assert len(entries("binaries")) == known + 1
    for _ in range(5):
        paths = entries("binaries")
        damage(random.Random(_).sample(paths, len(paths)))
        assert wheelyard("check", "--json", demo, "--against", core).stdout == expected


def test_a_rewrite_with_the_same_size_and_time_is_seen(tmp_path, liba):
    demo, core = demo_and_core(tmp_path, liba, compression=zipfile.ZIP_STORED)
    wheelyard("check", demo, "--against", core)
    good, before = core.read_bytes(), core.stat()

    def rewrite(content):
        core.write_bytes(content)
        os.utime(core, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert (core.stat().st_size, core.stat().st_ino) == (before.st_size, before.st_ino)
        settle()

    other = {"core/liba.so": liba.read_bytes().replace(b"\0a\0", b"\0b\0")}
    rewrite(binary_wheel(tmp_path / "other", other, name="core", compression=zipfile.ZIP_STORED).read_bytes())
    assert "needs a" in wheelyard("check", demo, "--against", core, code=1).stdout
    # The directory of the archive stays as it was.
    rewrite(good[: SIZE // 2] + b"x" + good[SIZE // 2 + 1 :])
    assert "its CRC is" in wheelyard("check", demo, "--against", core, code=1).stderr
    assert "its CRC is" in wheelyard("check", core, code=1).stdout


def test_another_program_reads_no_entry(tmp_path, liba):
    demo, core = demo_and_core(tmp_path, liba)
    other = tmp_path / "wheelyard"
    other.write_bytes(PROGRAM.read_bytes() + b"another build")
    other.chmod(0o755)
    wheelyard("check", demo, "--against", core)
    largest = max(entries("binaries"), key=lambda path: path.stat().st_size)
    os.utime(largest, (1, 1))
    run(other, "check", demo, "--against", core)
    assert largest.stat().st_mtime == 1
    wheelyard("check", demo, "--against", core)
    assert largest.stat().st_mtime > 1


def repaired(wheel, libraries, *flags, out="out", **variables):
    wheelyard("repair", wheel, "-w", wheel.parent / out, *flags, env={"LD_LIBRARY_PATH": libraries, **variables})
    return only_wheel(wheel.parent / out).read_bytes()


@pytest.mark.parametrize("flags", [[], ["--strip"], ["-z", "1"]])
def test_a_library_is_compressed_once(tmp_path, liba, flags):
    wheel = binary_wheel(tmp_path, {"demo/e.so": uses_a(tmp_path, liba), "demo/data": liba.with_name("data")})
    expected = repaired(wheel, liba.parent, *flags, **NO_CACHE)
    assert repaired(wheel, liba.parent, *flags) == expected
    kept = {path: path.stat().st_ino for path in entries("compressed")}
    assert len(kept) == (8 if "-z" in flags else 4)
    for path in kept:
        os.utime(path, (1, 1))

    shutil.copytree(liba.parent, tmp_path / "other-cell")
    assert repaired(wheel, tmp_path / "other-cell", *flags) == expected
    assert {path: path.stat().st_ino for path in entries("compressed") if path.stat().st_mtime > 1} == kept
    assert_record_is_right(only_wheel(tmp_path / "out"))


def test_no_state_of_the_cache_changes_a_repair(tmp_path, liba):
    wheel = binary_wheel(tmp_path, {"demo/e.so": uses_a(tmp_path, liba)})
    expected = repaired(wheel, liba.parent, **NO_CACHE)
    with ThreadPoolExecutor() as pool:
        assert set(pool.map(lambda number: repaired(wheel, liba.parent, out=f"out{number}"), range(3))) == {expected}
    damage(sorted(entries("compressed"), key=lambda path: path.stat().st_size)[1:])
    assert repaired(wheel, liba.parent) == expected
    damage(entries("compressed") + entries("binaries"))
    assert repaired(wheel, liba.parent) == expected
    # A folder in its place can be neither read nor replaced, even by root.
    for path in entries("compressed") + entries("binaries"):
        path.unlink()
        (path / "folder").mkdir(parents=True)
    assert repaired(wheel, liba.parent) == expected
    assert repaired(wheel, liba.parent, WHEELYARD_CACHE_DIR=None, XDG_CACHE_HOME=None, HOME=None) == expected


def test_another_library_patch_or_level_is_compressed_anew(tmp_path, liba):
    shutil.copytree(liba.parent, tmp_path / "lib")
    own = tmp_path / "lib/liba.so"
    wheel = binary_wheel(tmp_path, {"demo/e.so": uses_a(tmp_path, own)})
    settle()
    first = repaired(wheel, own.parent)
    assert repaired(wheel, own.parent, "-z", "1") == repaired(wheel, own.parent, "-z", "1", **NO_CACHE) != first

    before, content = own.stat(), own.read_bytes()
    own.write_bytes(content[: SIZE // 2] + b"changed" + content[SIZE // 2 + 7 :])
    os.utime(own, ns=(before.st_atime_ns, before.st_mtime_ns))
    settle()
    assert repaired(wheel, own.parent) == repaired(wheel, own.parent, **NO_CACHE) != first

    # The same bytes under another name get another soname.
    renamed = library(tmp_path / "stub/libother.so", "int a(void) { return 1; }")
    shutil.copy(own, own.with_name("libother.so"))
    wheel = binary_wheel(tmp_path, {"demo/e.so": uses_a(tmp_path, renamed)})
    assert repaired(wheel, own.parent) == repaired(wheel, own.parent, **NO_CACHE)


def test_a_fresh_run_takes_nothing_and_cleaning_covers_it(tmp_path, liba):
    stack = Stack(tmp_path)
    stack.native_package("demo", "int a(void); int f(void) { return a(); }", f"{liba} -Wl,-rpath,{liba.parent}")
    stack.file('[package.demo]\npath = "demo"').run()
    first = members(stack.wheel("demo"))
    # A hard link keeps the number of a replaced file from being used again.
    for path in entries("compressed") + entries("binaries"):
        os.link(path, tmp_path / path.name)
        os.utime(path, (1, 1))
    stack.run("--fresh")
    assert members(stack.wheel("demo")) == first
    assert [path for path in entries("compressed") + entries("binaries") if (tmp_path / path.name).exists()]
    assert all(path.stat().st_mtime == 1 for path in tmp_path.glob("[0-9a-f]" * 40))

    assert "compressed" in wheelyard("cache", "list").stdout
    wheelyard("cache", "clean", "--max-size", "1MB")
    assert sum(path.stat().st_size for path in entries("compressed")) <= 1e6
    wheelyard("cache", "clean")
    assert entries("compressed") + entries("binaries") == []
