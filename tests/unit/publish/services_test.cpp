// What is decided about conda and PyPI without a server.

#include <gmock/gmock.h>

#include "publish/conda/package.hpp"
#include "publish/conda/recipe.hpp"
#include "publish/upload/pypi_rules.hpp"
#include "publish/upload/upload.hpp"

namespace wheelyard::publish {
namespace {

Strings recipes_of(const std::string& wheel, const std::string& metadata, const CondaOptions& options = {}) {
  Strings lines;
  for (const CondaRecipe& recipe :
       plan_conda(packaging::WheelName::parse(wheel + ".whl"), packaging::Metadata::parse(metadata), options)) {
    lines.push_back(recipe.subdir + "/" + recipe.stem() + ": " + join(recipe.depends, "; "));
  }
  return lines;
}

}  // namespace

TEST(CondaRecipe, FollowsTheTags) {
  EXPECT_EQ(
      recipes_of("My_Lib-2.0.dev1+rocm7.2-3-cp313-cp313t-manylinux2014_aarch64.manylinux_2_28_aarch64", ""),
      Strings{
          "linux-aarch64/my-lib-2.0.dev1-py313t_rocm7.2_3: python 3.13.*; python_abi 3.13.* *_cp313t; __glibc >=2.17"});
  EXPECT_EQ(recipes_of("a-1-cp39-abi3-macosx_11_0_universal2", "", {.variant = "mps"}),
            (Strings{"osx-64/a-1-py39abi3_mps_0: python >=3.9; python-gil; __osx >=11.0",
                     "osx-arm64/a-1-py39abi3_mps_0: python >=3.9; python-gil; __osx >=11.0"}));
}

TEST(CondaRecipe, TranslatesRequirements) {
  const std::string metadata =
      "Requires-Python: >=3.10\nRequires-Dist: Torch==2.9+cpu\nRequires-Dist: b==1.*,!=1.3.*\nRequires-Dist: c>1\n"
      "Requires-Dist: old; python_version < '3.10'\nRequires-Dist: win; os_name == 'nt'\n";
  CondaOptions options{.names = {{"torch", "pytorch"}, {"C", "libc2 >=5"}}};
  EXPECT_THROW(recipes_of("a-1-py3-none-any", metadata, options), UndecidedMarker);
  options.subdir = "win-64";
  EXPECT_EQ(recipes_of("a-1-py3-none-any", metadata, options),
            Strings{"win-64/a-1-py_0: python >=3.10; pytorch ==2.9 *_cpu_*; b 1.*,!=1.3.*; libc2 >=5; win"});
}

TEST(Pypi, Addresses) {
  EXPECT_EQ(simple_index_url("https://upload.index.example/legacy/"), "https://index.example/simple/");
  EXPECT_EQ(simple_index_url("https://example.org/team/dev"), "https://example.org/team/dev/simple/");
  for (const char* url :
       {"http://example.org/", "http://127.0.0.1.example.org/", "https://me:token@example.org/", "ftp://x"}) {
    EXPECT_THROW(service_url(url), UsageError) << url;
  }
}

TEST(Pypi, ReadsAnHtmlPage) {
  const Files files = parse_simple_page(
      "<a href='/p/a-2%2Bx-py3-none-any.whl?t=1#sha256=AB'>x</a><a href=\"a-1.tar.gz#md5=0\"><a href=\"../\"> href=",
      "a");
  ASSERT_EQ(files.size(), 2);
  EXPECT_EQ(files[0].name + files[0].sha256, "a-1.tar.gz");
  EXPECT_EQ(files[1].name + " " + files[1].sha256, "a-2+x-py3-none-any.whl ab");
}

TEST(CondaPin, NeedsAPythonInCommon) {
  const Strings app = {"python >=3.12,<3.13.0a0", "python_abi 3.12.* *_cp312"};
  for (const Strings& core : {Strings{}, app, Strings{"python"}, Strings{"python >=3.12.2", "python-gil"},
                              Strings{"python 3.12.*"}, Strings{"python <3.9|>=3.12"}}) {
    EXPECT_TRUE(share_a_python(app, core)) << join(core, ", ");
  }
  for (const Strings& core :
       {Strings{"python_abi 3.11.* *_cp311"}, Strings{"python >=3.13"}, Strings{"python >=3.8,<3.12"}}) {
    EXPECT_FALSE(share_a_python(app, core)) << join(core, ", ");
    EXPECT_FALSE(share_a_python(core, app)) << join(core, ", ");
  }
  EXPECT_FALSE(share_a_python({"python_abi 3.13.* *_cp313t"}, {"python >=3.9", "python-gil"}));
}

TEST(CondaPin, TakesEverySpellingOfOneVersion) {
  for (const char* spec : {"a ==1.2", "a==1.2", "a 1.2", "a 1.2 h0_*", "a=1.2=h0_1", "a ==1.2.0 h0_1"}) {
    const auto pin = CondaPin::parse(spec);
    ASSERT_TRUE(pin) << spec;
    EXPECT_TRUE(pin->name == "a" && pin->admits("1.2", "h0_1") && !pin->admits("1.2.1", "h0_1")) << spec;
  }
  EXPECT_FALSE(CondaPin::parse("a 1.2 h0_1")->admits("1.2", "h0_2"));
  for (const char* spec :
       {"a", "a=1.2", "a 1.*", "a >=1", "a <=1", "a !=1", "a ~=1.2", "a 1|2", "a * h0", "a[build=h]"}) {
    EXPECT_FALSE(CondaPin::parse(spec)) << spec;
  }
}

TEST(SimplePage, ReadsLinksHoweverTheyAreSpelt) {
  const Files files = parse_simple_page(
      "<A HREF=a-1&#43;cpu-py3-none-any.whl#sha256=AB>x</A>"
      "<!-- <a href='a-2-py3-none-any.whl'> -->",
      "a");
  ASSERT_EQ(files.size(), 1);
  EXPECT_EQ(files[0].name + " " + files[0].sha256, "a-1+cpu-py3-none-any.whl ab");
}

}  // namespace wheelyard::publish
