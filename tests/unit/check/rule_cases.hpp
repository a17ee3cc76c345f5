#pragma once

// Runs one rule on made-up wheels. A finding reads "E FILES MESSAGE" for an error, "W ..." for a warning, and an
// unverified symbol "U FILE SYMBOL".

#include <gtest/gtest.h>

#include "check/rules/rules.hpp"
#include "support/fake_wheels.hpp"

namespace wheelyard::check {

using namespace test;

struct RuleCase {
  std::string title;
  std::string tag;
  FakeFiles files;
  Strings expected;
  FakeFiles provider;  // the files of "core 1.0"
  Strings requirements = {"core"};
  std::string provider_tag;  // by default, the wheel's
  Strings provided;
  Strings provider_requirements;
};

inline Strings findings_of(rules::Rule* rule, const wheel::Contents& contents, const Providers& providers,
                           const CheckOptions& options = {.threads = 1}) {
  const TempDir empty_host;
  SymbolTables tables({std::make_shared<RootedFileSystem>(empty_host.path())});
  CheckResult result;
  Reporter reporter("demo.whl", result);
  rule(JudgedWheel(contents, audit::package_of(contents), providers, tables, options), reporter);
  Strings lines;
  for (const Finding& finding : result.findings) {
    const std::string files = finding.files.empty() ? "" : join(finding.files, ",") + " ";
    lines.push_back((finding.is_error ? "E " : "W ") + files + finding.message);
    EXPECT_NE(finding.hint.spell({}), "") << "no hint for: " << finding.message;
  }
  for (const Unverified& entry : result.unverified) lines.push_back("U " + entry.file + " " + join(entry.symbols, " "));
  return lines;
}

inline void expect_findings(rules::Rule* rule, const std::vector<RuleCase>& cases) {
  for (const RuleCase& row : cases) {
    const FakeWheel wheel(row.tag, row.files, row.requirements);
    const FakeWheel core(row.provider_tag.empty() ? row.tag : row.provider_tag, row.provider, row.provider_requirements,
                         "core");
    EXPECT_EQ(findings_of(rule, wheel.contents, {{}, {&core.package}, row.provided}), row.expected)
        << row.tag << ": " << row.title;
  }
}

}  // namespace wheelyard::check
