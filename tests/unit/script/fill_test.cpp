// The Windows shells cannot run here, so these tests compare text. stack/template_test.cpp runs real POSIX shells.

#include "script/fill.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/text/text.hpp"
#include "support/errors.hpp"

namespace wheelyard::script {
namespace {

ValueLookup always(const std::string& value) {
  return [value](std::string_view) { return value; };
}

TEST(FillCmd, QuotesAReferenceOnlyWhereTheValueNeedsIt) {
  const struct {
    const char* script;
    const char* value;
    const char* expected;
  } cases[] = {
      {"echo {a}", "C:\\x", "echo %wheelyard_a%"},
      {"echo {a}", "x & y", "echo \"%wheelyard_a%\""},
      {"echo \"{a}\\b\"", "x & y", "echo \"%wheelyard_a%\\b\""},
      {"echo ^\" {a}", "", "echo ^\" \"%wheelyard_a%\""},
      {"echo \"\n{{a}} {a}", " ", "echo \"\n{a} \"%wheelyard_a%\""},
  };
  for (const auto& [script, value, expected] : cases) {
    EXPECT_EQ(fill_script(Shell::cmd, script, always(value)), (Script{Shell::cmd, expected, {{"wheelyard_a", value}}}))
        << script;
  }
  EXPECT_THAT(test::error_of([] { fill_script(Shell::cmd, "echo {a}", always("\"")); }),
              testing::HasSubstr("has a quote"));
}

TEST(FillPowerShell, PutsTheWholeWordInDoubleQuotes) {
  const std::pair<const char*, const char*> cases[] = {
      {"ls -D{a}.whl x", "ls \"-D${env:wheelyard_a}.whl\" x"},
      {"{a}/run {{a}}", "& \"${env:wheelyard_a}/run\" {a}"},
      {"$x={a}", "$x=\"${env:wheelyard_a}\""},
      {"ls '$x''{a}' '$y'", "ls \"`$x'${env:wheelyard_a}\" '$y'"},
      {"ls \"{a} $(ls {a})\"", "ls \"${env:wheelyard_a} $(ls \"${env:wheelyard_a}\")\""},
      {"ls {b:x} {b:y} {b:x}", "ls \"${env:wheelyard_b_0}\" \"${env:wheelyard_b_1}\" \"${env:wheelyard_b_0}\""},
      {"# it's {a}\n@'\n{a}\n'@", "# it's {a}\n@'\nVALUE\n'@"},
  };
  for (const auto& [script, expected] : cases)
    EXPECT_EQ(fill_script(Shell::powershell, script, always("VALUE")).text, expected);
}

TEST(FillPowerShell, SeesTheEndOfAHereStringAfterAnEscapedPlaceholder) {
  EXPECT_EQ(fill_script(Shell::powershell, "@'\n{{a}}\n'@\nls {a}", always("x; rm y")).text,
            "@'\n{a}\n'@\nls \"${env:wheelyard_a}\"");
}

TEST(FillPowerShell, HasALimitOnNesting) {
  EXPECT_THAT(test::error_of([] { fill_script(Shell::powershell, join(Strings(300'000, "\"$("), ""), always("x")); }),
              testing::HasSubstr("more than 64 deep"));
}

TEST(FillPosix, SeesTheEndOfAHereDocumentAfterAnEscapedPlaceholder) {
  EXPECT_EQ(fill_script(Shell::bash, "cat <<'E'\n{{a}}\nE\nls {a}", always("x; y")).text,
            "wheelyard_a='x; y'; cat <<'E'\n{a}\nE\nls \"${wheelyard_a}\"");
}

}  // namespace
}  // namespace wheelyard::script
