#include "check/cxx_names.hpp"

#include <gtest/gtest.h>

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

}  // namespace wheelyard::check
