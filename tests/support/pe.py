"""Tiny Windows binaries, made with clang and lld-link, and read with tools other than wheelyard."""

import re
from pathlib import Path

import pefile

from support.programs import run

TAG = "cp312-cp312-win_amd64"
TARGETS = {"amd64": "x86_64", "x86": "i686", "arm64": "aarch64"}

# The stable ABI's layout of a module's definition, so that no Python for Windows is needed to compile one.
MODULE = """
struct { long long count; void *type, *init; long long index; void *copy; const char *name, *doc; long long size;
         void *rest[5]; } definition = {1, 0, 0, 0, 0, "NAME", 0, -1};
void *PyModule_Create2(void *, int);
int PyModule_AddIntConstant(void *, const char *, long);
__declspec(dllexport) void *PyInit_NAME(void) {
  void *module = PyModule_Create2(&definition, 3);
  PyModule_AddIntConstant(module, "value", VALUE);
  return module;
}
"""

# Finds its DLL as MSVC's helper does: with LoadLibraryExA and no flags.
DELAY_HELPER = """
extern char __ImageBase[];
void *LoadLibraryExA(const char *, void *, unsigned);
void *GetProcAddress(void *, const char *);
static int failed(void) { return -1000; }
void *__delayLoadHelper2(const unsigned *descriptor, void **slot) {
  void *dll = LoadLibraryExA(__ImageBase + descriptor[1], 0, 0);
  long long *names = (long long *)(__ImageBase + descriptor[4]);
  const char *name = __ImageBase + names[slot - (void **)(__ImageBase + descriptor[3])] + 2;
  return *slot = dll ? GetProcAddress(dll, name) : (void *)failed;
}
"""

# A load configuration whose DependentLoadFlags say "only in System32".
CONFINED = "const unsigned short _load_config_used[56] __attribute__((aligned(8))) = {112, [39] = 0x800};"


def function(name, value):
    return f"__declspec(dllexport) int {name}(void) {{ return {value}; }}\n"


def declared(expression):
    return "".join(f"int {name}(void);\n" for name in set(re.findall(r"(\w+)\(\)", expression)))


def module_source(name, value):
    return declared(value) + MODULE.replace("NAME", name).replace("VALUE", value)


def import_library(folder, dll, names, arch="amd64"):
    definition = Path(folder) / f"{dll}.def"
    definition.parent.mkdir(parents=True, exist_ok=True)
    definition.write_text(f"LIBRARY {dll}\nEXPORTS\n" + "\n".join(names))
    machine = {"amd64": "i386:x86-64", "x86": "i386", "arm64": "arm64"}[arch]
    run("llvm-dlltool", "-m", machine, "-d", definition, "-l", definition.with_suffix(".lib"))
    return definition.with_suffix(".lib")


def link(path, source, *inputs, arch="amd64", language="c"):
    """A DLL among `inputs` stands for the import library beside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    target = f"--target={TARGETS[arch]}-pc-windows-msvc"
    run("clang", target, "-O1", "-c", "-x", language, "-", "-o", path.with_suffix(".obj"), input=source)
    words = [word.with_suffix(".lib") if isinstance(word, Path) else word for word in inputs]
    kind = ["/entry:main", "/subsystem:console"] if path.suffix == ".exe" else ["/dll", "/noentry"]
    run("lld-link", *kind, "/nodefaultlib", "/timestamp:1", f"/out:{path}", path.with_suffix(".obj"), *words)
    return path


def library(path, value, *inputs, extra="", arch="amd64"):
    """It exports one function, named like the file."""
    return link(path, declared(value) + function(path.stem.lower(), value) + extra, *inputs, arch=arch)


def module(path, value, *inputs, extra="", arch="amd64"):
    python = import_library(path.parent, "python312.dll", ["PyModule_Create2", "PyModule_AddIntConstant"], arch)
    return link(path, module_source(path.name.split(".")[0], value) + extra, python, *inputs, arch=arch)


def delay_loading_module(path, value, dll):
    system = import_library(path.parent, "kernel32.dll", ["LoadLibraryExA", "GetProcAddress"])
    return module(path, value, dll, system, f"/delayload:{dll.name}", extra=DELAY_HELPER)


def version_resource(folder, major, minor):
    """An input for `link`."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "version.rc").write_text(f"1 VERSIONINFO FILEVERSION {major},{minor},1,0 BEGIN END\n")
    run("llvm-rc", "/no-preprocess", "version.rc", cwd=folder)
    return str(folder / "version.res")


