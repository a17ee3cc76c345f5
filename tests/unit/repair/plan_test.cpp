// What a repair plans on each system. A plan is compared as the lines of `--dry-run`, with "#" for each hash, and then
// its warnings. A refusal is compared as the first line of its message.

#include "repair/linux/plan.hpp"

#include <gtest/gtest.h>

#include <regex>

#include "audit/whole_wheel.hpp"
#include "repair/plan_steps.hpp"
#include "repair/repair.hpp"
#include "repair/windows/dll_search_code.hpp"
#include "support/fake_wheels.hpp"

namespace wheelyard::repair {
namespace {

using namespace test;

struct PlanCase {
  std::string title;
  FakeFiles wheel;
  FakeFiles machine;  // /path is searched
  Strings expected;
  std::function<void(Options&)> configure;
  FakeFiles provider;
};

const audit::SettingNames names = {{Setting::exclude, "EXCLUDE"},
                                   {Setting::plat, "PLAT"},
                                   {Setting::lib_sdir, "LIB_SDIR"},
                                   {Setting::no_mangle, "NO_MANGLE"},
                                   {Setting::require_archs, "REQUIRE_ARCHS"}};

Plan plan_of(const std::string& tag, const PlanCase& row) {
  const FakeWheel wheel(tag, row.wheel);
  const FakeWheel provider(tag, row.provider, {}, "core");
  FakeMachine machine(row.machine, {"/path"});
  Options options{.system = machine.options(), .threads = 1};
  if (row.configure) row.configure(options);
  if (wheel.format() == binary::Format::elf) {
    const audit::Survey survey =
        audit::survey_wheel(wheel.contents, machine, {options.exclude, options.bundle, {&provider.package}, true});
    return plan_linux_wheel(wheel.contents, survey, machine.files(), options);
  }
  const auto loader = audit::whole_wheel_loader(wheel.contents, {&provider.package}, &machine, options.full_search());
  return plan_whole_wheel(
      {wheel.contents, loader->trace(), audit::archs_of(wheel.wheel.name()), machine.files(), options},
      loader->warnings(), wheel.format() == binary::Format::pe ? plan_windows_links : plan_macos_links);
}

void expect_plans(const std::string& tag, const std::vector<PlanCase>& cases) {
  const std::regex hash("-[0-9a-f]{8,32}\\.");
  const std::regex wheel_path("\"/.*\\.whl\"");
  for (const PlanCase& row : cases) {
    Strings lines;
    try {
      const Plan plan = audit::with_setting_names(names, [&] { return plan_of(tag, row); });
      lines = describe_plan(plan, true);
      for (const Message& warning : plan.warnings) lines.push_back("warning: " + warning.spell(names));
    } catch (const Error& error) {
      lines = {"refused: " + std::regex_replace(split_lines(error.what()).front(), wheel_path, "WHEEL")};
    }
    for (std::string& line : lines) line = std::regex_replace(std::string(trim(line)), hash, "-#.");
    EXPECT_EQ(lines, row.expected) << row.title;
  }
}

TEST(LinuxPlan, BundlesLinksOrLeavesOutEachLibrary) {
  const FakeFile uses_a = {"demo/e.so", {"liba.so"}};
  const FakeFiles has_a = {{"/path/liba.so"}};
  expect_plans(
      linux_tag,
      {
          {"a chain is bundled and renamed",
           {{"demo/e.so", {"liba.so", "libm.so.6"}, "/build"}},
           {{"/path/liba.so", {"libb.so.2"}}, {"/path/libb.so.2"}},
           {"bundle /path/liba.so as demo.libs/liba-#.so", "for demo/e.so -> liba.so", "set SONAME to liba-#.so",
            "need libb-#.so.2 instead of libb.so.2", "set RPATH to $ORIGIN",
            "bundle /path/libb.so.2 as demo.libs/libb-#.so.2", "for demo/e.so -> liba.so -> libb.so.2",
            "set SONAME to libb-#.so.2", "clear the search path", "remove '/build' from the search path of demo/e.so",
            "patch demo/e.so", "need liba-#.so instead of liba.so", "set RPATH to $ORIGIN/../demo.libs"}},
          {"a wheel that works is left alone", {{"demo/e.so", {"liba.so"}, "$ORIGIN"}, {"demo/liba.so"}}, has_a, {}},
          {"the wheel's own copy is reused",
           {uses_a, {"demo/l/liba.so"}},
           has_a,
           {"patch demo/e.so", "set RPATH to $ORIGIN/l"}},
          {"a provider is linked to and required",
           {uses_a},
           has_a,
           {"link to core/liba.so of core 1.0", "require core==1.0", "patch demo/e.so", "set RPATH to $ORIGIN/../core"},
           {},
           {{"core/liba.so"}}},
          {"an excluded library keeps its SDK's folder",
           {{"demo/e.so", {"liba.so"}, "/opt/sdk"}},
           has_a,
           {"leave out liba.so: it is excluded", "warning: EXCLUDE libx.so matched nothing"},
           [](Options& options) { options.exclude = {"liba.so", "libx.so"}; }},
          {"a driver",
           {{"demo/e.so", {"libcuda.so.1"}}},
           {},
           {"leave out libcuda.so.1: it belongs to a driver, and must match the user's",
            "warning: libcuda.so.1 is not bundled: it belongs to a driver, and must match the user's (demo/e.so -> "
            "libcuda.so.1). Confirm this with EXCLUDE"}},
          {"libpython",
           {{"demo/e.so", {"libpython3.12.so"}}},
           {},
           {"patch demo/e.so", "no longer need libpython3.12.so",
            "warning: Removing libpython3.12.so dependency from demo/e.so: the interpreter supplies its symbols"}},
          {"a command moves to its libraries",
           {{"demo-1.0.data/scripts/tool", {"liba.so"}}, {"demo/liba.so"}},
           {},
           {"move demo-1.0.data/scripts/tool to demo.scripts/tool, and leave a launcher",
            "patch demo-1.0.data/scripts/tool", "set RPATH to $ORIGIN/../demo"}},
      });
}

TEST(LinuxPlan, Refuses) {
  const FakeFile uses_a = {"demo/e.so", {"liba.so"}};
  const FakeFiles has_a = {{"/path/liba.so", {"libc.so.6"}, "", {"dlsym@libc.so.6@GLIBC_2.34"}}};
  expect_plans(linux_tag,
               {
                   {"missing",
                    {uses_a},
                    {},
                    {"refused: Cannot repair wheel, because required library \"liba.so\" could not be located"}},
                   {"a bundled library is too new",
                    {uses_a},
                    has_a,
                    {"refused: cannot repair WHEEL to \"manylinux_2_28_x86_64\" ABI because of the presence of "
                     "too-recent versioned symbols."},
                    [](Options& options) { options.plat = "manylinux_2_28"; }},
                   {"no such policy",
                    {uses_a},
                    has_a,
                    {"refused: PLAT: invalid choice: 'manylinux_2_3'"},
                    [](Options& options) { options.plat = "manylinux_2_3"; }},
                   {"no patching",
                    {uses_a},
                    has_a,
                    {"refused: The 'none' patcher can't patch the following files:"},
                    [](Options& options) { options.may_patch = false; }},
                   {"a folder outside",
                    {uses_a},
                    has_a,
                    {"refused: LIB_SDIR /../.. leads out of the wheel"},
                    [](Options& options) { options.lib_sdir = "/../.."; }},
               });
  expect_plans(
      "cp312-cp312-manylinux_2_17_x86_64",
      {{"its own tag", {uses_a}, has_a, {"refused: cannot repair WHEEL because its own tag promises too much."}}});
}

TEST(Plan, GivesTheTagsThatTheWheelDeserves) {
  struct Case {
    std::string tag;
    FakeFile module;
    std::function<void(Options&)> configure;
    std::string platforms;
  };
  const FakeFile glibc_2_14 = {"e.so", {"libc.so.6"}, "", {"f@libc.so.6@GLIBC_2.14"}};
  const auto needs_macos = [](uint32_t version) {
    return FakeFile{.path = "e.so",
                    .adjust = [version](binary::Binary& binary) { binary.platform.min_macos = version; }};
  };
  const std::vector<Case> cases = {
      {linux_tag, glibc_2_14, {}, "manylinux2014_x86_64.manylinux_2_17_x86_64"},
      {linux_tag, glibc_2_14, [](Options& options) { options.plat = "manylinux_2_28"; },
       "manylinux2014_x86_64.manylinux_2_17_x86_64.manylinux_2_28_x86_64"},
      {linux_tag, glibc_2_14, [](Options& options) { options = {.plat = "manylinux_2_28", .only_plat = true}; },
       "manylinux_2_28_x86_64"},
      {linux_tag, glibc_2_14, [](Options& options) { options.update_tags = false; }, "linux_x86_64"},
      {windows_tag, {"e.pyd"}, {}, "win_amd64"},
      {macos_tag, needs_macos(0x0a0900), {}, "macosx_11_0_arm64"},
      {macos_tag, needs_macos(0x0d0300), {}, "macosx_13_0_arm64"},
  };
  for (const Case& row : cases) {
    const Plan plan = plan_of(row.tag, {.wheel = {row.module}, .configure = row.configure});
    EXPECT_EQ(plan.file_name, "demo-1.0-cp312-cp312-" + row.platforms + ".whl");
  }
}

TEST(WindowsPlan, PlacesAndNamesEachDll) {
  const FakeFile init = text_file("demo/__init__.py");
  const FakeFile uses_a = {"demo/e.pyd", {"a.dll"}};
  const FakeFiles has_a = {{"/path/a.dll"}};
  const auto keep_names = [](Options& options) { options.windows.no_mangle = {"*"}; };
  const auto delay_loads = [](binary::Binary& binary) { binary.optional_needs = binary.needed; };
  expect_plans(
      windows_tag,
      {
          {"bundled and renamed",
           {init, uses_a},
           has_a,
           {"bundle /path/a.dll as demo.libs/a-#.dll", "for demo/e.pyd -> a.dll", "patch demo/e.pyd",
            "need a-#.dll instead of a.dll", "make demo/__init__.py look for DLLs in ../demo.libs"}},
          {"not renamed",
           {init, uses_a},
           has_a,
           {"bundle /path/a.dll as demo.libs/a.dll", "for demo/e.pyd -> a.dll",
            "make demo/__init__.py look for DLLs in ../demo.libs", "warning: NO_MANGLE x.dll matched no bundled DLL"},
           [](Options& options) { options.windows.no_mangle = {"A.*", "x.dll"}; }},
          {"with no package, beside the module",
           {uses_a},
           has_a,
           {"bundle /path/a.dll as demo/a.dll", "for demo/e.pyd -> a.dll"},
           keep_names},
          {"for a top-level module",
           {{"e.pyd", {"a.dll"}}},
           has_a,
           {"bundle /path/a.dll as demo-1.0.data/platlib/a.dll", "for e.pyd -> a.dll"},
           keep_names},
          {"delay-loaded",
           {init, {"demo/e.pyd", {"a.dll"}, "", {}, {}, delay_loads}, {"demo/a.dll"}},
           {},
           {"make demo/__init__.py look for DLLs in their own folders", "and load a.dll, which is delay-loaded"}},
          {"the folder is named already",
           {text_file("demo/__init__.py", "os.add_dll_directory(here / 'l')"), uses_a, {"demo/l/a.dll"}},
           {},
           {}},
          {"a provider",
           {init, uses_a},
           has_a,
           {"link to core/a.dll of core 1.0", "require core==1.0", "make demo/__init__.py look for DLLs in ../core"},
           {},
           {{"core/a.dll"}}},
          {"missing",
           {init, uses_a},
           {},
           {"refused: Cannot repair wheel, because required library \"a.dll\" could not be located"}},
          {"the name is taken",
           {init, uses_a, text_file("demo.libs/A.dll")},
           has_a,
           {"refused: the wheel's own demo.libs/A.dll and /path/a.dll would both be demo.libs/a.dll"},
           keep_names},
      });
}

TEST(WindowsPlan, PutsItsCodeAfterWhatPythonRequiresFirst) {
  for (const auto& [head, rest] : std::vector<std::pair<std::string, std::string>>{
           {"", "import e\n"},
           {"'''doc\nimport x'''\n", "import e\n"},
           {"# note\n\"doc\"\nfrom __future__ import (\n  annotations)\n", "'not a docstring'\n"},
           {"\"doc\"\r\n", "import e\r\n"},
       }) {
    const std::string edited = with_dll_search_code(head + rest, {}, false);
    EXPECT_TRUE(edited.starts_with(head + "# Added by wheelyard") && edited.ends_with("\n" + rest)) << edited;
  }
}

TEST(MacosPlan, NamesEachLibraryRelativeToItsUser) {
  const FakeFile init = text_file("demo/__init__.py");
  const FakeFile uses_a = {"demo/e.so", {"@rpath/liba.dylib"}};
  const FakeFile for_13 = {.path = "/path/liba.dylib",
                           .adjust = [](auto& binary) { binary.platform.min_macos = 0x0d0000; }};
  expect_plans(macos_tag,
               {
                   {"bundled",
                    {init, {"demo/e.so", {"@rpath/liba.dylib"}, "/build"}},
                    {{"/build/liba.dylib"}},
                    {"bundle /build/liba.dylib as demo/.dylibs/liba.dylib", "for demo/e.so -> liba.dylib",
                     "set the install name to /DLC/demo/.dylibs/liba.dylib",
                     "remove '/build' from the search path of demo/e.so", "patch demo/e.so",
                     "need @loader_path/.dylibs/liba.dylib instead of @rpath/liba.dylib", "clear the search path"}},
                   {"the wheel's own copy",
                    {uses_a, {"demo/l/liba.dylib"}},
                    {},
                    {"patch demo/e.so", "need @loader_path/l/liba.dylib instead of @rpath/liba.dylib"}},
                   {"a provider's keeps its name",
                    {uses_a},
                    {},
                    {"link to core/liba.dylib of core 1.0", "require core==1.0", "patch demo/e.so",
                     "set LC_RPATH to @loader_path/../core"},
                    {},
                    {{"core/liba.dylib"}}},
                   {"the C++ runtime",
                    {{"demo/e.so", {"@rpath/libc++.1.dylib"}}},
                    {},
                    {"patch demo/e.so", "need /usr/lib/libc++.1.dylib instead of @rpath/libc++.1.dylib"}},
                   {"missing, and ignored",
                    {uses_a},
                    {},
                    {"warning: @rpath/liba.dylib is not found, and is left out (demo/e.so -> @rpath/liba.dylib)"},
                    [](Options& options) { options.macos.ignore_missing = true; }},
                   {"a second Python",
                    {{"demo/e.so", {"/opt/Python"}}},
                    {},
                    {"refused: /opt/Python cannot be bundled: it is Python itself, and a second copy crashes the first "
                     "(demo/e.so -> /opt/Python)"}},
                   {"too new for the target",
                    {uses_a},
                    {for_13},
                    {"refused: /path/liba.dylib needs macOS 13.0, but the target (MACOSX_DEPLOYMENT_TARGET) is 12.0"},
                    [](Options& options) { options.macos.target = 0x0c0000; }},
                   {"a required architecture",
                    {{"demo/e.so"}},
                    {},
                    {"refused: demo/e.so has no code for x86_64, which REQUIRE_ARCHS asks for"},
                    [](Options& options) { options.macos.require_archs = {"x86_64"}; }},
                   {"two libraries of one name",
                    {{"demo/e.so", {"/a/libx.dylib", "/b/libx.dylib"}}},
                    {{"/a/libx.dylib"}, {"/b/libx.dylib"}},
                    {"refused: /a/libx.dylib and /b/libx.dylib would both be demo.dylibs/libx.dylib"}},
               });
}

}  // namespace
}  // namespace wheelyard::repair
