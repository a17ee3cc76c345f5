// Where each loader finds a needed library. A result reads "NAME: FILE", with a "?" if the system's loader would not
// get there, or "NAME: STATE".

#include <gtest/gtest.h>

#include <array>

#include "audit/linux/ldso_loader.hpp"
#include "audit/linux/survey.hpp"
#include "audit/whole_wheel.hpp"
#include "support/errors.hpp"
#include "support/fake_wheels.hpp"

namespace wheelyard::audit {
namespace {

using namespace test;

struct SearchCase {
  std::string title;
  FakeFiles wheel;
  Strings expected;
  FakeFiles machine;
  FakeFiles provider;
  SearchOptions options;
};

Strings results_of(const Graph& graph, bool marks_unreachable = true) {
  constexpr std::array states = {"found", "missing", "system", "python", "excluded", "driver", "stub"};
  Strings results;
  for (const Need& need : graph.needs()) {
    if (need.name == glibc_loader) continue;
    const std::string mark = marks_unreachable && !need.found_by_loader ? "?" : "";
    const bool found = need.state == Need::State::found;
    results.push_back(need.name + ": " +
                      (found ? need.library->name + mark : states.at(static_cast<size_t>(need.state))));
  }
  return results;
}

void for_other_arch(binary::Binary& binary) {
  binary.platform.arch = "other";
  binary.platform.machine = 1;
}

TEST(LdsoLoader, SearchesAsLdsoDoes) {
  const std::vector<SearchCase> cases = {
      {"breadth first",
       {{"d/e.so", {"liba.so", "libb.so"}, "$ORIGIN"}, {"d/liba.so", {"libx.so"}}, {"d/libb.so"}},
       {"liba.so: d/liba.so", "libb.so: d/libb.so", "libx.so: missing"}},
      {"RPATH is inherited",
       {{"d/e.so", {"liba.so"}, "$ORIGIN/l"}, {"d/l/liba.so", {"libb.so"}}, {"d/l/libb.so"}},
       {"liba.so: d/l/liba.so", "libb.so: d/l/libb.so"}},
      {"RUNPATH is not",
       {{"d/e.so", {"liba.so"}, "$ORIGIN/l", {}, {}, as_runpath}, {"d/l/liba.so", {"libb.so"}}, {"d/l/libb.so"}},
       {"liba.so: d/l/liba.so", "libb.so: d/l/libb.so?"}},
      {"a name is resolved once",
       {{"d/e.so", {"liba.so", "libb.so"}, "$ORIGIN"},
        {"d/liba.so", {"libb.so"}, "$ORIGIN/l"},
        {"d/libb.so"},
        {"d/l/libb.so"}},
       {"liba.so: d/liba.so", "libb.so: d/libb.so"}},
      {"another architecture is skipped",
       {{"d/e.so", {"liba.so"}, "$ORIGIN/x:$ORIGIN"}, {"d/x/liba.so", {}, "", {}, {}, for_other_arch}, {"d/liba.so"}},
       {"liba.so: d/liba.so"}},
      {"a provider's copy comes before the wheel's unreachable one",
       {{"d/e.so", {"liba.so"}}, {"d/l/liba.so"}},
       {"liba.so: core/liba.so?"},
       {},
       {{"core/stubs/liba.so"}, {"core/liba.so"}}},
      {"a search path leads into a provider",
       {{"d/e.so", {"liba.so"}, "$ORIGIN/../core"}},
       {"liba.so: core/liba.so"},
       {},
       {{"core/liba.so"}}},
      {"by soname",
       {{"d/e.so", {"liba.so.1"}}},
       {"liba.so.1: core/liba.so.1.2?"},
       {},
       {{.path = "core/liba.so.1.2", .adjust = [](auto& binary) { binary.soname = "liba.so.1"; }}}},
      {"what users have",
       {{"d/e.so", {"libm.so.6", "libpython3.12.so.1.0", "libcuda.so.1", "libsdk.so"}}},
       {"libm.so.6: system", "libpython3.12.so.1.0: python", "libcuda.so.1: excluded", "libsdk.so: excluded"},
       {},
       {},
       {.provided = {"libsdk*"}}},
      {"a missing filtee is no need",
       {{.path = "d/e.so",
         .search_path = "$ORIGIN",
         .adjust = [](auto& binary) { binary.filtees = {"libx.so", "liba.so"}; }},
        {"d/liba.so"}},
       {"liba.so: d/liba.so"}},
  };
  for (const SearchCase& row : cases) {
    const FakeWheel wheel(linux_tag, row.wheel);
    const FakeWheel provider(linux_tag, row.provider, {}, "core");
    LdsoLoader loader(wheel.contents, {&provider.package}, *tag_policy_of(wheel.contents), row.options.provided, 1);
    EXPECT_EQ(results_of(loader.trace_wheel().front()), row.expected) << row.title;
  }
}

TEST(AuditwheelLoader, SearchesAsAuditwheelDoes) {
  const FakeFile uses_a = {"d/e.so", {"liba.so"}};
  const std::vector<SearchCase> cases = {
      {"depth first",
       {{"d/e.so", {"liba.so", "libb.so"}}},
       {"liba.so: /path/liba.so", "libx.so: missing", "libb.so: /usr/lib/libb.so"},
       {{"/path/liba.so", {"libx.so"}}, {"/usr/lib/libb.so"}}},
      {"RPATH comes before the library path",
       {{"d/e.so", {"liba.so"}, "/own"}},
       {"liba.so: /own/liba.so"},
       {{"/own/liba.so"}, {"/path/liba.so"}}},
      {"the library path comes before the system",
       {uses_a},
       {"liba.so: /path/liba.so"},
       {{"/usr/lib/liba.so"}, {"/path/liba.so"}}},
      {"ld.so.conf and its includes",
       {uses_a},
       {"liba.so: /opt/liba.so"},
       {text_file("/etc/ld.so.conf", "include conf.d/*\n"),
        text_file("/etc/conf.d/a", "/opt # note\n"),
        {"/opt/liba.so"}}},
      {"a linker script is skipped",
       {uses_a},
       {"liba.so: /usr/lib/liba.so"},
       {text_file("/path/liba.so"), {"/usr/lib/liba.so"}}},
      {"the wheel's copy wins off the search path",
       {uses_a, {"d/l/liba.so"}},
       {"liba.so: d/l/liba.so"},
       {{"/path/liba.so"}}},
      {"of two builds, the one that the search path suggests",
       {{"d/e.so", {"liba.so"}, "/build/cuda"}, {"d/cpu/liba.so"}, {"d/cuda/liba.so"}},
       {"liba.so: d/cuda/liba.so"}},
      {"of two builds with no such sign, neither",
       {uses_a, {"d/cpu/liba.so"}, {"d/cuda/liba.so"}},
       {"liba.so: missing"}},
      {"a provider wins, and is not searched further",
       {uses_a},
       {"liba.so: core/liba.so"},
       {{"/path/liba.so"}},
       {{"core/liba.so", {"libx.so"}}}},
      {"a stub alone", {{"d/e.so", {"liba.so"}, "/sdk/stubs"}}, {"liba.so: stub"}, {{"/sdk/stubs/liba.so"}}},
      {"a stub and the real one",
       {{"d/e.so", {"liba.so"}, "/sdk/stubs"}},
       {"liba.so: /path/liba.so"},
       {{"/sdk/stubs/liba.so"}, {"/path/liba.so"}}},
      {"a driver", {{"d/e.so", {"libcuda.so.1"}}}, {"libcuda.so.1: driver"}, {{"/path/libcuda.so.1"}}},
      {"a driver to bundle",
       {{"d/e.so", {"libcuda.so.1"}}},
       {"libcuda.so.1: /path/libcuda.so.1"},
       {{"/path/libcuda.so.1"}},
       {},
       {.bundle = {"libcuda*"}}},
      {"excluded by path", {uses_a}, {"liba.so: excluded"}, {{"/path/liba.so"}}, {}, {.exclude = {"/path/*"}}},
      {"a cycle",
       {uses_a},
       {"liba.so: /path/liba.so", "libb.so: /path/libb.so"},
       {{"/path/liba.so", {"libb.so"}}, {"/path/libb.so", {"liba.so"}}}},
  };
  for (const SearchCase& row : cases) {
    const FakeWheel wheel(linux_tag, row.wheel);
    const FakeWheel provider(linux_tag, row.provider, {}, "core");
    FakeMachine machine(row.machine, {"/path"});
    const Survey survey =
        survey_wheel(wheel.contents, machine, {row.options.exclude, row.options.bundle, {&provider.package}, true});
    EXPECT_EQ(results_of(survey.graphs.front(), false), row.expected) << row.title;
  }
}

void expect_whole_wheel_results(const std::string& tag, const std::vector<SearchCase>& cases) {
  for (SearchCase row : cases) {
    const FakeWheel wheel(tag, row.wheel);
    const FakeWheel provider(tag, row.provider, {}, "core");
    FakeMachine machine(row.machine);
    row.options.folders = {"/path"};
    const auto loader = whole_wheel_loader(wheel.contents, {&provider.package}, &machine, row.options);
    EXPECT_EQ(results_of(loader->trace()), row.expected) << row.title;
  }
}

TEST(WindowsLoader, SearchesByName) {
  const FakeFile uses_a = {"d/e.pyd", {"a.dll"}};
  expect_whole_wheel_results(
      windows_tag,
      {
          {"beside the module, in any case", {{"d/e.pyd", {"A.DLL"}}, {"d/a.dll"}}, {"A.DLL: d/a.dll"}},
          {"the nearest copy", {uses_a, {"x/a.dll"}, {"d/l/a.dll"}}, {"a.dll: d/l/a.dll?"}},
          {"the wheel before a provider", {uses_a, {"x/a.dll"}}, {"a.dll: x/a.dll?"}, {}, {{"core/a.dll"}}},
          {"a provider before the machine, and its needs only among providers",
           {uses_a},
           {"a.dll: core/a.dll?", "b.dll: missing"},
           {{"/path/a.dll"}, {"/path/b.dll"}},
           {{"core/a.dll", {"b.dll"}}}},
          {"a name without an extension", {{"d/e.pyd", {"a"}}}, {"a: /path/A.dll?"}, {{"/path/A.dll"}}},
          {"another architecture is skipped",
           {uses_a},
           {"a.dll: missing"},
           {{"/path/a.dll", {}, "", {}, {}, for_other_arch}}},
          {"what users have",
           {{"d/e.pyd", {"KERNEL32.dll", "python312.dll", "nvcuda.dll", "sdk.dll"}}},
           {"KERNEL32.dll: system", "python312.dll: system", "nvcuda.dll: driver", "sdk.dll: excluded"},
           {},
           {},
           {.exclude = {"SDK*"}}},
          {"provided only if missing",
           {{"d/e.pyd", {"a.dll", "b.dll"}}, {"d/a.dll"}},
           {"a.dll: d/a.dll", "b.dll: excluded"},
           {},
           {},
           {.provided_if_missing = {"*.dll"}}},
          {"a DLL that no module loads", {{"d/e.pyd"}, {"d/a.dll", {"b.dll"}}}, {}},
          {"the same, with all DLLs",
           {{"d/e.pyd"}, {"d/a.dll", {"b.dll"}}},
           {"b.dll: missing"},
           {},
           {},
           {.all_dlls = true}},
          {"an included DLL",
           {{"d/e.pyd"}},
           {"b.dll: missing"},
           {{"/path/a.dll", {"b.dll"}}},
           {},
           {.include = {"a.dll"}}},
      });
}

TEST(MacosLoader, SearchesAsDyldDoesAndThenByName) {
  const std::string a = "@rpath/liba.dylib";
  const std::string b = "@rpath/libb.dylib";
  const FakeFiles inheriting = {{"d/e.so", {a}, "@loader_path/l"}, {"d/l/liba.dylib", {b}}, {"d/l/libb.dylib"}};
  FakeFiles also_without_path = inheriting;
  also_without_path.push_back({"d/f.so", {"@loader_path/l/liba.dylib"}});
  expect_whole_wheel_results(
      macos_tag,
      {
          {"LC_RPATH is inherited", inheriting, {a + ": d/l/liba.dylib", b + ": d/l/libb.dylib"}},
          {"but not from every root",
           also_without_path,
           {a + ": d/l/liba.dylib", b + ": d/l/libb.dylib?", "@loader_path/l/liba.dylib: d/l/liba.dylib"}},
          {"the wheel's copy wins off the search path",
           {{"d/e.so", {"/opt/liba.dylib"}}, {"d/liba.dylib"}},
           {"/opt/liba.dylib: d/liba.dylib?"},
           {{"/opt/liba.dylib"}}},
          {"the folders come before an absolute name",
           {{"d/e.so", {"/opt/liba.dylib"}}},
           {"/opt/liba.dylib: /path/liba.dylib?"},
           {{"/opt/liba.dylib"}, {"/path/liba.dylib"}}},
          {"but after LC_RPATH",
           {{"d/e.so", {a}, "/opt"}},
           {a + ": /opt/liba.dylib?"},
           {{"/opt/liba.dylib"}, {"/path/liba.dylib"}}},
          {"a framework",
           {{"d/e.so", {"/x/A.framework/Versions/1/A"}}},
           {"/x/A.framework/Versions/1/A: /path/A.framework/Versions/1/A?"},
           {{"/path/A.framework/Versions/1/A"}}},
          {"@executable_path",
           {{"d/e.so", {"@executable_path/liba.dylib"}}},
           {"@executable_path/liba.dylib: /app/liba.dylib?"},
           {{"/app/liba.dylib"}},
           {},
           {.executable_path = "/app"}},
          {"what users have",
           {{"d/e.so",
             {"/usr/lib/libz.1.dylib", "@rpath/libc++.1.dylib", "/opt/libpython3.12.dylib", "/sdk/liba.dylib"}}},
           {"/usr/lib/libz.1.dylib: system", "@rpath/libc++.1.dylib: system", "/opt/libpython3.12.dylib: python",
            "/sdk/liba.dylib: excluded"},
           {},
           {},
           {.exclude = {"sdk/"}}},
          {"a program may bring its own Python",
           {{"d/tool", {"/opt/libpython3.12.dylib"}}},
           {"/opt/libpython3.12.dylib: /opt/libpython3.12.dylib?"},
           {{"/opt/libpython3.12.dylib"}}},
      });
}

TEST(WindowsLoader, WarnsOfPatternsThatMatchNothing) {
  const FakeWheel wheel(windows_tag, {{"d/e.pyd", {"KERNEL32.dll", "nvcuda.dll", "sdk64.dll"}}});
  for (const auto& [options, expected] : std::vector<std::pair<SearchOptions, Strings>>{
           {{.exclude = {"sdk*", "SDK64.dll", "kernel32.dll"}}, {}},
           {{.exclude = {"sdk"}}, {"EXCLUDE sdk matched nothing; the wheel needs sdk64.dll"}},
           {{.exclude = {"sdk"}, .provided = {"other.dll"}},
            {"EXCLUDE sdk matched nothing; the wheel needs sdk64.dll"}},
           {{.bundle = {"nvcuda.dll", "sdk64.dll"}}, {"BUNDLE sdk64.dll matched nothing that would be left out"}},
       }) {
    const auto loader = whole_wheel_loader(wheel.contents, {}, nullptr, options);
    loader->trace();
    Strings warnings;
    for (const Message& warning : loader->warnings())
      warnings.push_back(warning.spell({{Setting::exclude, "EXCLUDE"}, {Setting::bundle, "BUNDLE"}}));
    EXPECT_EQ(warnings, expected);
  }
}

TEST(Graph, TellsWhatLedToANeed) {
  const FakeWheel wheel(windows_tag, {{"d/e.pyd", {"A.DLL"}}, {"d/a.dll", {"b.dll"}}, {"d/f.pyd"}});
  const auto loader = whole_wheel_loader(wheel.contents, {}, nullptr, {});
  const Graph graph = loader->trace();
  EXPECT_EQ(graph.chain_to(graph.needs().back()), "d/e.pyd -> a.dll -> b.dll");
  EXPECT_EQ(graph.closure(*graph.roots().front()).size(), 2);
  EXPECT_EQ(graph.closure(*graph.roots().back()).size(), 1);
}

TEST(AuditwheelLoader, LimitsTheNumberOfLibraries) {
  FakeFile module{"d/e.so"};
  for (int i = 0; i <= 2000; ++i) module.needs.push_back("libpython3." + std::to_string(i) + ".so");
  const FakeWheel wheel(linux_tag, {module});
  FakeMachine machine({});
  EXPECT_EQ(error_of([&] { survey_wheel(wheel.contents, machine, {}); }),
            "d/e.so needs more than 2000 libraries, which is the limit");
}

}  // namespace
}  // namespace wheelyard::audit
