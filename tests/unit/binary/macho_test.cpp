#include "base/io/hash.hpp"
#include "unit/binary/fixture.hpp"

namespace wheelyard::binary::macho {
namespace {

// Links the file `arch`, a library that needs /opt/libdep.dylib and, weakly, /opt/libweak.dylib.
std::string link_dylib(const BuildFolder& folder, const std::string& arch,
                       const std::string& flags = "-headerpad 0x400") {
  const auto write_stub = [&](const std::string& name, const std::string& symbols) {
    folder.write(name + ".tbd",
                 "--- !tapi-tbd\ntbd-version: 4\ntargets: [ x86_64-macos, arm64-macos ]\n"
                 "install-name: /opt/lib" +
                     name +
                     ".dylib\nexports:\n  - targets: [ x86_64-macos, arm64-macos ]\n"
                     "    symbols: [ " +
                     symbols + " ]\n...\n");
  };
  write_stub("dep", "_dep, dyld_stub_binder");
  write_stub("weak", "_maybe");
  folder.write("lib.c", R"(
    int dep(void), maybe(void), PyEval_GetFrame(void), lib_data = 1;
    __attribute__((weak)) int lib_weak(void) { return 0; }
    int PyInit_lib(void) { return dep() + maybe() + PyEval_GetFrame(); })");
  folder.sh("clang --target=" + arch +
            "-apple-macos11 -c lib.c\n"
            "ld64.lld -dylib -platform_version macos 11.2 12.0 -undefined dynamic_lookup -install_name /opt/lib.dylib "
            "-rpath /old lib.o dep.tbd -weak_library weak.tbd -arch " +
            arch + " -o " + arch + " " + flags);
  return folder.read(arch);
}

// The install name, the needed libraries and the search paths. llvm-objdump refuses a file whose parts do not add up.
Strings paths_by_llvm(const BuildFolder& folder, const std::string& bytes, const std::string& arch) {
  folder.write("result", bytes);
  const std::string output = folder.sh("llvm-objdump --macho --private-headers --arch=" + arch + " result");
  Strings paths = values_in(output, "  name ", " (offset");
  append(paths, values_in(output, "  path ", " (offset"));
  return paths;
}

Strings paths_of(const Binary& binary) {
  Strings paths = {binary.soname.value_or("")};
  append(paths, binary.needed);
  append(paths, binary.search_path());
  return paths;
}

// The offset of the first load command of a kind, in a thin 64-bit file; 0 if there is none.
uint64_t command_at(const std::string& bytes, uint64_t kind) {
  for (uint64_t offset = 32; offset < 32 + field_at(bytes, 20, 4); offset += field_at(bytes, offset + 4, 4)) {
    if (field_at(bytes, offset, 4) == kind) return offset;
  }
  return 0;
}

// As the kernel checks it: the signature ends the file, and has the hash of each page before it.
bool is_validly_signed(const std::string& bytes) {
  const uint64_t command = command_at(bytes, 0x1d);
  const uint64_t start = field_at(bytes, command + 8, 4);
  if (command == 0 || start + field_at(bytes, command + 12, 4) != bytes.size()) return false;
  const auto word = [&](uint64_t offset) { return decode_uint(bytes.substr(offset, 4), Endian::big); };
  const uint64_t directory = start + word(start + 16);
  std::string hashes;
  for (uint64_t page = 0; page < start; page += 4096)
    hashes += sha256(bytes.substr(page, std::min<uint64_t>(4096, start - page)));
  return word(directory + 32) == start &&
         bytes.substr(directory + word(directory + 16), word(directory + 28) * 32) == hashes;
}

struct Signature {
  std::string name;
  std::string arch;
  std::string flags;
  bool is_signed_after_edit;
};

class MachOfEachArch : public testing::TestWithParam<Signature> {};

INSTANTIATE_TEST_SUITE_P(, MachOfEachArch,
                         testing::Values(Signature{"arm64_signed", "arm64", "-adhoc_codesign", true},
                                         Signature{"arm64_unsigned", "arm64", "-no_adhoc_codesign", true},
                                         Signature{"x86_64_signed", "x86_64", "-adhoc_codesign", true},
                                         Signature{"x86_64_unsigned", "x86_64", "-no_adhoc_codesign", false}),
                         [](const auto& row) { return row.param.name; });

TEST_P(MachOfEachArch, IsReadAndEdited) {
  const BuildFolder folder;
  const std::string bytes = link_dylib(folder, GetParam().arch, "-headerpad 0x400 " + GetParam().flags);
  ASSERT_EQ(is_validly_signed(bytes), GetParam().flags == "-adhoc_codesign");
  const Binary original = parse(bytes);
  const std::string id = "/opt/lib.dylib", dep = "/opt/libdep.dylib", weak = "/opt/libweak.dylib";
  EXPECT_EQ(original.platform.format, Format::macho);
  EXPECT_EQ(original.platform.arch, GetParam().arch);
  EXPECT_EQ(original.platform.min_macos, 0x0b0200);
  EXPECT_TRUE(original.loadable && !original.program);
  EXPECT_THAT(paths_of(original), ElementsAre(id, dep, weak, "/old"));
  EXPECT_THAT(original.optional_needs, ElementsAre(weak));
  EXPECT_THAT(describe(original, original.imports),
              UnorderedElementsAre("dep@" + dep, "dyld_stub_binder@" + dep, "PyEval_GetFrame",
                                   testing::StartsWith("maybe@" + weak)));
  EXPECT_THAT(describe(original, original.exports),
              UnorderedElementsAre("PyInit_lib function", "lib_data data", "lib_weak function weak"));
  EXPECT_EQ(parse(bytes, Exports::python_entry_points).exports.size(), 1);

  const std::pair<Changes, Strings> table[] = {
      {{.soname = "@rpath/a-longer-name.dylib"}, {"@rpath/a-longer-name.dylib", dep, weak, "/old"}},
      {{.renamed_needs = {{dep, "@loader_path/.dylibs/libdep.dylib"}}},
       {id, "@loader_path/.dylibs/libdep.dylib", weak, "/old"}},
      {{.renamed_needs = {{weak, "w"}}}, {id, dep, "w", "/old"}},
      {{.search_path = Strings{"@loader_path", "/a:b"}}, {id, dep, weak, "@loader_path", "/a:b"}},
      {{.search_path = Strings{}}, {id, dep, weak}},
  };
  for (const auto& [changes, expected] : table) {
    SCOPED_TRACE(join(expected, " "));
    const std::string result = edited(bytes, changes);
    const Binary binary = parse(result);
    EXPECT_EQ(paths_by_llvm(folder, result, GetParam().arch), expected);
    EXPECT_EQ(paths_of(binary), expected);
    EXPECT_THAT(binary.optional_needs, ElementsAre(expected[2]));
    EXPECT_EQ(describe(binary, binary.exports), describe(original, original.exports));
    EXPECT_EQ(is_validly_signed(result), GetParam().is_signed_after_edit);
  }
  EXPECT_EQ(edited(bytes, {.soname = id, .renamed_needs = {{"/absent", "x"}}, .search_path = Strings{"/old"}}), bytes);
}

TEST(MachO, EachSliceOfAUniversalFileIsReadAndEdited) {
  const BuildFolder folder;
  const std::string intel = link_dylib(folder, "x86_64");
  const std::string arm = link_dylib(folder, "arm64", "-headerpad 0x400 -no_adhoc_codesign -rpath /only-arm");
  folder.sh("llvm-lipo -create x86_64 arm64 -output universal");
  const std::string bytes = folder.read("universal");
  const Binary whole = parse(bytes);
  ASSERT_EQ(whole.per_arch().size(), 2);
  EXPECT_THAT(whole.search_path(), ElementsAre("/old", "/only-arm"));
  EXPECT_THAT(whole.for_arch("x86_64")->search_path(), ElementsAre("/old"));
  EXPECT_EQ(whole.for_arch("i386"), nullptr);
  EXPECT_EQ(whole.exports.size(), 3);

  const Changes changes{.soname = "@rpath/lib.dylib"};
  folder.write("result", edited(bytes, changes));
  folder.sh("for arch in x86_64 arm64; do llvm-lipo result -thin $arch -output $arch; done");
  EXPECT_TRUE(folder.read("x86_64") == edited(intel, changes));
  EXPECT_TRUE(folder.read("arm64") == edited(arm, changes));

  // The fields of the universal header are big-endian, so these values are reversed.
  expect_each_is_refused(bytes, {
                                    {"nfat_arch", 4, 4, 0, "a universal file without slices"},
                                    {"offset", 16, 4, 0, "the slice at offset 0x0 overlaps another"},
                                    {"size", 20, 4, 0x7f, "a slice is out of bounds"},
                                    {"align", 24, 4, 40 << 24, "is aligned to 2^40"},
                                });
  EXPECT_THAT(fields_missed_when_cut(bytes), UnorderedElementsAre("the list of slices", "a slice"));
}

TEST(MachO, EachKindOfFileHasItsProperties) {
  const BuildFolder folder;
  EXPECT_THAT(parse(link_dylib(folder, "arm64", "-reexport_library dep.tbd")).reexported,
              ElementsAre("/opt/libdep.dylib"));
  const std::string link =
      "ld64.lld -arch arm64 -platform_version macos 11 11 -undefined dynamic_lookup lib.o dep.tbd -o out ";
  const struct {
    std::string script;
    bool loadable, program;
  } table[] = {{"cp lib.o out", false, false}, {link + "-bundle", true, false}, {link + "-e _PyInit_lib", true, true}};
  for (const auto& row : table) {
    folder.sh(row.script);
    const Binary binary = parse(folder.read("out"));
    EXPECT_EQ(binary.loadable, row.loadable) << row.script;
    EXPECT_EQ(binary.program, row.program) << row.script;
    EXPECT_EQ(binary.soname, std::nullopt) << row.script;
  }
}

TEST(MachO, ImpossibleEditsAreRefused) {
  const BuildFolder folder;
  const std::string bytes = link_dylib(folder, "arm64", "-headerpad 0");
  const std::pair<Changes, const char*> table[] = {
      {{.soname = std::string(200, 'x')}, "too small for the new load commands"},
      {{.renamed_needs = {{"/opt/libweak.dylib", "/opt/libdep.dylib"}}}, "macOS refuses a name twice"},
      {{.removed_needs = {"/opt/libdep.dylib"}}, "cannot be removed"},
  };
  for (const auto& row : table) EXPECT_THAT(test::error_of([&] { edited(bytes, row.first); }), HasSubstr(row.second));
}

TEST(MachO, DamageIsReportedWithItsField) {
  const BuildFolder folder;
  const std::string bytes = link_dylib(folder, "arm64");
  const uint64_t dyld_info = command_at(bytes, 0x80000022);
  const uint64_t trie = field_at(bytes, dyld_info + 40, 4);
  constexpr uint64_t far = 0x7fff0000;
  expect_each_is_refused(
      bytes,
      {
          {"ncmds", 16, 4, 1000, "cmdsize is out of bounds"},
          {"sizeofcmds", 20, 4, far, "sizeofcmds is 0x7fff0000"},
          {"a short cmdsize", 36, 4, 0, "load command 0 has a cmdsize of 0"},
          {"a long cmdsize", 36, 4, far, "a load command is out of bounds"},
          {"filesize", command_at(bytes, 0x19) + 48, 8, UINT64_MAX, "a segment is out of bounds"},
          {"nsects", command_at(bytes, 0x19) + 64, 4, far, "a segment command is out of bounds"},
          {"a small name.offset", command_at(bytes, 0xd) + 8, 4, 8, "a load command's path starts among its fields"},
          {"a large name.offset", command_at(bytes, 0xc) + 8, 4, far, "a load command's path is out of bounds"},
          {"export_off", dyld_info + 40, 4, far, "the export trie is out of bounds"},
          {"the root's first child", bytes.find('\0', trie + 2) + 1, 1, 0,
           "the export trie reaches its node 0x0 twice"},
          {"symoff", command_at(bytes, 0x2) + 8, 4, far, "the symbol table is out of bounds"},
          {"stroff", command_at(bytes, 0x2) + 16, 4, far, "a symbol's name at offset"},
      });
  EXPECT_EQ(parse(with_field(bytes, 4, 4, 18)).platform.arch_fault, "no wheel tag covers CPU type 0x12");
  EXPECT_THAT(fields_missed_when_cut(bytes), UnorderedElementsAre("the header", "the load commands", "a segment"));
}

}  // namespace
}  // namespace wheelyard::binary::macho
