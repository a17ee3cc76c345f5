"""`wheelyard inspect`, on device code from nvcc and clang. tests/services looks at its page in a browser."""

import ctypes
import json
import struct
import zipfile

import pytest
from support import pe
from support.device import (
    STORAGE,
    cuda_dll,
    cuda_library,
    cuda_object,
    fatbins,
    hip_bundle,
    hip_library,
    nvjitlink,
    section,
    with_sections,
)
from support.device_oracles import compare_cuda, compare_hip, cuobjdump_entries, inspect, statuses
from support.device_samples import (
    ASCEND_OBJECT,
    SPIRV,
    as_version_3,
    ascend_section,
    sycl_archive,
    sycl_section,
    zstd,
)
from support.native import extension, library
from support.programs import wheelyard
from support.pruning import target_findings
from support.stable_torch import FUNCTIONS, HEADER, HEADER_PATH
from support.stacks import Stack
from support.wheels import make_wheel, unpack

TARGETS = "sm_90a compute_80"
SYCL_SECTION = "__CLANG_OFFLOAD_BUNDLE__sycl-spir64_gen"


def inspect_file(folder, path):
    """The inspection of a wheel with just that binary, and what it says of the binary."""
    tag = "py3-none-win_amd64" if path.suffix == ".dll" else "py3-none-linux_x86_64"
    inspection = inspect(make_wheel(folder, {f"demo/{path.name}": path}, tag=tag), "--entries")
    (file,) = (file for file in inspection["files"] if file["file"] == f"demo/{path.name}")
    return inspection, file


def inspect_sections(folder, sections):
    return inspect_file(folder, with_sections(folder / "libcode.so", sections))


def on(inspection, name):
    (gpu,) = (gpu for gpu in inspection["gpus"] if gpu["gpu"] == name)
    return gpu


def patched(content, at, layout, *values):
    return content[:at] + struct.pack(layout, *values) + content[at + struct.calcsize(layout) :]


def one_fatbin(storage="zstd"):
    return section(cuda_object(TARGETS, storage=storage), ".nv_fatbin")


@pytest.mark.parametrize("storage", STORAGE)
def test_every_cuda_entry_is_what_cuobjdump_reads(tmp_path, storage):
    path = cuda_library(TARGETS, storage)
    inspection, file = inspect_file(tmp_path, path)
    assert compare_cuda(path, file, tmp_path) == 3
    empty, kernels = file["containers"]
    assert (empty["has_kernels"], kernels["has_kernels"], kernels["kernel"]) == (False, True, "add")
    assert {entry["compression"] for entry in kernels["entries"]} == {storage.replace("plain", "none")}
    # The fatbin that nvcc's link adds has no PTX, and must not count.
    assert (statuses(inspection)["sm_75"], statuses(inspection)["sm_120"]) == ("none", "covered")
    assert [on(inspection, gpu)["needs_jit"] for gpu in ("sm_80", "sm_90")] == [True, False]
    assert (inspection["min_driver"], inspection["min_cuda"]) == ("580", "13.0")


def test_a_dll_is_read_as_a_library_is(tmp_path):
    path = cuda_dll(tmp_path / "kernels.dll", cuda_library(TARGETS))
    inspection, file = inspect_file(tmp_path, path)
    assert compare_cuda(path, file, tmp_path) == 3
    assert statuses(inspection) == statuses(inspect_file(tmp_path, cuda_library(TARGETS))[0])


@pytest.mark.parametrize("flags", [(), ("-Xcompiler", "-fuse-ld=lld")], ids=["bfd", "lld"])
def test_with_rdc_the_ptx_of_the_inputs_counts(tmp_path, flags):
    path = cuda_library("sm_80 compute_80", rdc=True, flags=flags)
    inspection, file = inspect_file(tmp_path, path)
    assert compare_cuda(path, file, tmp_path) == 3
    kinds = {of["role"]: {entry["kind"] for entry in of["entries"]} for of in file["containers"]}
    assert kinds == {"linked": {"cubin"}, "relocatable": {"cubin", "ptx"}}
    assert (on(inspection, "sm_90")["status"], on(inspection, "sm_90")["needs_jit"]) == ("covered", True)


