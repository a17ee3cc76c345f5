"""Members and offsets past 4 GiB, and a real full disk."""

import random
import sys
import zipfile

from support.native import binary_wheel, extension, repair, value_of
from support.programs import PROGRAM, run


def test_a_member_and_offsets_past_4_gib(tmp_path):
    """The member is noise, so it stays as large when compressed, and pushes the module's offset out too."""
    wheel = binary_wheel(tmp_path, {"demo/e.so": extension(tmp_path / "e.so", "", "42", "-lffi")})
    noise = random.Random(1).randbytes(1 << 20)
    with zipfile.ZipFile(wheel, "a") as archive, archive.open("a/weights", "w", force_zip64=True) as member:
        for _ in range(4200):
            member.write(noise)
    repaired, _ = repair(wheel)
    wheel.unlink()
    again, _ = repair(repaired)
    run("cmp", repaired, again)
    again.unlink()

    with zipfile.ZipFile(repaired) as archive:
        assert archive.getinfo("demo/e.so").header_offset > 1 << 32
        assert archive.getinfo("demo/e.so").external_attr >> 16 == 0o100755
    run("unzip", "-tq", repaired)
    for installer in ([sys.executable, "-m", "pip", "install"], ["uv", "pip", "install", "--python", sys.executable]):
        run(*installer, "-q", "--no-cache-dir", "--no-index", "--target", tmp_path / "site", repaired)
        assert (tmp_path / "site/a/weights").stat().st_size == 4200 << 20
        assert value_of(tmp_path / "site") == 42
        run("rm", "-r", tmp_path / "site")


def test_a_full_disk(tmp_path):
    wheel = binary_wheel(tmp_path, {"demo/e.so": extension(tmp_path / "e.so", "", "42", "-lffi")})
    (tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=8k none disk && { "$0" repair "$1" -w disk/out; echo $?; ls -A disk; }'
    result = run("unshare", "--mount", "--map-root-user", "sh", "-c", script, PROGRAM, wheel, cwd=tmp_path)
    assert result.stdout == "1\n"
    assert "No space left on device\nhint: free some disk space" in result.stderr
