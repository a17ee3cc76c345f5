#include "binary/dispatch.hpp"
#include "unit/binary/fixture.hpp"

namespace wheelyard::binary::elf {
namespace {

// Links lib.so, which needs libdep.so.1 with versions and libplain.so without.
std::string link_library(const BuildFolder& folder, const std::string& compiler, const std::string& flags = {}) {
  folder.write("dep.c", "int dep_data = 2; int dep_function(void) { return 40; }");
  folder.write("dep.map", "DEP_1 { global: dep_*; };");
  folder.write("lib.map", "LIB_1 { global: lib_*; PyInit_lib; local: *; };");
  folder.write("lib.c", R"(
    extern int dep_data;
    int dep_function(void);
    __attribute__((weak)) int absent(void);
    int lib_data = 1;
    __attribute__((weak)) int lib_weak(void) { return absent(); }
    __attribute__((visibility("hidden"))) int lib_hidden(void) { return dep_function(); }
    int PyInit_lib(void) { return lib_hidden() + dep_data; })");
  folder.sh("link() { " + compiler + R"( -O1 -shared -fPIC -nostdlib -Wl,--no-as-needed "$@"; }
    link dep.c -o libdep.so.1 -Wl,-soname,libdep.so.1,--version-script=dep.map
    link -x c /dev/null -o libplain.so -Wl,-soname,libplain.so
    link lib.c libdep.so.1 libplain.so -o lib.so -Wl,-soname,lib.so,--version-script=lib.map \
      -Wl,--disable-new-dtags,-rpath,/old:/older )" +
            flags);
  return folder.read("lib.so");
}

// The names in the dynamic section. The test fails if readelf finds fault with any part of the file.
struct Names {
  Strings soname, needed, rpath, runpath;