def links(linker, fatbin, arch):
    """Whether nvJitLink makes a cubin with the kernel for that GPU. None if it does not know the GPU."""
    handle, size = ctypes.c_void_p(), ctypes.c_size_t()
    options = (ctypes.c_char_p * 1)(f"-arch=sm_{arch}{'a' if arch >= 90 else ''}".encode())
    if linker.nvJitLinkCreate(ctypes.byref(handle), 1, options) != 0:
        return None
    try:
        input_fatbin = 4
        if linker.nvJitLinkAddData(handle, input_fatbin, fatbin, ctypes.c_size_t(len(fatbin)), b"code") != 0:
            return False
        if linker.nvJitLinkComplete(handle) != 0 or linker.nvJitLinkGetLinkedCubinSize(handle, ctypes.byref(size)) != 0:
            return False
        cubin = ctypes.create_string_buffer(size.value)
        linker.nvJitLinkGetLinkedCubin(handle, cubin)
        return b".text.add" in cubin.raw
    finally:
        linker.nvJitLinkDestroy(ctypes.byref(handle))


def test_an_entry_fits_the_gpus_that_nvjitlink_links_it_for(tmp_path):
    alone = {}
    for targets in ("sm_80 sm_86 sm_90a sm_100 sm_120 compute_86 compute_90a", "sm_100f compute_100f"):
        (fatbin,) = fatbins(section(cuda_object(targets, rdc=True), "__nv_relfatbin"))
        (tmp_path / "fatbin").write_bytes(fatbin)
        at = 16
        for _, target, _ in cuobjdump_entries(tmp_path / "fatbin"):
            size = sum(struct.unpack_from("<IQ", fatbin, at + 4))
            alone[target] = patched(fatbin[:16], 8, "<Q", size) + fatbin[at : at + size]
            at += size
    files = {name: with_sections(tmp_path / name, {".nv_fatbin": fatbin}) for name, fatbin in alone.items()}
    ours, theirs, linker = {}, {}, nvjitlink()
    for gpu in inspect(make_wheel(tmp_path, files))["gpus"]:
        for file in gpu["files"]:
            arch = int(gpu["gpu"][3:])
            linked = links(linker, alone[file["file"]], arch) if arch >= 75 else None
            if linked is not None and file["status"] != "unverified":
                ours[file["file"], arch], theirs[file["file"], arch] = file["status"] == "covered", linked
    assert ours == theirs
    assert (len(alone), len(ours) > 90, sum(ours.values()) > 25) == (9, True, True)


@pytest.mark.parametrize("compressed", [False, True])
def test_every_hip_entry_is_what_the_bundler_reads(tmp_path, compressed):
    path = hip_library(tmp_path / "libhip.so", {"add": "gfx908 gfx90a:xnack+", "scale": "gfx908"}, compressed)
    inspection, file = inspect_file(tmp_path, path)
    assert compare_hip(path, file, tmp_path) == 3
    assert (inspection["runs_on"], inspection["min_driver"]) == (["gfx908"], "")
    assert (statuses(inspection)["gfx90a"], statuses(inspection)["gfx942"]) == ("partial", "none")
    assert on(inspection, "gfx90a")["files"][0]["kernel"] == "scale"


def test_the_newer_compressed_bundle(tmp_path):
    bundle = as_version_3(hip_bundle("gfx908 gfx90a:xnack+", compressed=True))
    inspection, file = inspect_sections(tmp_path, {".hip_fatbin": bundle})
    assert compare_hip(tmp_path / "libcode.so", file, tmp_path) == 2
    assert inspection["runs_on"] == ["gfx908", "gfx90a"]


