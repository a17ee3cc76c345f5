#include "packaging/interpreter.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/process/process.hpp"

namespace wheelyard::packaging {
namespace {

// For each line of input, prints the tags that Python's `packaging` gives that interpreter, put together as pip does.
// Plain "linux" comes last, as in all releases before 26.3: it makes no promise about the C library.
constexpr const char* reference_script = R"(
import sys
from packaging import _manylinux, _musllinux, tags

def platforms(system, arch, version):
    if system == "macosx":
        return list(tags.mac_platforms(version, arch))
    if system == "manylinux":
        _manylinux._get_glibc_version = lambda: _manylinux._GLibCVersion(*version)
        _manylinux._have_compatible_abi = lambda *_: True
        return [*_manylinux.platform_tags([arch]), "linux_" + arch]
    if system == "musllinux":
        _musllinux._get_musl_version = lambda _: _musllinux._MuslVersion(*version)
        return [*_musllinux.platform_tags([arch]), "linux_" + arch]
    return [system + "_" + arch if arch else system]

for line in sys.stdin:
    python, abi, platform, system_version = line.split()
    digits = python.lstrip("abcdefghijklmnopqrstuvwxyz")
    version = (int(digits[0]), int(digits[1:]))
    system, _, arch = platform.partition("_")
    names = platforms(system, arch, tuple(map(int, system_version.split("."))))
    is_cpython = python.startswith("cp")
    specific = tags.cpython_tags(version, [abi], names) if is_cpython else tags.generic_tags(python, [abi], names)
    print(*specific, *tags.compatible_tags(version, python, names))
)";

struct NamedPython {
  Interpreter interpreter;
  std::string tags;  // its Python tag and its ABI tag
};

const std::vector<NamedPython> named_pythons = {
    {{.python = "2.7", .known_abi = "cp27mu"}, "cp27 cp27mu"},
    {{"3.7"}, "cp37 cp37m"},
    {{"3.8"}, "cp38 cp38"},
    {{"3.9"}, "cp39 cp39"},
    {{"3.10"}, "cp310 cp310"},
    {{"3.11"}, "cp311 cp311"},
    {{"3.12"}, "cp312 cp312"},
    {{"3.13"}, "cp313 cp313"},
    {{"3.13t"}, "cp313 cp313t"},
    {{"3.14t"}, "cp314 cp314t"},
    {{"3.15"}, "cp315 cp315"},
    {{"3.15t"}, "cp315 cp315t"},
    {{"3.16t"}, "cp316 cp316t"},
    {{"pypy3.10"}, "pp310 pypy310_pp73"},
    {{"pypy3.11"}, "pp311 pypy311_pp73"},
    {{.python = "graalpy3.11", .known_abi = "graalpy242_311_native"}, "graalpy311 graalpy242_311_native"}};

struct Reference {
  Interpreter interpreter;
  Strings tags;
};

// Each of the Pythons on each of the platforms, which are pairs of a name and a system version.
std::vector<Reference> ask_packaging(const std::vector<NamedPython>& pythons,
                                     const std::vector<std::pair<std::string, std::string>>& platforms) {
  std::vector<Reference> references;
  std::string input;
  for (auto [interpreter, tags] : pythons) {
    for (const auto& platform : platforms) {
      std::tie(interpreter.platform, interpreter.system_version) = platform;
      references.push_back({interpreter});
      input += tags + " " + platform.first + " " + platform.second + "\n";
    }
  }
  const Strings lines = split_lines(run_checked({.argv = {"python3", "-c", reference_script}, .input = input}));
  for (size_t i = 0; i < references.size(); ++i) references[i].tags = split(lines.at(i), ' ');
  return references;
}

std::vector<Tag> all_combinations(const Strings& pythons, const Strings& abis, const Strings& platforms) {
  return WheelName{.pythons = pythons, .abis = abis, .platforms = platforms}.tags();
}

// The questions are `tags`, and every tag that any of the interpreters accepts.
void expect_agreement(const std::vector<Reference>& references, const std::vector<Tag>& tags) {
  std::set<Tag> questions(tags.begin(), tags.end());
  for (const Reference& reference : references) {
    for (const std::string& tag : reference.tags) questions.insert(Tag::parse_set(tag).at(0));
  }
  for (const auto& [interpreter, expected] : references) {
    SCOPED_TRACE(interpreter.python + " on " + interpreter.platform + " " + interpreter.system_version);
    Strings listed;
    for (const Tag& tag : interpreter.tags()) listed.push_back(tag.to_string());
    EXPECT_EQ(listed, expected);
    const std::set<std::string> accepted(expected.begin(), expected.end());
    Strings misjudged;
    for (const Tag& tag : questions) {
      if (interpreter.accepts(tag) != accepted.contains(tag.to_string())) misjudged.push_back(tag.to_string());
    }
    EXPECT_THAT(misjudged, testing::IsEmpty());
  }
}

Tag tag_of(const std::string& python_and_abi) {
  return Tag::parse_set(python_and_abi + "-win32").at(0);
}

TEST(Interpreter, AgreesWithPackagingOnPythonsAndAbis) {
  expect_agreement(
      ask_packaging(named_pythons, {{"win32", "0"}}),
      all_combinations({"py",   "py2",  "py3",   "py4",   "py27",  "py312", "py317", "cp3", "cp27",  "cp31",
                        "cp32", "cp37", "cp312", "cp313", "cp315", "cp317", "cp40",  "pp3", "pp311", "graalpy311"},
                       {"none", "abi3", "abi3t", "abi4", "cp27m", "cp37", "cp37m", "cp312", "cp312d", "cp313", "cp313t",
                        "cp315t", "pypy310_pp73", "pypy311_pp73"},
                       {"any", "win32", "win_amd64"}));
}

TEST(Interpreter, AgreesWithPackagingOnPlatforms) {
  const auto references = ask_packaging({{{"3.8"}, "cp38 cp38"}}, {{"manylinux_x86_64", "2.28"},
                                                                   {"manylinux_x86_64", "2.12"},
                                                                   {"manylinux_i686", "2.17"},
                                                                   {"manylinux_aarch64", "2.39"},
                                                                   {"manylinux_s390x", "2.17"},
                                                                   {"musllinux_x86_64", "1.2"},
                                                                   {"musllinux_aarch64", "1.1"},
                                                                   {"macosx_x86_64", "10.15"},
                                                                   {"macosx_x86_64", "13.4"},
                                                                   {"macosx_arm64", "11.0"},
                                                                   {"macosx_arm64", "26.1"},
                                                                   {"macosx_universal2", "14.0"},
                                                                   {"win_amd64", "0"},
                                                                   {"win_arm64", "0"},
                                                                   {"win32", "0"}});
  expect_agreement(
      references,
      all_combinations({"cp38", "py3"}, {"abi3", "none"},
                       {"manylinux1_aarch64", "manylinux_2_4_x86_64", "manylinux_2_16_s390x", "manylinux_2_29_x86_64",
                        "manylinux_x86_64", "musllinux_1_3_x86_64", "macosx_10_3_x86_64", "macosx_10_9_arm64",
                        "macosx_10_17_x86_64", "macosx_11_1_arm64", "macosx_27_0_arm64", "macosx_10_9_i386", "linux"}));
}

TEST(Interpreter, LeavesOpenWhatItsNameDoesNotSay) {
  const Interpreter some_linux{"3.12", "linux_x86_64", Interpreter::newest_system};
  EXPECT_TRUE(some_linux.accepts({"py3", "none", "manylinux_2_99_x86_64"}));
  EXPECT_TRUE(some_linux.accepts({"py3", "none", "musllinux_1_2_x86_64"}));
  EXPECT_FALSE(some_linux.accepts({"py3", "none", "musllinux_1_2_i686"}));
  EXPECT_FALSE(some_linux.accepts({"py3", "none", "macosx_11_0_x86_64"}));

  EXPECT_TRUE(Interpreter{"pypy3.11"}.accepts_python(tag_of("pp311-pypy311_pp80")));
  EXPECT_FALSE(pythons_for(tag_of("pp311-pypy311_pp73")).at(0).accepts_python(tag_of("pp311-pypy311_pp80")));
}

TEST(Interpreter, FindsAPythonForTwoTagsWherePackagingHasOne) {
  const auto references = ask_packaging(named_pythons, {{"win32", "0"}});
  const Strings tags = {"py2-none",     "py3-none",           "py312-none",
                        "cp311-none",   "cp313-none",         "pp311-none",
                        "cp27-cp27mu",  "cp37-cp37m",         "cp311-cp311",
                        "cp312-cp312",  "cp313-cp313",        "cp313-cp313t",
                        "cp315-cp315t", "cp37-abi3",          "cp312-abi3",
                        "cp315-abi3t",  "cp316-cp316t",       "cp315-cp315",
                        "cp313-abi3t",  "pp311-pypy311_pp73", "graalpy311-graalpy242_311_native"};
  for (const std::string& first : tags) {
    for (const std::string& second : tags) {
      const bool expected = std::ranges::any_of(references, [&](const Reference& reference) {
        return contains(reference.tags, first + "-win32") && contains(reference.tags, second + "-win32");
      });
      EXPECT_EQ(one_python_accepts(tag_of(first), tag_of(second)), expected) << first << " and " << second;
    }
  }
}

TEST(Interpreter, NamesThePlatformsOfATag) {
  EXPECT_EQ(platforms_for("manylinux2014_i686"), Strings{"manylinux_i686"});
  EXPECT_EQ(platforms_for("musllinux_1_2_x86_64"), Strings{"musllinux_x86_64"});
  EXPECT_EQ(platforms_for("macosx_10_9_intel"), Strings{"macosx_x86_64"});
  EXPECT_EQ(platforms_for("macosx_11_0_universal2"), (Strings{"macosx_arm64", "macosx_x86_64"}));
  EXPECT_EQ(platforms_for("win32"), Strings{"win32"});
}

}  // namespace
}  // namespace wheelyard::packaging