  bool operator==(const Names&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const Names& names) {
    return out << testing::PrintToString(std::tie(names.soname, names.needed, names.rpath, names.runpath));
  }
};

Names names_by_readelf(const BuildFolder& folder, const std::string& bytes) {
  folder.write("result", bytes);
  const std::string output = folder.sh("readelf -aW result");
  EXPECT_EQ(values_in(output, "readelf: "), Strings{});
  const auto values = [&](const std::string& title) { return values_in(output, title + ": [", "]"); };
  return {values("Library soname"), values("Shared library"), values("Library rpath"), values("Library runpath")};
}

Names names_of(const Binary& binary) {
  const auto listed = [](const std::optional<std::string>& name) { return name ? Strings{*name} : Strings{}; };
  return {listed(binary.soname), binary.needed, listed(binary.rpath), listed(binary.runpath)};
}

const Names linked_names = {{"lib.so"}, {"libdep.so.1", "libplain.so"}, {"/old:/older"}, {}};

struct Toolchain {
  std::string arch;
  std::string compiler;
  unsigned bits;
  Endian endian;
};

class ElfOfEachArch : public testing::TestWithParam<Toolchain> {};

INSTANTIATE_TEST_SUITE_P(
    , ElfOfEachArch,
    testing::Values(Toolchain{"x86_64", "x86_64-linux-gnu-gcc", 64, Endian::little},
                    Toolchain{"i686", "i686-linux-gnu-gcc", 32, Endian::little},
                    Toolchain{"aarch64", "aarch64-linux-gnu-gcc", 64, Endian::little},
                    Toolchain{"armv7l", "arm-linux-gnueabihf-gcc", 32, Endian::little},
                    Toolchain{"s390x", "s390x-linux-gnu-gcc", 64, Endian::big},
                    Toolchain{"ppc64le", "clang --target=powerpc64le-linux-gnu -fuse-ld=lld", 64, Endian::little},
                    Toolchain{"ppc64", "clang --target=powerpc64-linux-gnu -mabi=elfv2 -fuse-ld=lld", 64, Endian::big},
                    Toolchain{"riscv64", "clang --target=riscv64-linux-gnu -mno-relax -fuse-ld=lld", 64,
                              Endian::little}),
    [](const auto& row) { return row.param.arch; });

void expect_read_as_linked(const Binary& binary) {
  EXPECT_TRUE(binary.loadable && binary.dynamic);
  EXPECT_FALSE(binary.interpreter || binary.executable_stack || binary.has_trailer);
  EXPECT_EQ(names_of(binary), linked_names);
  EXPECT_THAT(describe(binary, binary.imports), UnorderedElementsAre("dep_function@libdep.so.1:DEP_1 function",
                                                                     "dep_data@libdep.so.1:DEP_1 data", "absent weak"));
  Strings exports = describe(binary, binary.exports);
  std::erase(exports, "LIB_1:LIB_1 data");  // GNU ld gives each version a symbol
  EXPECT_THAT(exports,
              UnorderedElementsAre("PyInit_lib:LIB_1 function", "lib_data:LIB_1 data", "lib_weak:LIB_1 function weak"));
}

TEST_P(ElfOfEachArch, IsReadAndEdited) {
  const BuildFolder folder;
  const std::string bytes = link_library(folder, GetParam().compiler, "-Wl,-z,noexecstack");
  const Binary original = parse(bytes);
  EXPECT_EQ(original.platform.arch, GetParam().arch);
  EXPECT_EQ(original.platform.bits, GetParam().bits);
  EXPECT_EQ(original.platform.endian, GetParam().endian);
  EXPECT_EQ(names_by_readelf(folder, bytes), linked_names);
  expect_read_as_linked(original);

  const Strings both = linked_names.needed;
  const std::string long_path(5000, 'p');
  const struct {
    const char* what;
    Changes changes;
    Names expected;
    const char* import = "dep_function@libdep.so.1:DEP_1 function";
  } table[] = {
      {"new SONAME", {.soname = "lib-1a2b.so"}, {{"lib-1a2b.so"}, both, {"/old:/older"}}},
      {"rename a library with versions",
       {.renamed_needs = {{"libdep.so.1", "libdep-1a2b.so.1"}}},
       {{"lib.so"}, {"libdep-1a2b.so.1", "libplain.so"}, {"/old:/older"}},
       "dep_function@libdep-1a2b.so.1:DEP_1 function"},
      {"remove a library with versions",
       {.removed_needs = {"libdep.so.1"}},
       {{"lib.so"}, {"libplain.so"}, {"/old:/older"}},
       "dep_function function"},
      {"remove a library without", {.removed_needs = {"libplain.so"}}, {{"lib.so"}, {"libdep.so.1"}, {"/old:/older"}}},
      {"new RPATH", {.search_path = Strings{"$ORIGIN", "/b"}}, {{"lib.so"}, both, {"$ORIGIN:/b"}}},
      {"RPATH longer than a page", {.search_path = Strings{long_path}}, {{"lib.so"}, both, {long_path}}},
      {"RUNPATH for RPATH",
       {.search_path = Strings{"$ORIGIN"}, .as_runpath = true},
       {{"lib.so"}, both, {}, {"$ORIGIN"}}},
      {"no search path", {.search_path = Strings{}}, {{"lib.so"}, both}},
  };
  for (const auto& row : table) {
    SCOPED_TRACE(row.what);
    const std::string result = edited(bytes, row.changes);
    const Binary binary = parse(result);
    EXPECT_EQ(names_by_readelf(folder, result), row.expected);
    EXPECT_EQ(names_of(binary), row.expected);
    EXPECT_THAT(describe(binary, binary.imports), testing::Contains(row.import));
    EXPECT_EQ(describe(binary, binary.exports), describe(original, original.exports));
  }
}

TEST(Elf, AnArchWithoutAWheelTagIsDescribedOnlyByItsPlatform) {
  const std::pair<std::string, const char*> table[] = {
      {"--target=powerpc-linux-gnu", "Unknown architecture"},
      {"--target=aarch64_be-linux-gnu", "Unknown architecture"},
      {"--target=x86_64-linux-gnux32", "Unknown architecture"},
      {"--target=armv7-linux-gnueabi -mfloat-abi=soft", "armv7l shall use hard-float"},
  };
  const BuildFolder folder;
  for (const auto& [target, reason] : table) {
    folder.sh("clang " + target + " -fuse-ld=lld -shared -nostdlib -x c /dev/null -o lib.so");
    const Binary binary = parse(folder.read("lib.so"));
    EXPECT_EQ(binary.platform.arch, "") << target;
    EXPECT_EQ(binary.platform.arch_fault, reason) << target;
    EXPECT_FALSE(binary.loadable) << target;
  }
}

TEST(Elf, EachKindOfFileHasItsProperties) {
  const auto properties = [](const Binary& binary) {
    Strings words;
    if (binary.loadable) words.emplace_back("loadable");
    if (binary.dynamic) words.emplace_back("dynamic");
    if (binary.interpreter) words.push_back(*binary.interpreter);
    if (binary.executable_stack) words.emplace_back("execstack");
    if (binary.has_trailer) words.emplace_back("trailer");
    if (binary.platform.isa_level > 1) words.push_back("v" + std::to_string(binary.platform.isa_level));
    append(words, binary.filtees);
    if (contains(binary.needed, "liba.so")) words.emplace_back("needs liba.so");
    return join(words, " ");
  };
  const std::pair<std::string, const char*> table[] = {
      {"cc -c", ""},
      {"cc -static", "loadable"},
      {"cc -pie -Wl,--dynamic-linker=/lib/ld.so", "loadable dynamic /lib/ld.so"},
      {"cc -shared", "loadable dynamic"},
      {"cc -shared -g; llvm-objcopy --only-keep-debug out", ""},
      {"cc -shared -Wl,-z,execstack", "loadable dynamic execstack"},
      {"cc -shared -Wl,-z,x86-64-v3", "loadable dynamic v3"},
      {"cc -shared -Wl,--filter=liba.so", "loadable dynamic needs liba.so"},
      {"cc -shared -Wl,--auxiliary=libb.so", "loadable dynamic libb.so"},
      {"cc -shared; echo payload >>out", "loadable dynamic trailer"},
      {"cc -shared; head -c 100 /dev/zero >>out", "loadable dynamic"},
  };
  const BuildFolder folder;
  folder.write("a.c", "void _start(void) {}");
  for (const auto& [script, expected] : table) {
    folder.sh("cc() { x86_64-linux-gnu-gcc -nostdlib -fPIC a.c -o out \"$@\"; }\n" + script);
    EXPECT_EQ(properties(parse(folder.read("out"))), expected) << script;
  }
}

TEST(Elf, SymbolsAreFoundWithoutSectionHeaders) {
  const BuildFolder folder;
  for (const std::string style : {"gnu", "sysv"}) {
    SCOPED_TRACE(style);
    link_library(folder, "gcc", "-Wl,--hash-style=" + style);
    folder.sh("llvm-objcopy --strip-sections lib.so");
    expect_read_as_linked(parse(folder.read("lib.so")));
    const Binary binary = parse(folder.read("lib.so"), Exports::python_entry_points);
    EXPECT_THAT(describe(binary, binary.exports), ElementsAre("PyInit_lib:LIB_1 function"));
  }
}

TEST(Elf, AnOldVersionOfASymbolIsMarked) {
  const BuildFolder folder;
  folder.write("a.map", "V1 { local: f1; f2; }; V2 {} V1;");
  folder.write("a.c", R"(void f1(void) {} void f2(void) {} __asm__(".symver f1,f@V1\n.symver f2,f@@V2");)");
  folder.sh("gcc -shared -fPIC -nostdlib a.c -Wl,--version-script=a.map -o a.so");
  const Binary binary = parse(folder.read("a.so"));
  EXPECT_THAT(describe(binary, binary.exports), testing::IsSupersetOf({"f:V1 function old", "f:V2 function"}));
}

TEST(Elf, AProgramsCopyOfAVariableIsAnImport) {
  const BuildFolder folder;
  link_library(folder, "x86_64-linux-gnu-gcc");
  folder.write("main.c", "extern int dep_data; int _start(void) { return dep_data; }");
  folder.sh("x86_64-linux-gnu-gcc -nostdlib -fno-pic -no-pie main.c libdep.so.1 -o main");
  ASSERT_THAT(folder.sh("readelf -rW main"), HasSubstr("R_X86_64_COPY"));
  const Binary binary = parse(folder.read("main"));
  EXPECT_THAT(describe(binary, binary.imports), ElementsAre("dep_data@libdep.so.1:DEP_1 data"));
}

// Each way to link leaves something else after the program headers, and another amount of room in the dynamic section.
TEST(Elf, EditedProgramsAndLibrariesRunInEachLayout) {
  const struct {
    std::string flags;
    std::string program_flags = "-pie";
    std::string afterwards = ":";
  } table[] = {
      {""},
      {"", "-no-pie"},
      {"-Wl,--build-id=none,--hash-style=sysv,-z,noseparate-code"},
      {"-Wl,--spare-dynamic-tags=1"},
      {"-fuse-ld=lld"},
      {"-fuse-ld=lld -Wl,--build-id=none", "-no-pie"},
      {"", "-pie", "llvm-objcopy --strip-sections main; llvm-objcopy --strip-sections lib.so"},
  };
  for (const auto& row : table) {
    SCOPED_TRACE(row.flags + " " + row.program_flags + "; " + row.afterwards);
    const BuildFolder folder;
    link_library(folder, "gcc", row.flags);
    folder.write("main.c", "int PyInit_lib(void); int main(void) { return PyInit_lib() != 42; }");
    folder.sh("gcc main.c lib.so -Wl,-rpath-link,. -o main " + row.flags + " " + row.program_flags + "\n" +
              row.afterwards + "\nmkdir libs; mv libdep.so.1 libs/libdep-1.so.1; mv libplain.so libs");
    // The library is edited twice, as it is when a repaired wheel is repaired again.
    const std::string renamed =
        edited(folder.read("lib.so"), {.soname = "lib-1.so", .renamed_needs = {{"libdep.so.1", "libdep-1.so.1"}}});
    const std::string library = edited(renamed, {.search_path = Strings{"$ORIGIN"}, .as_runpath = true});
    EXPECT_LT(library.size() - renamed.size(), 64) << "the second edit should extend the strings of the first";
    folder.write("libs/lib-1.so", library);
    folder.write("main", edited(folder.read("main"),
                                {.renamed_needs = {{"lib.so", "lib-1.so"}}, .search_path = Strings{"$ORIGIN/libs"}}));
    EXPECT_EQ(folder.sh("./main; echo ran"), "ran\n");
    if (row.afterwards == ":") {
      EXPECT_EQ(folder.sh("strip main libs/lib-1.so; ./main; echo ran"), "ran\n");
    }
  }
}

TEST(Elf, AnEditThatChangesNothingIsEmpty) {
  const BuildFolder folder;
  const MemorySource library(link_library(folder, "gcc"));
  const Changes table[] = {{},
                           {.soname = "lib.so"},
                           {.renamed_needs = {{"libother.so", "x"}}},
                           {.removed_needs = {"libother.so"}},
                           {.search_path = Strings{"/old", "/older"}}};
  for (const Changes& changes : table) EXPECT_TRUE(patch_binary(library, changes).patch.empty()) << &changes - table;
}

TEST(Elf, ImpossibleEditsAreRefused) {
  const BuildFolder folder;
  const std::string library = link_library(folder, "gcc");
  EXPECT_EQ(test::error_of([&] { edited(library, {.soname = std::string("a\0b", 3)}); }), "a new name holds a NUL");
  folder.sh("gcc -c lib.c");
  EXPECT_THAT(test::error_of([&] { edited(folder.read("lib.o"), {.soname = "a"}); }),
              HasSubstr("not dynamically linked"));
}

TEST(Elf, DamageIsReportedWithItsField) {
  const BuildFolder folder;
  const std::string bytes = link_library(folder, "x86_64-linux-gnu-gcc");
  const auto segment = [&](uint64_t type) {
    uint64_t offset = field_at(bytes, 32, 8);
    while (field_at(bytes, offset, 4) != type) offset += 56;
    return offset;
  };
  const auto dynamic_value = [&](uint64_t tag) {
    uint64_t offset = field_at(bytes, segment(2) + 8, 8);
    while (field_at(bytes, offset, 8) != tag) offset += 16;
    return offset + 8;
  };
  // In the first segment, an address equals its offset.
  const auto table = [&](uint64_t tag) { return field_at(bytes, dynamic_value(tag), 8); };
  constexpr uint64_t far = 0x7fff0000;
  expect_each_is_refused(
      bytes, {
                 {"EI_CLASS", 4, 1, 3, "its ELF class is 3"},
                 {"EI_DATA", 5, 1, 0, "its byte order is 0"},
                 {"e_phoff", 32, 8, UINT64_MAX, "the program header table is out of bounds"},
                 {"e_shoff", 40, 8, far, "the section header table is out of bounds"},
                 {"e_phentsize", 54, 2, 32, "the program header table has entries of 32 bytes, not 56"},
                 {"e_phnum", 56, 2, 0xfff0, "the program header table is out of bounds"},
                 {"e_shentsize", 58, 2, 1, "the section header table has entries of 1 bytes, not 64"},
                 {"PT_LOAD's p_filesz", segment(1) + 32, 8, far, "a loaded segment is out of bounds"},
                 {"PT_LOAD's p_memsz", segment(1) + 40, 8, 1, "the segment at address 0x0 has an impossible size"},
                 {"PT_DYNAMIC's p_offset", segment(2) + 8, 8, 64, "the offset and the address of the dynamic section"},
                 {"PT_DYNAMIC's p_vaddr", segment(2) + 16, 8, far, "the dynamic section is at address 0x7fff0000"},
                 {"PT_DYNAMIC's p_filesz", segment(2) + 32, 8, 16, "the end of the dynamic section is out of bounds"},
                 {"DT_NEEDED", dynamic_value(1), 8, far, "DT_NEEDED is out of bounds"},
                 {"DT_STRTAB", dynamic_value(5), 8, far, "the dynamic string table is at address 0x7fff0000"},
                 {"DT_STRTAB's tag", dynamic_value(5) - 8, 8, 21, "the dynamic section names no string table"},
                 {"DT_STRSZ", dynamic_value(10), 8, UINT64_MAX, "the dynamic string table is out of bounds"},
                 {"DT_SYMTAB", dynamic_value(6), 8, far, "the symbol table is at address 0x7fff0000"},
                 {"DT_SONAME", dynamic_value(14), 8, far, "DT_SONAME is out of bounds"},
                 {"DT_RPATH", dynamic_value(15), 8, far, "DT_RPATH is out of bounds"},
                 {"DT_VERSYM", dynamic_value(0x6ffffff0), 8, far, "the symbols' versions is at address"},
                 {"st_name", table(6) + 24, 4, far, "a symbol's name is out of bounds"},
                 {"vn_file", table(0x6ffffffe) + 4, 4, far, "a version's library is out of bounds"},
                 {"vn_next", table(0x6ffffffe) + 12, 4, far, "the table of needed versions is out of bounds"},
                 {"vd_next", table(0x6ffffffc) + 16, 4, far, "the table of defined versions is out of bounds"},
             });
  EXPECT_THAT(fields_missed_when_cut(bytes),
              UnorderedElementsAre("the ELF identification", "the ELF header", "the program header table",
                                   "the section header table"));
}

}  // namespace
}  // namespace wheelyard::binary::elf