@pytest.mark.parametrize("store", [bytes, zstd])
def test_sycl_images(tmp_path, store):
    native = store(sycl_archive("64.12.60.7", "64.12.55.8"))
    assert inspect_sections(tmp_path, {SYCL_SECTION: native})[0]["runs_on"] == ["acm-g10", "pvc"]
    inspection, file = inspect_sections(tmp_path, {SYCL_SECTION: sycl_section([native, store(SPIRV)])})
    assert [code["target"] for code in file["device_code"]] == ["acm-g10", "pvc", "spir64"]
    assert [on(inspection, gpu)["needs_jit"] for gpu in ("pvc", "lnl-m")] == [False, True]


def test_a_sycl_image_too_large_to_list_lacks_no_target(tmp_path):
    def member(name, size):
        return f"{name + '/':<48}{size:<10}`\n".encode() + bytes(size)

    large = zstd(b"!<arch>\n" + member("64.12.60.7", 17 << 20) + member("64.12.55.8", 10))
    found = statuses(inspect_sections(tmp_path, {SYCL_SECTION: large})[0])
    assert found["pvc"] == "unverified"
    wheel = next(tmp_path.glob("*.whl"))
    assert [finding["severity"] for finding in target_findings(wheel, "--target", "acm-g10")] == ["warning"]


def test_ascend_kernels(tmp_path):
    code = ascend_section([ASCEND_OBJECT] * 2)
    files = {f"demo/kernel/ascend910b/op{number}.o": ASCEND_OBJECT for number in range(3)}
    files["demo/libops.so"] = with_sections(tmp_path / "libops.so", {".ascend.kernel.ascend910b1.ops": code})
    inspection = inspect(make_wheel(tmp_path, files))
    sizes = {code["target"]: code["bytes"] for code in inspection["device_code"]}
    assert (inspection["runs_on"], sizes) == (["ascend910b"], {"ascend910b": 3 * 64, "ascend910b1": len(code)})
    assert [file["file"] for file in on(inspection, "ascend910b")["files"]] == ["Ascend kernels", "demo/libops.so"]


def test_one_fatbin_without_a_target_makes_it_partial(tmp_path):
    path = cuda_library({"add": "sm_80 sm_90", "scale": "sm_90"})
    inspection, _ = inspect_file(tmp_path, path)
    assert inspection["runs_on"] == ["sm_90"]
    (file,) = on(inspection, "sm_86")["files"]
    assert (file["status"], file["fitting"], file["total"], file["kernel"]) == ("partial", 1, 2, "scale")
    text = " ".join(wheelyard("inspect", tmp_path / inspection["wheel"]).stdout.split())
    assert "Runs on sm_90 In part sm_80 sm_86" in text
    assert "demo/libkernels.so has code in 1 of 2 units, and none for scale" in text
    assert "Driver 580 or newer (CUDA 13.0)" in text


@pytest.mark.parametrize(("other", "status"), [("libk_cuda130.so", "covered"), ("libother.so", "partial")])
def test_of_alternative_libraries_one_is_enough(tmp_path, other, status):
    files = {"libk_cuda128.so": cuda_library(TARGETS)}
    files[other] = with_sections(tmp_path / other, {".nv_fatbin": section(cuda_object("sm_90", "scale"), ".nv_fatbin")})
    assert statuses(inspect(make_wheel(tmp_path, files)))["sm_80"] == status


