#include "check/cxx_names.hpp"

#include <cxxabi.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/process/process.hpp"

namespace wheelyard::check {

TEST(CxxNames, LoseTheirNoise) {
  EXPECT_EQ(readable_name("_ZN2fw1fERKSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS6_EE"),
            "fw::f(std::vector<std::string> const&)");
  EXPECT_EQ(readable_name("_ZN2fw4nameB5cxx11Ev"), "fw::name()");
  EXPECT_EQ(readable_name("_ZN2fw1fEiRKSaIcE"), "fw::f(int, std::allocator<char> const&)");
  EXPECT_EQ(readable_name("f"), "f");
  EXPECT_EQ(readable_name("_Z!"), "_Z!");
}

TEST(CxxNames, StayMangledIfTheyWouldBeHuge) {
  // Each parameter holds the one before it twice.
  std::string parameters = "P1a";
  for (const char digit : std::string("123456789ABCDEFGHIJKLMNOPQRSTUVWXY")) {
    parameters += std::string("FvS") + digit + "_S" + digit + "_E";
  }
  // The same through template parameters, with no substitution.
  std::string local = "1a";
  for (int i = 0; i < 30; ++i) local = "Z1fI" + local + "EvT_T_E1x";
  // The demangler searches the pattern of a pack expansion before it prints anything.
  for (const std::string& symbol : {"_Z1fIJEEv" + parameters, "_Z1fIJEEvDpFv" + parameters + "E", "_Z1g" + local,
                                    "_Z1f" + std::string(1'000'000, 'P') + "i"}) {
    EXPECT_EQ(readable_name(symbol), symbol);
  }
}

TEST(CxxNames, AreReadableWithEveryKindOfPart) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"_ZZ1fIiEvT_ENKUlvE_clEv", "f<int>(int)::{lambda()#1}::operator()() const"},
      {"_Z1fIJicEEvDpRT_", "void f<int, char>(int&, char&)"},
      {"_Z1fIiEDTplfp_Li1EET_", "decltype ({parm#1}+(1)) f<int>(int)"},
      {"_Z1fM1aKFviEPA3_iDv4_f", "f(void (a::*)(int) const, int (*) [3], float __vector(4))"},
      {"_ZNK1acvT_IiEEv", "a::operator int<int>() const"},
      {"_ZThn16_N1a1fEv", "non-virtual thunk to a::f()"},
      {"_ZL1fv.cold", "f() [clone .cold]"}};
  for (const auto& [symbol, readable] : cases) EXPECT_EQ(readable_name(symbol), readable);
}

TEST(CxxNames, OfThisProgramAreAllReadable) {
  size_t count = 0;
  for (const std::string& symbol :
       split_lines(run_checked({.argv = {"nm", "-j", "--defined-only", fs::canonical("/proc/self/exe").string()}}))) {
    const std::unique_ptr<char, void (*)(void*)> demangled(
        abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
    if (!symbol.starts_with("_Z") || !demangled) continue;
    EXPECT_NE(readable_name(symbol), symbol);
    ++count;
  }
  EXPECT_GT(count, 1000);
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
