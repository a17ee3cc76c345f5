#include "binary/dispatch.hpp"
#include "unit/binary/fixture.hpp"

namespace wheelyard::binary::pe {
namespace {

struct Machine {
  std::string arch;
  std::string llvm_arch;
  std::string dlltool_machine;
  unsigned bits;
};

const Machine amd64 = {"amd64", "x86_64", "i386:x86-64", 64};

// Links lib.dll, which imports from dep.dll by name and by ordinal, delay-loads late.dll, and forwards to other.dll.
std::string link_dll(const BuildFolder& folder, const Machine& machine, const std::string& flags = {},
                     const std::string& more_source = {}) {
  folder.write("dep.def", "LIBRARY dep.dll\nEXPORTS\nby_name\nby_ordinal @7 NONAME\n");
  folder.write("late.def", "LIBRARY late.dll\nEXPORTS\nlate\n");
  // Without the "@0", lld would put an underscore before the other DLL's name on x86.
  folder.write("lib.def", "EXPORTS\nPyInit_lib @1\nlib_data @4 DATA\npassed_on=other.function@0 @5\n");
  folder.write("lib.c", R"(
    int by_name(void), by_ordinal(void), late(void), lib_data = 1;
    void* __stdcall __delayLoadHelper2(void* descriptor, void* slot) { return 0; }
    int PyInit_lib(void) { return by_name() + by_ordinal() + late(); })" +
                            more_source);
  folder.sh("for name in dep late; do llvm-dlltool -m " + machine.dlltool_machine +
            " -d $name.def -l $name.lib; done\n" + "clang --target=" + machine.llvm_arch +
            "-pc-windows-msvc -c lib.c -o lib.obj\n" +
            "lld-link /dll /noentry /nodefaultlib /def:lib.def /delayload:late.dll lib.obj dep.lib late.lib " + flags);
  return folder.read("lib.dll");
}

std::string by_llvm(const BuildFolder& folder, const std::string& bytes, const std::string& flags) {
  folder.write("result", bytes);
  return folder.sh("llvm-readobj " + flags + " result");
}

uint64_t optional_header(const std::string& bytes) {
  return field_at(bytes, 0x3c, 4) + 24;
}

// The rest are for PE32+.
uint64_t directory_entry(const std::string& bytes, uint64_t index) {
  return optional_header(bytes) + 112 + 8 * index;
}

uint64_t section_header(const std::string& bytes, uint64_t index) {
  return directory_entry(bytes, 16) + 40 * index;
}

class PeOfEachMachine : public testing::TestWithParam<Machine> {};

INSTANTIATE_TEST_SUITE_P(, PeOfEachMachine,
                         testing::Values(amd64, Machine{"x86", "i686", "i386", 32},
                                         Machine{"arm64", "aarch64", "arm64", 64}),
                         [](const auto& row) { return row.param.arch; });

TEST_P(PeOfEachMachine, IsReadAndEdited) {
  const BuildFolder folder;
  const std::string bytes = link_dll(folder, GetParam(), "/debug");
  const Binary original = parse(bytes);
  EXPECT_EQ(original.platform.format, Format::pe);
  EXPECT_EQ(original.platform.arch, GetParam().arch);
  EXPECT_EQ(original.platform.bits, GetParam().bits);
  EXPECT_TRUE(original.loadable && original.dynamic);
  EXPECT_FALSE(original.program || original.confined_search || original.coff_symbols);
  EXPECT_THAT(original.needed, ElementsAre("dep.dll", "late.dll", "other.dll"));
  EXPECT_THAT(original.optional_needs, ElementsAre("late.dll", "other.dll"));
  EXPECT_THAT(original.reexported, ElementsAre("other.dll"));
  EXPECT_THAT(describe(original, original.imports),
              UnorderedElementsAre("by_name@dep.dll", "#7@dep.dll", "late@late.dll"));
  EXPECT_THAT(describe(original, original.exports), ElementsAre("PyInit_lib function", "lib_data data", "passed_on"));
  EXPECT_THAT(original.ordinals, ElementsAre(1, 4, 5));
  EXPECT_EQ(parse(bytes, Exports::python_entry_points).exports.size(), 1);

  const std::string too_long_for_padding = std::string(600, 'x') + ".dll";
  const struct {
    std::string dep, late;
    bool adds_section;
  } table[] = {
      {"dep-1a2b3c4d.dll", "late.dll", false},
      {"dep.dll", "late-1a2b3c4d.dll", false},
      {too_long_for_padding, "l.dll", true},
  };
  for (const auto& row : table) {
    SCOPED_TRACE(row.dep + " " + row.late);
    const std::string result = edited(bytes, {.renamed_needs = {{"dep.dll", row.dep}, {"late.dll", row.late}}});
    EXPECT_THAT(values_in(by_llvm(folder, result, "--coff-imports"), "  Name: "), ElementsAre(row.dep, row.late));
    const std::string details = by_llvm(folder, result, "--sections --coff-debug-directory");
    EXPECT_EQ(mentions_any(details, {"Name: .wyard"}), row.adds_section);
    EXPECT_THAT(values_in(details, "PDBFileName: "), ElementsAre(testing::EndsWith("lib.pdb")));
    const Binary binary = parse(result);
    EXPECT_THAT(describe(binary, binary.imports),
                UnorderedElementsAre("by_name@" + row.dep, "#7@" + row.dep, "late@" + row.late));
    EXPECT_EQ(describe(binary, binary.exports), describe(original, original.exports));
  }
  EXPECT_EQ(edited(bytes, {.renamed_needs = {{"absent.dll", "x.dll"}}, .widen_search = true}), bytes);
}

TEST(Pe, DependentLoadFlagsAreCleared) {
  const BuildFolder folder;
  const std::string bytes =
      link_dll(folder, amd64, "",
               "const unsigned short _load_config_used[56] __attribute__((aligned(8))) = {112, [39] = 0x800};");
  EXPECT_TRUE(parse(bytes).confined_search);
  const std::string result = edited(bytes, {.widen_search = true});
  EXPECT_FALSE(parse(result).confined_search);
  EXPECT_THAT(values_in(by_llvm(folder, bytes, "--coff-load-config"), "DependentLoadFlags: "), ElementsAre("0x800"));
  EXPECT_THAT(values_in(by_llvm(folder, result, "--coff-load-config"), "DependentLoadFlags: "), ElementsAre("0x0"));
}

TEST(Pe, ASignatureIsRemovedWithAWarning) {
  const BuildFolder folder;
  const std::string plain = link_dll(folder, amd64);
  const uint64_t entry = directory_entry(plain, 4);
  const std::string certified =
      with_field(with_field(plain, entry, 4, plain.size()), entry + 4, 4, 64) + std::string(64, 'C');
  const Changes changes{.renamed_needs = {{"dep.dll", "dep-1.dll"}}};
  EXPECT_EQ(edited(certified, changes), edited(plain, changes));
  EXPECT_THAT(patch_binary(MemorySource(certified), changes).warnings, ElementsAre(HasSubstr("Authenticode")));
}

// GNU ld sets a checksum and leaves a symbol table after the sections.
TEST(Pe, AProgramOfGnuLdKeepsItsSymbolsAndAValidChecksum) {
  const BuildFolder folder;
  link_dll(folder, amd64);
  folder.write("a.c", "int PyInit_lib(void); int start(void) { return PyInit_lib(); }");
  folder.sh("clang --target=x86_64-w64-mingw32 -c a.c; x86_64-linux-gnu-ld -m i386pep -e start a.o lib.dll -o a.exe");
  const std::string bytes = folder.read("a.exe");
  EXPECT_TRUE(parse(bytes).program && parse(bytes).coff_symbols);
  const auto is_checksum_valid = [](const std::string& file) {
    const std::string zeroed = with_field(file, optional_header(file) + 64, 4, 0);
    uint64_t sum = 0;
    for (size_t i = 0; i < zeroed.size(); i += 2) sum += field_at(zeroed, i, 2);
    return field_at(file, optional_header(file) + 64, 4) == (sum - 1) % 0xffff + 1 + file.size();
  };
  ASSERT_TRUE(is_checksum_valid(bytes));
  const std::string result = edited(bytes, {.renamed_needs = {{"lib.dll", std::string(600, 'k') + ".dll"}}});
  EXPECT_GT(result.size(), bytes.size());
  EXPECT_TRUE(is_checksum_valid(result));
  EXPECT_EQ(by_llvm(folder, result, "--symbols"), by_llvm(folder, bytes, "--symbols"));
}

TEST(Pe, ImpossibleEditsAreRefused) {
  const BuildFolder folder;
  const std::string bytes = link_dll(folder, amd64);
  for (const Changes& changes : {Changes{.soname = "a"}, {.removed_needs = {"dep.dll"}}, {.search_path = Strings{}}}) {
    EXPECT_THAT(test::error_of([&] { edited(bytes, changes); }), HasSubstr("only the names of the DLLs"));
  }
  const uint64_t section_count = field_at(bytes, optional_header(bytes) - 18, 2);
  const Damage table[] = {
      {"SizeOfImage", optional_header(bytes) + 56, 4, 1 << 20, "allows no section to be added"},
      {"the bytes after the section table", section_header(bytes, section_count), 1, 1, "its headers have no room"},
  };
  const Changes needs_section{.renamed_needs = {{"dep.dll", std::string(600, 'x')}}};
  for (const Damage& row : table) {
    const std::string unusual = with_field(bytes, row.offset, row.width, row.value);
    EXPECT_THAT(test::error_of([&] { edited(unusual, needs_section); }), HasSubstr(row.message)) << row.field;
  }
}

TEST(Pe, DamageIsReportedWithItsField) {
  const BuildFolder folder;
  const std::string bytes = link_dll(folder, amd64);
  const uint64_t optional = optional_header(bytes);
  // The linker puts these tables in the second section, .rdata.
  const auto table = [&](uint64_t index) {
    const uint64_t rdata = section_header(bytes, 1);
    return field_at(bytes, directory_entry(bytes, index), 4) - field_at(bytes, rdata + 12, 4) +
           field_at(bytes, rdata + 20, 4);
  };
  constexpr uint64_t far = 0x7fff0000;
  expect_each_is_refused(
      bytes,
      {
          {"e_lfanew", 0x3c, 4, far, "the PE signature is out of bounds"},
          {"Signature", optional - 24, 1, 'N', "there is no PE signature at offset"},
          {"SizeOfOptionalHeader", optional - 4, 2, 112, "the data directories is out of bounds"},
          {"Magic", optional, 2, 0x107, "the optional header's magic is 0x107"},
          {"SectionAlignment", optional + 32, 4, 0, "SectionAlignment 0x0"},
          {"FileAlignment", optional + 36, 4, 3, "FileAlignment 0x3 is not valid"},
          {"SizeOfHeaders", optional + 60, 4, far, "SizeOfHeaders is out of bounds"},
          {"PointerToRawData", section_header(bytes, 0) + 20, 4, far, "a section's data is out of bounds"},
          {"VirtualAddress", section_header(bytes, 1) + 12, 4, 0, "overlaps the one before it in memory"},
          {"the export table", directory_entry(bytes, 0), 4, far, "the export table is at address 0x7fff0000"},
          {"the import table", directory_entry(bytes, 1), 4, far, "an import descriptor is at address 0x7fff0000"},
          {"the load configuration", directory_entry(bytes, 10), 4, far, "the load configuration is at address"},
          {"the delay-load table", directory_entry(bytes, 13), 4, far, "a delay-load descriptor is at address"},
          {"NumberOfFunctions", table(0) + 20, 4, far, "the exports' addresses is out of bounds"},
          {"AddressOfNames", table(0) + 32, 4, far, "the exports' names is at address"},
          {"OriginalFirstThunk", table(1), 4, far, "an import lookup entry is at address"},
          {"Name", table(1) + 12, 4, far, "the name of an imported DLL is at address"},
      });
  EXPECT_EQ(parse(with_field(bytes, optional - 20, 2, 0x1c4)).platform.arch_fault, "no wheel tag covers machine 0x1c4");
  const std::set<std::string> fields = fields_missed_when_cut(bytes);
  EXPECT_THAT(fields,
              testing::IsSupersetOf({"e_lfanew", "the PE signature", "Machine", "SizeOfHeaders", "a section's data"}));
  EXPECT_FALSE(fields.contains("(no error)"));
}

}  // namespace
}  // namespace wheelyard::binary::pe