def unknown_code():
    fatbin, bundle = one_fatbin(), hip_bundle("gfx908 gfx90a:xnack+", compressed=True)
    payload = 16 + struct.unpack_from("<I", fatbin, 20)[0]
    ascend = ".ascend.kernel.ascend910b1.ops"
    return {
        "a fatbin's version": (".nv_fatbin", patched(fatbin, 4, "<H", 2), "sm_90", "kind or version is unknown"),
        "an entry's kind": (".nv_fatbin", patched(fatbin, 16, "<H", 77), "sm_75", "an unknown kind"),
        "a short fatbin": (".nv_fatbin", fatbin[:-64], "sm_90", "section .nv_fatbin"),
        "damaged zstd": (".nv_fatbin", patched(fatbin, payload, "<I", 0), "sm_90", "zstd data is damaged"),
        "a bundle's version": (".hip_fatbin", patched(bundle, 4, "<H", 9), "gfx908", "kind or version is unknown"),
        "kpack": (".rocm_kpack_ref", b"\x80", "gfx942", ".kpack files"),
        "a SYCL image": (SYCL_SECTION, b"what is this?", "pvc", "an unknown kind"),
        "Ascend's version": (ascend, ascend_section([], 2), "ascend910b", "unknown version 2"),
    }


def test_what_is_unknown_or_damaged_is_unverified(tmp_path):
    for case, (name, content, gpu, why) in unknown_code().items():
        support = on(inspect_sections(tmp_path, {name: content})[0], gpu)
        assert support["status"] == "unverified", case
        assert why in support["files"][0]["why"], case


def test_code_that_expands_past_the_limit_is_unverified(tmp_path):
    def with_copies(count):
        """PTX of 16 MiB with no kernel, which has to be read to its end."""
        entry = struct.pack("<HHIQI", 1, 0x101, 64, len(payload), len(frame)).ljust(24, b"\0")
        entry += struct.pack("<HHIQQQQ", 0, 9, 90, 0, 0x8011, 0, 16 << 20) + payload
        return inspect_sections(
            tmp_path, {".nv_fatbin": (struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry)) + entry) * count}
        )

    frame = zstd(b" " * (16 << 20))
    payload = frame + bytes(-len(frame) % 8)
    assert with_copies(1)[1]["unread"] == []
    inspection, file = with_copies(100)
    assert "expands to far more than any real device code" in file["unread"][0]
    assert statuses(inspection)["sm_90"] == "unverified"


def test_a_fatbin_that_nothing_registers_proves_nothing(tmp_path):
    assert statuses(inspect_sections(tmp_path, {".resource": one_fatbin()})[0])["sm_90"] == "unverified"
    assert statuses(inspect_sections(tmp_path, {".nv_fatbin": one_fatbin()})[0])["sm_90"] == "covered"


def test_a_library_with_such_fatbins_is_said_to_choose(tmp_path):
    registered = {".nv_fatbin": section(cuda_library({"add": "sm_80 sm_90", "scale": "sm_90"}), ".nv_fatbin")}
    for sections, chooses in ((registered, False), (registered | {".resource": one_fatbin()}, True)):
        inspection, _ = inspect_sections(tmp_path, sections)
        assert on(inspection, "sm_80")["files"][0]["picks_at_run_time"] == chooses
        assert ("chooses" in wheelyard("inspect", tmp_path / inspection["wheel"]).stdout) == chooses


def test_code_in_files_of_its_own_is_sized_and_proves_nothing(tmp_path):
    fatbin, bundle = one_fatbin("plain"), hip_bundle("gfx908")
    files = {
        "a.fatbin": fatbin,
        "b.cubin": fatbin[fatbin.index(b"\x7fELF") :],
        "c.co": bundle[bundle.index(b"\x7fELF") :],
    }
    inspection = inspect(make_wheel(tmp_path, files))
    targets = {file["file"]: [code["target"] for code in file["device_code"]] for file in inspection["files"]}
    assert [targets[name] for name in files] == [["sm_90a", "compute_80"], ["sm_90"], ["gfx908"]]
    assert [statuses(inspection)[gpu] for gpu in ("sm_75", "sm_90", "gfx908")] == ["none", "unverified", "unverified"]


def test_lto_code_is_listed_and_fits_no_gpu(tmp_path):
    fatbin = section(cuda_object("lto_90", rdc=True), "__nv_relfatbin")
    inspection, file = inspect_sections(tmp_path, {".nv_fatbin": fatbin})
    assert compare_cuda(tmp_path / "libcode.so", file, tmp_path, kernels=False) == 1
    assert (file["device_code"][0]["target"], statuses(inspection)["sm_90"]) == ("lto_90", "none")