def imported_dlls(path):
    """As LLVM reads them, delay-loaded ones included."""
    return re.findall(r"^  Name: (.+)$", run("llvm-readobj", "--coff-imports", path).stdout, re.MULTILINE)


def parse(content):
    return pefile.PE(data=content)


def edit(path, change):
    """Lets `change` alter the parsed file, and writes it back."""
    image = parse(path.read_bytes())
    change(image)
    path.write_bytes(image.write())
    return path


def use_up_padding(path):
    """Makes each section claim its padding, so that new names need a new section."""

    def claim(image):
        for section in image.sections:
            section.Misc_VirtualSize = max(section.Misc_VirtualSize, section.SizeOfRawData)

    return edit(path, claim)


def filler_sections(count):
    return "".join(f'__declspec(dllexport) int f{i} __attribute__((section(".f{i}"))) = 1;\n' for i in range(count))


def with_full_headers(make):
    """Calls `make(extra source)` until the binary has no room for another section header."""
    image = parse(make(filler_sections(1)).read_bytes())
    room = image.OPTIONAL_HEADER.SizeOfHeaders - image.sections[-1].get_file_offset() - 40
    return use_up_padding(make(filler_sections(1 + room // 40)))


def sign(path):
    """Adds a certificate table with made-up content, and a checksum."""
    content = path.read_bytes()
    content += bytes(-len(content) % 8)
    certificate = (64).to_bytes(4, "little") + b"\0\2\2\0" + b"CERTIFY!" * 7
    path.write_bytes(content + certificate)

    def point(image):
        entry = image.OPTIONAL_HEADER.DATA_DIRECTORY[4]
        entry.VirtualAddress, entry.Size = len(content), len(certificate)
        image.OPTIONAL_HEADER.CheckSum = 1

    return edit(path, point)


def assert_only_names_changed(before, after):
    """Every byte that was in memory is still at its address, but for pointers to names and to debug data."""
    old, new = parse(before), parse(after)
    # One of pefile's warnings quotes the share of zeros in the file.
    assert {text for text in new.get_warnings() if "makes up" not in text} <= set(old.get_warnings())
    assert new.OPTIONAL_HEADER.CheckSum == (new.generate_checksum() if old.OPTIONAL_HEADER.CheckSum else 0)
    fields = [entry.struct.get_field_absolute_offset("Name") for entry in getattr(old, "DIRECTORY_ENTRY_IMPORT", [])]
    fields += [e.struct.get_field_absolute_offset("szName") for e in getattr(old, "DIRECTORY_ENTRY_DELAY_IMPORT", [])]
    for was, now in zip(
        getattr(old, "DIRECTORY_ENTRY_DEBUG", []), getattr(new, "DIRECTORY_ENTRY_DEBUG", []), strict=True
    ):
        fields.append(was.struct.get_field_absolute_offset("PointerToRawData"))
        size = was.struct.SizeOfData
        assert after[now.struct.PointerToRawData :][:size] == before[was.struct.PointerToRawData :][:size]
    for was, now in zip(old.sections, new.sections, strict=False):
        assert (now.VirtualAddress, now.Characteristics) == (was.VirtualAddress, was.Characteristics)
        size = min(was.Misc_VirtualSize, was.SizeOfRawData)
        data = [bytearray(file[s.PointerToRawData :][:size]) for file, s in ((before, was), (after, now))]
        for at in (field - was.PointerToRawData for field in fields):
            if 0 <= at < size:
                data[0][at : at + 4] = data[1][at : at + 4]
        assert data[0] == data[1], was.Name
