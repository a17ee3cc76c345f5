// One table for each rule.

#include "check/rules/rules.hpp"

#include <gtest/gtest.h>

#include "base/text/json.hpp"
#include "rule_cases.hpp"
#include "wheel/rewrite.hpp"

namespace wheelyard::check {
namespace {

// The names of a module and a library on one system, for the cases that read the same on all.
struct System {
  std::string tag;
  std::string module;
  std::string library;
  std::string needed;       // the name by which that library is needed
  std::string own_folder;   // the search path that leads to a binary's own folder
  std::string import_of_f;  // from that library
};
const std::vector<System> systems = {
    {linux_tag, "d/e.so", "liba.so", "liba.so", "$ORIGIN", "f"},
    {windows_tag, "d/e.pyd", "a.dll", "a.dll", "", "f@a.dll"},
    {macos_tag, "d/e.so", "liba.dylib", "@rpath/liba.dylib", "@loader_path", "f@@rpath/liba.dylib"},
};
const std::string dylib = "@rpath/liba.dylib";
const std::string manylinux_tag = "cp312-cp312-manylinux_2_28_x86_64";

TEST(Rules, ArchiveStructure) {
  FakeWheel wheel(linux_tag, {});
  EXPECT_EQ(findings_of(rules::archive_structure, wheel.contents, {}), Strings{});
  wheel.contents.warnings = {"x is treated as data"};
  EXPECT_EQ(findings_of(rules::archive_structure, wheel.contents, {}), Strings{"W x is treated as data"});

  const wheel::Wheel padded(wheel.wheel.path(), std::make_shared<MemorySource>(read_file(wheel.wheel.path()) + "junk"));
  const Strings findings = findings_of(rules::archive_structure, wheel::scan(padded, {}), {});
  ASSERT_EQ(findings.size(), 1);
  EXPECT_TRUE(findings[0].starts_with("E "));
}

TEST(Rules, ConsistentNames) {
  const FakeWheel wheel("py3-none-any", {});
  EXPECT_EQ(findings_of(rules::consistent_names, wheel.contents, {}), Strings{});
  const wheel::Wheel renamed("demo-1.0-py2-none-any.whl", std::make_shared<InputFile>(wheel.wheel.path()));
  EXPECT_EQ(findings_of(rules::consistent_names, wheel::scan(renamed, {}), {}),
            Strings{"E the file name has the tags 'py2-none-any' but WHEEL has 'py3-none-any'"});
}

TEST(Rules, RecordMatches) {
  const FakeWheel wheel("py3-none-any", {text_file("a.py")});
  const wheel::Wheel rewritten(
      wheel::write_wheel(wheel.contents, {wheel.wheel.file_name()}, wheel.folder.path() / "out", {}));
  wheel::Contents contents = wheel::scan(rewritten, {});
  EXPECT_EQ(findings_of(rules::record_matches, contents, {}), Strings{});
  contents.members.front().sha256.front() ^= 1;
  EXPECT_EQ(findings_of(rules::record_matches, contents, {}), Strings{"E RECORD has the wrong hash for a.py"});
}

TEST(Rules, TrueTags) {
  expect_findings(
      rules::true_tags,
      {
          {"true", linux_tag, {{"e.so"}}, {}},
          {"false",
           "py3-none-linux_aarch64",
           {{"e.so"}},
           {"E the tag linux_aarch64 is false: e.so is for x86_64 with glibc"}},
          {"false", "py3-none-win_arm64", {{"e.pyd"}}, {"E the tag win_arm64 is false: e.pyd has no code for arm64"}},
          {"false",
           "py3-none-macosx_11_0_x86_64",
           {{"e.so"}},
           {"E the tag macosx_11_0_x86_64 is false: e.so has no code for x86_64"}},
          {"invalid", "py3-none-macosx_arm64", {{"e.so"}}, {"E its platform tag is not valid"}},
      });
}

TEST(Rules, CompatibleRequirements) {
  for (const System& system : systems) {
    expect_findings(rules::compatible_requirements,
                    {
                        {"admitted", system.tag, {}, {}, {}, {"core>=1"}},
                        {"not admitted",
                         system.tag,
                         {},
                         {"E demo 1.0 requires core>=2, which does not admit core 1.0"},
                         {},
                         {"core>=2"}},
                        {"for another Python", system.tag, {}, {}, {}, {"core>=2; python_version < '3.9'"}},
                        {.title = "by the provider",
                         .tag = system.tag,
                         .expected = {"E core 1.0 requires demo<1, which does not admit demo 1.0"},
                         .provider_requirements = {"demo<1"}},
                    });
  }
}

TEST(Rules, ExecutableStack) {
  const auto asks = [](binary::Binary& binary) { binary.executable_stack = true; };
  expect_findings(rules::executable_stack, {
                                               {"a module",
                                                linux_tag,
                                                {{.path = "e.so", .adjust = asks}},
                                                {"W e.so asks for an executable stack, so glibc 2.41 and later will "
                                                 "not load it; link it with -Wl,-z,noexecstack"}},
                                               {"a program", linux_tag, {{.path = "tool", .adjust = asks}}, {}},
                                           });
}

TEST(Rules, SegmentAlignment) {
  const auto skewed = [](const std::string& path, uint64_t page, bool is_empty) {
    const binary::SkewedSegment segment{page / 2, 0x20000, page, is_empty};
    return FakeFiles{{.path = path, .adjust = [=](binary::Binary& binary) { binary.skewed_segments = {segment}; }}};
  };
  const std::string small = " has a segment whose offset 0x800 and address 0x20000 disagree modulo a page of 4 KiB, ";
  expect_findings(
      rules::segment_alignment,
      {
          {"a module", linux_tag, skewed("e.so", 4096, true), {"E e.so" + small + "so it does not load"}},
          {"a program", linux_tag, skewed("tool", 4096, false), {"E tool" + small + "so it does not load"}},
          {"a program's empty one",
           linux_tag,
           skewed("tool", 4096, true),
           {"W tool" + small + "which some systems refuse"}},
          {"only for large pages",
           linux_tag,
           skewed("e.so", 65536, false),
           {"W e.so has a segment whose offset 0x8000 and address 0x20000 disagree modulo a page of 64 KiB, which some "
            "systems refuse"}},
          {"aligned", linux_tag, {{"e.so"}}, {}},
      });
}

TEST(Rules, InstructionSet) {
  const FakeFile v3 = {.path = "e.so", .adjust = [](auto& binary) { binary.platform.isa_level = 3; }};
  expect_findings(rules::instruction_set,
                  {
                      {"promised",
                       manylinux_tag,
                       {v3},
                       {"W e.so needs the x86_64_v3 instruction set, which the tag does not promise"}},
                      {"baseline", manylinux_tag, {{"e.so"}}, {}},
                      {"no promise", linux_tag, {v3}, {}},
                  });
}

TEST(Rules, SystemSymbolVersions) {
  const FakeFile future = {"e.so", {"libstdc++.so.6"}, "", {"f@libstdc++.so.6@GLIBCXX_3.4.99"}};
  const std::string newest = audit::policies_for(audit::Libc::glibc, "x86_64").back().name;
  expect_findings(rules::system_symbol_versions,
                  {
                      {"unknown",
                       linux_tag,
                       {future},
                       {"E e.so needs GLIBCXX_3.4.99 from libstdc++.so.6, which not even " + newest + " has"}},
                      {"known", linux_tag, {{"e.so", {"libc.so.6"}, "", {"f@libc.so.6@GLIBC_2.34"}}}, {}},
                      {"a provider ships the library", linux_tag, {future}, {}, {{"core/libstdc++.so.6"}}},
                      {"left to true_tags", manylinux_tag, {future}, {}},
                  });
}

TEST(Rules, MissingLibrary) {
  for (const System& system : systems) {
    const FakeFile module = {system.module, {system.needed}, system.own_folder};
    const std::string missing = system.module + " needs " + system.needed + ", which nothing provides";
    expect_findings(rules::missing_library,
                    {
                        {"missing", system.tag, {module}, {"E " + missing}},
                        {"in the wheel", system.tag, {module, {"d/" + system.library}}, {}},
                        {"in a provider, whose own needs are not judged",
                         system.tag,
                         {module},
                         {},
                         {{"core/" + system.library, {"gone"}}}},
                        {.title = "provided", .tag = system.tag, .files = {module}, .provided = {system.library}},
                    });
    if (system.tag == linux_tag) continue;
    const auto make_optional = [](binary::Binary& binary) { binary.optional_needs = binary.needed; };
    expect_findings(rules::missing_library, {{"optional",
                                              system.tag,
                                              {{system.module, {system.needed}, "", {}, {}, make_optional}},
                                              {"W " + missing + "; it loads without it"}}});
  }
}

TEST(Rules, LibpythonLink) {
  const Strings libpython = {"libpython3.12.so"};
  const std::string fault = " needs libpython3.12.so, which many Pythons do not have";
  expect_findings(rules::libpython_link,
                  {
                      {"a module", linux_tag, {{"e.so", libpython}}, {"E e.so" + fault}},
                      {"a program", linux_tag, {{"tool", libpython}}, {"W tool" + fault}},
                      {"a library that nothing loads", linux_tag, {{"liba.so", libpython}}, {"W liba.so" + fault}},
                      {"Android", "cp312-cp312-android_24_x86_64", {{"e.so", libpython}}, {}},
                  });
}

TEST(Rules, UnreachableLibrary) {
  for (const System& system : systems) {
    const FakeFile module = {system.module, {system.needed}, system.own_folder};
    expect_findings(rules::unreachable_library,
                    {
                        {"beside it", system.tag, {module, {"d/" + system.library}}, {}},
                        {"a provider loads it first", system.tag, {module}, {}, {{"core/" + system.library}}},
                    });
  }
  const std::string script = "demo-1.0.data/scripts/tool";
  const std::string risk = "; it works only if that is loaded first";
  const std::string elf = " needs liba.so, but its search path does not lead to ";
  const std::string macho = " needs @rpath/liba.dylib, which does not lead to ";
  const FakeFile loads_it = text_file("d/__init__.py", "ctypes.CDLL('liba')");
  expect_findings(
      rules::unreachable_library,
      {
          {"elsewhere", linux_tag, {{"d/e.so", {"liba.so"}}, {"l/liba.so"}}, {"E d/e.so" + elf + "l/liba.so"}},
          {"Python may load it",
           linux_tag,
           {{"d/e.so", {"liba.so"}}, {"l/liba.so"}, loads_it},
           {"W d/e.so" + elf + "l/liba.so" + risk}},
          {"another module loads it",
           linux_tag,
           {{"d/e.so", {"liba.so"}}, {"l/liba.so"}, {"l/f.so", {"liba.so"}, "$ORIGIN"}},
           {"W d/e.so" + elf + "l/liba.so" + risk}},
          {"a plug-in",
           linux_tag,
           {{"d/libp.so", {"liba.so"}}, {"l/liba.so"}},
           {"W d/libp.so" + elf + "l/liba.so" + risk}},
          {"a command",
           linux_tag,
           {{script, {"liba.so"}}},
           {"E " + script + elf + "core/liba.so (core 1.0)"},
           {{"core/liba.so"}}},

          {"elsewhere",
           windows_tag,
           {{"d/e.pyd", {"a.dll"}}, {"l/a.dll"}},
           {"E d/e.pyd needs a.dll, but nothing makes Windows look for it at l/a.dll"}},
          {"Python may name the folder", windows_tag, {{"d/e.pyd", {"a.dll"}}, {"l/a.dll"}, loads_it}, {}},
          {"a DLL's own import", windows_tag, {{"d/b.dll", {"a.dll"}}, {"l/a.dll"}}, {}},

          {"elsewhere", macos_tag, {{"d/e.so", {dylib}}, {"l/liba.dylib"}}, {"E d/e.so" + macho + "l/liba.dylib"}},
          {"Python may load it",
           macos_tag,
           {{"d/e.so", {dylib}}, {"l/liba.dylib"}, loads_it},
           {"W d/e.so" + macho + "l/liba.dylib" + risk}},
          {"a command",
           macos_tag,
           {{script, {dylib}}},
           {"E " + script + macho + "core/liba.dylib (core 1.0)"},
           {{"core/liba.dylib"}}},
          {"a provider's library under another install name",
           macos_tag,
           {{"d/e.so", {"/opt/liba.dylib"}}},
           {"E d/e.so needs /opt/liba.dylib, which does not lead to core/liba.dylib (core 1.0)"},
           {{"core/liba.dylib"}}},
          {"the C++ runtime",
           macos_tag,
           {{"d/e.so", {"@rpath/libc++.1.dylib"}}},
           {"W d/e.so needs @rpath/libc++.1.dylib, but its search path does not lead to /usr/lib"}},
      });
}

TEST(Rules, LibraryArchitecture) {
  const auto universal = [](binary::Binary& binary) {
    binary.slices = {binary, binary};
    binary.slices[0].platform.arch = "x86_64";
  };
  const std::string tag = "cp312-cp312-macosx_11_0_universal2";
  const FakeFile module = {"e.so", {dylib}, "@loader_path", {"f@" + dylib}, {}, universal};
  expect_findings(
      rules::library_architecture,
      {
          {"thin", tag, {module, {"liba.dylib"}}, {"E e.so needs liba.dylib, which has no code for x86_64"}},
          {"universal", tag, {module, {.path = "liba.dylib", .adjust = universal}}, {}},
          {"not promised", macos_tag, {module, {"liba.dylib"}}, {}},
      });
}

TEST(Rules, UnrequiredProvider) {
  for (const System& system : systems) {
    const FakeFiles modules = {{system.module, {system.needed}}, {"other/" + system.module, {system.needed}}};
    const FakeFiles core = {{"core/" + system.library}};
    expect_findings(
        rules::unrequired_provider,
        {
            {"required", system.tag, modules, {}, core},
            {"reported once",
             system.tag,
             modules,
             {"W " + system.module + " needs " + system.needed + " from core 1.0, which the wheel does not require"},
             core,
             {}},
            {"unused", system.tag, {{system.module}}, {}, core, {}},
        });
  }
}

TEST(Rules, ProviderPython) {
  for (const System& system : systems) {
    const FakeFiles module = {{system.module, {system.needed}}};
    const FakeFiles core = {{"core/" + system.library}};
    const std::string older = replace_all(system.tag, "cp312", "cp311");
    const std::string warning = "W " + system.module + " needs " + system.needed +
                                " from core 1.0, of which only a wheel for another Python was given: " + older;
    expect_findings(rules::provider_python, {
                                                {"the same", system.tag, module, {}, core},
                                                {"the stable ABI",
                                                 system.tag,
                                                 module,
                                                 {},
                                                 core,
                                                 {"core"},
                                                 replace_all(system.tag, "cp312-cp312", "cp39-abi3")},
                                                {"another", system.tag, module, {warning}, core, {"core"}, older},
                                            });
  }
}

TEST(Rules, LibrarySymbolVersions) {
  const FakeFiles module = {{"e.so", {"liba.so"}, "", {"f@liba.so@A_2"}}};
  const auto exporting = [](const std::string& symbol) {
    return FakeFiles{{.path = "core/liba.so", .exports = {symbol}}};
  };
  expect_findings(rules::library_symbol_versions,
                  {
                      {"defined", linux_tag, module, {}, exporting("f@A_2")},
                      {"older",
                       linux_tag,
                       module,
                       {"E e.so needs version A_2, but core/liba.so (core 1.0) ends at A_1"},
                       exporting("f@A_1")},
                      {"no versions",
                       linux_tag,
                       module,
                       {"E e.so needs version A_2, but core/liba.so (core 1.0) has no versions, so glibc aborts"},
                       exporting("f")},
                  });
}

TEST(Rules, UndefinedSymbol) {
  for (const System& system : systems) {
    const FakeFile module = {system.module, {system.needed}, "", {system.import_of_f}};
    FakeFile weak = module;
    weak.adjust = [](binary::Binary& binary) { binary.imports[0].weak = true; };
    const FakeFile empty = {"core/" + system.library};
    const std::string source = system.tag == linux_tag ? "" : " from " + system.library;
    expect_findings(rules::undefined_symbol,
                    {
                        {"defined", system.tag, {module}, {}, {{.path = empty.path, .exports = {"f"}}}},
                        {"undefined", system.tag, {module}, {"E " + system.module + " needs f" + source}, {empty}},
                        {"weak", system.tag, {weak}, {}, {empty}},
                        {.title = "provided",
                         .tag = system.tag,
                         .files = {module},
                         .expected = {"U " + system.module + " f"},
                         .provided = {system.library}},
                    });
  }
  const FakeFile uses_f = {"e.so", {}, "", {"f"}};
  const FakeFile has_f = {.path = "l/libb.so", .exports = {"f"}};
  const auto reexports = [](binary::Binary& binary) { binary.reexported = binary.needed; };
  expect_findings(
      rules::undefined_symbol,
      {
          {"Python's", linux_tag, {{"e.so", {}, "", {"PyErr_Clear", "PyArray_API"}}}, {"E e.so needs PyArray_API"}},
          {"in any loaded library",
           linux_tag,
           {{"e.so", {"liba.so"}, "", {"f"}}},
           {},
           {{"core/liba.so", {"libb.so"}}, has_f}},
          {"another version",
           linux_tag,
           {{"e.so", {"libb.so"}, "", {"f@libb.so@B_2"}}},
           {"E e.so needs f@B_2"},
           {{.path = "l/libb.so", .exports = {"f@B_1"}}}},
          {"in the wheel, not linked", linux_tag, {uses_f, has_f}, {"E e.so needs f"}},
          {"the same, with RTLD_GLOBAL",
           linux_tag,
           {uses_f, has_f, text_file("a.py", "RTLD_GLOBAL")},
           {"W e.so needs f"}},
          {"in a provider that is not linked at all", linux_tag, {uses_f}, {"W e.so needs f"}, {has_f}},
          {"in another library of a linked provider",
           linux_tag,
           {{"e.so", {"liba.so"}, "", {"f"}}},
           {"E e.so needs f"},
           {{"core/liba.so"}, has_f}},
          {"a present namespace, despite an absent library",
           linux_tag,
           {{"e.so", {"liba.so", "libcuda.so.1"}, "", {"_ZN2fw1fEv", "cuInit"}}},
           {"E e.so needs fw::f()", "U e.so cuInit"},
           {{.path = "core/liba.so", .exports = {"_ZN2fw1gEv"}}}},

          {"only in the named library",
           windows_tag,
           {{"e.pyd", {"a.dll", "b.dll"}, "", {"f@a.dll"}}, {"a.dll"}, {.path = "b.dll", .exports = {"f"}}},
           {"E e.pyd needs f from a.dll"}},
          {"by ordinal",
           windows_tag,
           {{"e.pyd", {"a.dll"}, "", {"#3@a.dll", "#7@a.dll"}},
            {.path = "a.dll", .adjust = [](auto& binary) { binary.ordinals = {3}; }}},
           {"E e.pyd needs ordinal 7 from a.dll"}},

          {"re-exported",
           macos_tag,
           {{"e.so", {dylib}, "@loader_path", {"f@" + dylib}},
            {"liba.dylib", {"@rpath/libb.dylib"}, "", {}, {}, reexports},
            {.path = "libb.dylib", .exports = {"f"}}},
           {}},
          {"dynamic lookup",
           macos_tag,
           {{"e.so", {}, "", {"PyErr_Clear", "f", "g"}}, {.path = "libb.dylib", .exports = {"f"}}},
           {"U e.so g"}},
      });
}

TEST(Reporter, KeepsTheUnverifiedOfEachWheelSortedByFile) {
  CheckResult result;
  for (const char* name : {"z.whl", "a.whl"}) {
    Reporter reporter(name, result);
    for (const char* file : {"b.so", "a.so", "b.so"}) reporter.unverified(file, "f", {"libx.so"});
  }
  Strings entries;
  for (const Unverified& entry : result.unverified) entries.push_back(entry.wheel + " " + entry.file);
  EXPECT_EQ(entries, (Strings{"z.whl a.so", "z.whl b.so", "a.whl a.so", "a.whl b.so"}));
}

TEST(Finding, EachKindHasItsNameInTheJson) {
  for (const auto& [kind, name] : std::map<Kind, std::string>{
           {Kind::archive, "archive"},
           {Kind::naming, "naming"},
           {Kind::record, "record"},
           {Kind::tag, "tag"},
           {Kind::requirement, "requirement"},
           {Kind::library, "library"},
           {Kind::version, "version"},
           {Kind::symbol, "symbol"},
       }) {
    const CheckResult result{.findings = {{.kind = kind}}};
    EXPECT_EQ(check_json(result, {})["findings"][0]["kind"].get<std::string>(), name);
  }
}

}  // namespace
}  // namespace wheelyard::check