def test_sizes_are_those_of_the_archive_and_the_text_fits_a_screen(tmp_path):
    files = {f"demo/{'deep/' * 30}é{number}.txt": "x" * 100_000 * number for number in range(40)}
    files |= {f"demo/lib{number}.so": cuda_library({"add": "sm_80 sm_90", "scale": "sm_90"}) for number in range(5)}
    wheel, pure = make_wheel(tmp_path, files), make_wheel(tmp_path, {"a.py": ""}, "pure", tag="py3-none-any")
    result = json.loads(wheelyard("inspect", wheel, pure, "--json").stdout)
    assert (result["format"], [of["wheel"] for of in result["wheels"]]) == (1, [wheel.name, pure.name])
    ours, plain = result["wheels"]
    listed = {info.filename: (info.file_size, info.compress_size) for info in zipfile.ZipFile(wheel).infolist()}
    assert {file["file"]: (file["size"], file["compressed"]) for file in ours["files"]} == listed
    assert (ours["size"], ours["installed_size"]) == (wheel.stat().st_size, sum(size for size, _ in listed.values()))
    assert [plain[key] for key in ("runs_on", "min_driver", "python_floor", "torch_floor")] == [[], "", "", ""]

    text = wheelyard("inspect", wheel).stdout
    assert len(text.splitlines()) <= 30
    assert max(map(len, text.splitlines())) <= 100
    assert "42 other files" in text
    verbose = wheelyard("inspect", wheel, "-v").stdout
    assert all(name in verbose for name in listed)


def test_bad_usage_and_a_damaged_wheel(tmp_path):
    wheel = make_wheel(tmp_path, {"a.txt": "some text"}, compression=zipfile.ZIP_STORED)
    assert "add --json" in wheelyard("inspect", wheel, "--entries", code=2).stderr
    assert "No such file" in wheelyard("inspect", tmp_path / "absent.whl", code=2).stderr
    wheel.write_bytes(wheel.read_bytes().replace(b"some text", b"same text"))
    assert "a.txt" in wheelyard("inspect", wheel, "--html", tmp_path / "page.html", code=1).stderr
    assert not (tmp_path / "page.html").exists()


@pytest.mark.parametrize(("function", "floor"), [("PyType_GetName", "3.11"), ("PyFrame_GetLasti", "")])
def test_the_python_floor(tmp_path, function, floor):
    module = extension(tmp_path / "e.abi3.so", f'int call(void) __asm__("{function}");', "call()")
    assert inspect(make_wheel(tmp_path, {"e.abi3.so": module}))["python_floor"] == floor


@pytest.fixture(scope="module")
def libtorch(tmp_path_factory):
    source = "".join(f"int {name}(void) {{ return 1; }}" for name in FUNCTIONS)
    return library(tmp_path_factory.mktemp("torch") / "libtorch_cpu.so", source)


def torch_wheel(folder, libtorch, version="2.14.1", header=HEADER):
    return make_wheel(folder, {"torch/lib/libtorch_cpu.so": libtorch, HEADER_PATH: header}, "torch", version)


def user_of(folder, libtorch, functions, **files):
    source = "".join(f"int {name}(void); int use_{name}(void) {{ return {name}(); }}" for name in functions.split())
    return make_wheel(folder, {"demo/libops.so": library(folder / "libops.so", source, libtorch), **files})


