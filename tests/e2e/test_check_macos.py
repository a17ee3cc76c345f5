"""What `check` proves of macOS binaries. Each fault has a healthy twin. Nothing here can ask dyld itself."""

import struct

import pytest
from support import macho
from support.findings import findings, verdicts
from support.programs import run
from support.repairs import checked_repair
from support.wheels import make_wheel, members, unpack

BOTH = ("x86_64", "arm64")
UNIVERSAL = "cp312-cp312-macosx_11_0_universal2"
NAME = "@loader_path/liba.dylib"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The bytes of e -> liba.dylib, for both architectures and signed on both."""
    folder = tmp_path_factory.mktemp("built")
    source = macho.function("a", "1") + "const char table[20000] = {[10000] = 77, 65, 82, 75};"
    paths = ["-rpath", "/one", "-rpath", "/and", "-rpath", "/two"]
    a = macho.link(folder / "liba.dylib", source, "-install_name", NAME, "-adhoc_codesign", *paths, archs=BOTH)
    files = {
        "a": a,
        "e": macho.module(folder / "e.so", "a()", a, archs=BOTH),
        "tool": macho.link(folder / "tool", macho.function("main", "0"), kind="-execute"),
        **{arch: folder / f"liba.dylib.{arch}" for arch in BOTH},
    }
    return {name: path.read_bytes() for name, path in files.items()}


def wheel_of(folder, files, tag=macho.TAG):
    return make_wheel(folder / "dist", {f"demo/{name}": content for name, content in files.items()}, tag=tag)


def in_slice(content, arch, change):
    """The universal file, with one slice changed to bytes of the same length."""
    (image,) = (image for image in macho.slices(content) if (image[4] == 12) == (arch == "arm64"))
    return content.replace(image, change(image))


def with_field(image, kind, offset, value, nth=0):
    """Sets 32 bits of a load command."""
    body = [body for found, body in macho.load_commands(image) if found == kind][nth]
    return image.replace(body, body[:offset] + struct.pack("<I", value) + body[offset + 4 :], 1)


@pytest.mark.parametrize(("arch", "tag"), [("arm64", macho.TAG), ("x86_64", UNIVERSAL)])
def test_a_repeated_search_path(tmp_path, built, arch, tag):
    assert verdicts(wheel_of(tmp_path, {"e.so": built["e"], "liba.dylib": built["a"]}, tag)) == []
    a = tmp_path / "liba.dylib"
    a.write_bytes(in_slice(built["a"], arch, lambda image: macho.signed_again(image.replace(b"/two", b"/one"))))
    assert macho.commands(a, arch)["LC_RPATH"] == ["/one", "/and", "/one"]
    wheel = wheel_of(tmp_path, {"e.so": built["e"], "liba.dylib": a}, tag)
    assert verdicts(wheel) == [("error", "repeated-rpath", "demo/liba.dylib")]
    assert verdicts(checked_repair(wheel, "--no-sanitize-rpaths").wheel) == []
    if arch == "x86_64":
        assert verdicts(wheel_of(tmp_path, {"liba.dylib": a})) == []


@pytest.mark.parametrize(
    ("arch", "change", "severity", "words"),
    [
        ("arm64", lambda image: image.replace(b"MARK", b"EDIT"), "error", "has another hash"),
        ("arm64", lambda image: image.replace(b"/two", b"/new"), "error", "the page at offset 0x0 "),
        ("arm64", lambda image: image.replace(b"\xfa\xde\x0c\xc0", bytes(4)), "error", "a damaged signature"),
        ("x86_64", lambda image: image.replace(b"MARK", b"EDIT"), "warning", "may not load it on x86_64"),
    ],
)
def test_a_file_that_was_edited_after_it_was_signed(tmp_path, built, arch, change, severity, words):
    with pytest.raises(AssertionError):
        macho.assert_signed(change(built[arch]))
    a = in_slice(built["a"], arch, change)
    wheel = wheel_of(tmp_path, {"e.so": built["e"], "liba.dylib": a}, UNIVERSAL)
    (finding,) = findings(wheel)
    assert (finding["severity"], finding["rule"], finding["file"]) == (severity, "invalid-signature", "demo/liba.dylib")
    assert words in finding["message"]

    result = checked_repair(wheel, "--no-sanitize-rpaths")
    assert "sign demo/liba.dylib" in result.stderr and verdicts(result.wheel) == []
    after = members(result.wheel)
    macho.assert_only_commands_changed(a, after["demo/liba.dylib"])
    for image in macho.slices(after["demo/liba.dylib"]):
        macho.assert_signed(image)
    assert after["demo/e.so"] == built["e"]
    assert "stays without a valid signature" in checked_repair(wheel, "--patcher=none").stderr


def test_only_arm64_needs_a_signature(tmp_path):
    a = macho.library(tmp_path / "liba.dylib", "1", "-no_adhoc_codesign", archs=BOTH)
    assert [macho.signature_range(image) for image in macho.slices(a.read_bytes())] == [None, None]
    assert verdicts(wheel_of(tmp_path, {a.name: a}, "py3-none-macosx_11_0_x86_64")) == []
    wheel = wheel_of(tmp_path, {a.name: a})
    assert verdicts(wheel) == [("error", "invalid-signature", "demo/liba.dylib")]
    assert verdicts(checked_repair(wheel).wheel) == []


@pytest.mark.parametrize(("mode", "severity"), [(0o755, "error"), (0o644, "warning")])
def test_a_program_that_cannot_be_started_may_be_a_sample(tmp_path, built, mode, severity):
    tool = tmp_path / "tool"
    tool.write_bytes(with_field(built["tool"], 0x1B, 8, 0))
    tool.chmod(mode)
    assert (severity, "invalid-signature", "demo/tool") in verdicts(wheel_of(tmp_path, {"tool": tool}))


def test_a_signature_of_larger_pages(tmp_path, built):
    a = macho.signed_again(built["arm64"], log_page_size=14)
    assert verdicts(wheel_of(tmp_path, {"liba.dylib": a})) == []
    edited = wheel_of(tmp_path, {"liba.dylib": a.replace(b"MARK", b"EDIT")})
    assert verdicts(edited) == [("error", "invalid-signature", "demo/liba.dylib")]


def from_sdk(image, major):
    return with_field(image, 0x32, 16, major << 16)


def without_uuid(image):
    return with_field(image, 0x1B, 0, 0x7F)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda image: from_sdk(without_uuid(image), 26), "has no LC_UUID"),
        (lambda image: from_sdk(without_uuid(image), 11), None),
        (lambda image: from_sdk(image, 26), None),
        (lambda image: with_field(image, 0xD, 0, 0x7F), "is a dylib with 0 install names"),
        (lambda image: with_field(image, 0x19, 60, 7), "permissions are not r-x"),
        (lambda image: with_field(image, 0x19, 24, 0x4000, nth=-1), "that overlap"),
        (lambda image: with_field(image, 0x26, 8, 0), "outside __LINKEDIT"),
    ],
)
def test_headers_that_dyld_refuses(tmp_path, built, change, words):
    found = findings(wheel_of(tmp_path, {"liba.dylib": macho.signed_again(change(built["arm64"]))}))
    expected = [("error", "refused-header", True)] if words else []
    assert [(row["severity"], row["rule"], words in row["message"]) for row in found] == expected


@pytest.mark.parametrize(("sdk", "severity"), [(15, "error"), (14, "warning")])
def test_a_library_that_is_linked_twice(tmp_path, sdk, severity):
    z = macho.library(tmp_path / "libz.dylib", "1", install_name="/usr/lib/libSystem.C.dylib")
    a = macho.library(tmp_path / "liba.dylib", "z()", z)
    healthy = macho.signed_again(from_sdk(a.read_bytes(), sdk))
    assert verdicts(wheel_of(tmp_path, {a.name: healthy})) == []
    a.write_bytes(macho.signed_again(healthy.replace(b"libSystem.C", b"libSystem.B")))
    assert run("llvm-objdump", "--macho", "--dylibs-used", a).stdout.count("libSystem.B") == 2
    assert verdicts(wheel_of(tmp_path, {a.name: a})) == [(severity, "refused-header", "demo/liba.dylib")]


def test_code_for_ios_is_a_fault_only_if_a_module_loads_it(tmp_path, built):
    a = tmp_path / "liba.dylib"
    a.write_bytes(with_field(built["arm64"], 0x32, 8, 7))
    assert "platform iossimulator" in run("llvm-objdump", "--macho", "--private-headers", a).stdout
    assert verdicts(wheel_of(tmp_path, {a.name: a})) == []
    wheel = wheel_of(tmp_path, {"e.so": built["e"], a.name: a})
    assert verdicts(wheel) == [("error", "other-apple-system", "demo/liba.dylib")]


def test_a_dylib_that_is_older_than_the_one_that_was_linked(tmp_path):
    old, new = (
        macho.library(tmp_path / version / "liba.dylib", "1", "-compatibility_version", version, install_name=NAME)
        for version in ("2.9", "3")
    )
    e = macho.module(tmp_path / "e.so", "a()", new)
    assert verdicts(wheel_of(tmp_path, {"e.so": e, "liba.dylib": new})) == []
    assert verdicts(wheel_of(tmp_path, {"e.so": e, "liba.dylib": old})) == [("warning", "old-dylib", "demo/e.so")]
    assert verdicts(wheel_of(tmp_path, {"e.so": e, "liba.dylib": old}, "cp312-cp312-macosx_12_0_arm64")) == []


def test_a_module_that_is_not_universal(tmp_path, built):
    files = {"e.so": built["e"], "liba.dylib": built["a"], "f.so": macho.module(tmp_path / "f.so", "1")}
    assert verdicts(wheel_of(tmp_path, files)) == []
    assert verdicts(wheel_of(tmp_path, files, UNIVERSAL)) == [("warning", "module-architecture", "demo/f.so")]


def test_a_library_of_macos_that_is_named_through_rpath(tmp_path):
    """conda's toolchain writes such names."""
    z = macho.library(tmp_path / "lib/libz.1.dylib", "1", install_name="@rpath/libz.1.dylib")
    wheel = wheel_of(tmp_path, {"e.so": macho.module(tmp_path / "e.so", "z()", z)})
    assert verdicts(wheel) == [("warning", "unreachable-library", "demo/e.so")]
    assert verdicts(wheel, "--provided", "libz.*") == []
    for folder, name in ((z.parent, "@loader_path/../demo.dylibs/libz.1.dylib"), (tmp_path, "/usr/lib/libz.1.dylib")):
        result = checked_repair(wheel, "--ldpaths", folder)
        assert macho.commands(unpack(result.wheel, tmp_path / "site") / "demo/e.so")["LC_LOAD_DYLIB"] == [name]
        assert ("is not found, so macOS's" in result.stderr) == (folder == tmp_path)
        assert verdicts(result.wheel) == []
