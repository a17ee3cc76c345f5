#include <gtest/gtest.h>

#include "audit/drivers.hpp"
#include "audit/policy.hpp"
#include "base/text/posix_path.hpp"
#include "check/cxx_names.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::check {

TEST(CxxNames, LoseTheirNoise) {
  EXPECT_EQ(readable_name("_ZN2fw1fERKSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS6_EE"),
            "fw::f(std::vector<std::string> const&)");
  EXPECT_EQ(readable_name("_ZN2fw4nameB5cxx11Ev"), "fw::name()");
  EXPECT_EQ(readable_name("_ZN2fw1fEiRKSaIcE"), "fw::f(int, std::allocator<char> const&)");
  EXPECT_EQ(readable_name("f"), "f");
  EXPECT_EQ(readable_name("_Z!"), "_Z!");
}

TEST(CxxNames, OverloadsShareAQualifiedName) {
  EXPECT_EQ(qualified_name("float* at::Tensor::data<float>(int) const"), "at::Tensor::data");
  EXPECT_EQ(qualified_name("c10::operator<<(std::ostream&, c10::Device)"), "c10::operator<<");
  EXPECT_EQ(qualified_name("a::B<std::function<void (int)>>::operator()(int)"), "a::B::operator()");
  EXPECT_EQ(qualified_name("vtable for a::B"), "vtable for a::B");
}

TEST(CxxNames, BelongToTheirOutermostScope) {
  EXPECT_EQ(leading_scopes("_ZNK5torch8autograd4Node4nameEv"), (Strings{"torch", "autograd", "Node", "name"}));
  for (const char* symbol : {"_ZTVN3c105ErrorE", "_ZThn16_N3c101A1fEv", "_ZN3c105ErrorC1Ei"}) {
    EXPECT_EQ(owning_namespace(symbol), "c10") << symbol;
  }
  for (const char* symbol : {"puts", "_Z3runi", "_ZNSt6vectorIiE5clearEv", "_ZN9__gnu_cxx1fEv", "_Znwm", "_ZN99a"}) {
    EXPECT_EQ(owning_namespace(symbol), "") << symbol;
  }
}

TEST(PlatformTag, ReadsAliasesAndPartialTags) {
  EXPECT_EQ(PlatformTag::parse("manylinux2014_ppc64le")->policy, "manylinux_2_17");
  EXPECT_EQ(PlatformTag::parse("manylinux_2_28")->arch, "");
  EXPECT_EQ(PlatformTag::parse("android_24_arm64_v8a")->arch, "aarch64");
  for (const char* text : {"", "any", "win_amd64", "manylinux", "manylinux_3_1_i686", "android"}) {
    EXPECT_FALSE(PlatformTag::parse(text)) << text;
  }
}

TEST(Policy, ATagBetweenTwoPoliciesKeepsItsOwnGlibc) {
  const Policy policy = *policy_for_tag(*PlatformTag::parse("manylinux_2_29_x86_64"));
  EXPECT_TRUE(policy.allows_version("GLIBC_2.29"));
  EXPECT_FALSE(policy.allows_version("GLIBC_2.30"));
  EXPECT_FALSE(policy.allows_version("GLIBCXX_3.4.29"));
}

TEST(Libraries, AreKnownByName) {
  for (const char* name : {"libpython3.9.so", "libpython3.7m.so.1.0", "libpython3.13t.so.1.0"})
    EXPECT_TRUE(is_libpython(name));
  for (const char* name : {"libpython3.so", "libpython3.9-x.so", "libpythonic.so"}) EXPECT_FALSE(is_libpython(name));
  EXPECT_TRUE(is_driver("libnvidia-ml.so.1"));
  EXPECT_FALSE(is_driver("libcudart.so.13"));
  EXPECT_TRUE(is_stub("/sdk/devlib/linux/aarch64/libx.so"));
  EXPECT_FALSE(is_stub("/home/stubs/project/build/out/lib/libx.so"));
}

TEST(Layout, SearchPathsLeadBetweenInstalledPlaces) {
  const std::string module = wheel::installed_path("a-1.data/platlib/a/e.so");
  EXPECT_EQ(module, wheel::installed_path("a/e.so"));
  EXPECT_EQ(wheel::origin_entry(posix::folder_of(wheel::installed_path("b-1.data/data/lib/libb.so")), module),
            "$ORIGIN/../../..");
  EXPECT_EQ(wheel::expand_origin("${ORIGIN}/../lib64/python3.12/site-packages/a", "bin/tool"),
            posix::folder_of(module));
  EXPECT_EQ(wheel::expand_origin("$ORIGINAL", module), std::nullopt);
}

}  // namespace wheelyard::check