@pytest.mark.parametrize(
    ("functions", "floor", "why"),
    [
        ("aoti_torch_first unprefixed", "2.9", ""),
        ("aoti_torch_first torch_nested", "2.10", ""),
        ("torch_otherwise", "2.10", ""),
        ("torch_nested torch_late", "2.13", ""),
        ("torch_late of_another_library _ZNOSt7__cxx1115basic_stringbufIcE3strEv", "2.13", ""),
        ("torch_late _ZN2at5emptyEv", "", "C++ ABI, such as at::empty()"),
        ("torch_late _ZN3c104cuda6streamEv", "", "C++ ABI, such as c10::cuda::stream()"),
        ("torch_late THPVariable_Wrap", "", "lacks, such as THPVariable_Wrap"),
        ("torch_late aoti_torch_in_comment", "", "lacks, such as aoti_torch_in_comment"),
        ("of_another_library", "", ""),
    ],
)
def test_the_torch_floor(tmp_path, libtorch, functions, floor, why):
    inspection = inspect(user_of(tmp_path, libtorch, functions), "--against", torch_wheel(tmp_path, libtorch))
    assert inspection["torch_floor"] == floor
    assert inspection["why_no_torch_floor"].endswith(why)
    assert bool(inspection["why_no_torch_floor"]) == bool(why)


def test_where_the_torch_floor_takes_its_headers_from(tmp_path, libtorch):
    wheel, torch = user_of(tmp_path, libtorch, "aoti_torch_misdated"), torch_wheel(tmp_path, libtorch)
    assert inspect(wheel)["torch_floor"] == ""
    assert "no PyTorch with headers" in wheelyard("inspect", wheel).stdout
    assert inspect(wheel, "--against", unpack(torch, tmp_path / "site"))["torch_floor"] == "2.9"
    older = torch_wheel(tmp_path, libtorch, "2.11.0", HEADER.replace("misdated", "first"))
    assert inspect(wheel, "--against", torch, "--against", older)["torch_floor"] == "2.12"
    assert (
        inspect(user_of(tmp_path, libtorch, "torch_late", **{f"demo/{HEADER_PATH}": HEADER}))["torch_floor"] == "2.13"
    )


def test_a_symbol_of_the_wheels_own_is_not_torchs(tmp_path, libtorch):
    own = library(tmp_path / "libown.so", "int _ZN5torch3ownEv(void) { return 1; }")
    wheel = user_of(tmp_path, libtorch, "torch_late _ZN5torch3ownEv", **{"demo/libown.so": own})
    assert inspect(wheel, "--against", torch_wheel(tmp_path, libtorch))["torch_floor"] == "2.13"


@pytest.mark.parametrize(("function", "floor"), [("torch_late", "2.13"), ("anything", "")])
def test_the_torch_floor_on_windows(tmp_path, libtorch, function, floor):
    imports = pe.import_library(tmp_path, "torch_cpu.dll", ["torch_nested", function])
    dll = pe.library(tmp_path / "ops.dll", f"torch_nested() + {function}()", imports)
    wheel = make_wheel(tmp_path, {"demo/ops.dll": dll}, tag="py3-none-win_amd64")
    assert inspect(wheel, "--against", torch_wheel(tmp_path, libtorch))["torch_floor"] == floor


def test_a_run_records_the_same_for_each_checked_wheel(tmp_path):
    stack = Stack(tmp_path)
    script = (
        f"cp {hip_library(tmp_path / 'libhip.so', 'gfx908')} files/a; for n in $(seq 40); do echo >files/a/$n; done"
    )
    stack.package("a", script=script, kind="native")
    stack.file('[package.a]\npath = "a"')
    stack.run()
    (wheel,) = (tmp_path / "wheelhouse").glob("*.whl")
    recorded, whole = stack.step("a/check")["inspection"], inspect(wheel)
    assert (recorded["runs_on"], len(whole["files"]) > 40) == (["gfx908"], True)
    assert recorded == whole | {"files": whole["files"][:24]}
    assert "gfx908: covered" in (tmp_path / ".wheelyard/report.html").read_text()
    merged = json.loads(stack.wheelyard("report", "--json").stdout)
    assert [step["inspection"] for step in merged["steps"] if step["inspection"]] == [recorded]
