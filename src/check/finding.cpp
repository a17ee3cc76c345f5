#include "check/finding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/io/console.hpp"
#include "base/text/json.hpp"

namespace wheelyard::check {
namespace {

constexpr std::array kind_names = {"archive", "naming", "record", "tag", "requirement", "library", "version", "symbol"};

size_t count_unverified(const CheckResult& result) {
  size_t count = 0;
  for (const Unverified& entry : result.unverified) count += entry.symbols.size();
  return count;
}

}  // namespace

std::string Finding::text() const {
  const std::string line = fmt::format("{}: {}{}{}", wheel, file, file.empty() ? "" : " ", message);
  return diagnosis ? line + "\n    " + join(diagnosis->explain(), "\n    ") : line;
}

size_t CheckResult::errors() const {
  return std::ranges::count(findings, true, &Finding::is_error);
}

std::string CheckResult::summary() const {
  return fmt::format("{}, {} and {} checked: {}, {}, {} unverified", count_of(wheels, "wheel"),
                     count_of(binaries, "binary", "binaries"), count_of(symbols, "symbol"), count_of(errors(), "error"),
                     count_of(findings.size() - errors(), "warning"), count_unverified(*this));
}

std::string check_text(const CheckResult& result, const audit::SettingNames& names) {
  const auto label = [](std::string_view word, console::Style style) {
    return console::styled(word, style, console::Stream::out) + " ";
  };
  std::string text;
  Strings hints;
  for (const Finding& finding : result.findings) {
    text += (finding.is_error ? label("error:", console::Style::red) : label("warning:", console::Style::yellow)) +
            finding.text() + "\n";
    if (const std::string hint = finding.hint.spell(names); !hint.empty()) add_unique(hints, hint);
  }
  for (const std::string& hint : hints) text += label("hint:", console::Style::cyan) + hint + "\n";
  for (const Unverified& entry : result.unverified) {
    text += label("unverified:", console::Style::dim) +
            fmt::format("{}: {} needs {} that may come from {}\n", entry.wheel, entry.file,
                        count_of(entry.symbols.size(), "symbol"), join(entry.libraries, ", "));
  }
  return fmt::format("{}{}.\n{}\n", text, result.summary(), check_limits);
}

Json diagnosis_json(const Diagnosis& diagnosis) {
  return {{"symbol", diagnosis.symbol},
          {"name", diagnosis.readable},
          {"cause", diagnosis.cause_name()},
          {"provider", text_or_null(diagnosis.provider)},
          {"nearest", text_or_null(diagnosis.nearest)}};
}

Json check_json(const CheckResult& result, const audit::SettingNames& names) {
  Json findings = Json::array();
  for (const Finding& finding : result.findings) {
    findings.push_back({{"severity", finding.is_error ? "error" : "warning"},
                        {"kind", kind_names.at(static_cast<size_t>(finding.kind))},
                        {"wheel", finding.wheel},
                        {"file", text_or_null(finding.file)},
                        {"message", finding.message},
                        {"hint", text_or_null(finding.hint.spell(names))}});
    if (finding.diagnosis) findings.back().update(diagnosis_json(*finding.diagnosis));
  }
  const auto unverified = mapped(result.unverified, [](const Unverified& entry) -> Json {
    return {{"wheel", entry.wheel}, {"file", entry.file}, {"libraries", entry.libraries}, {"symbols", entry.symbols}};
  });
  return {{"format", 1},
          {"ok", result.ok()},
          {"counts",
           {{"wheels", result.wheels},
            {"binaries", result.binaries},
            {"symbols", result.symbols},
            {"errors", result.errors()},
            {"unverified", count_unverified(result)}}},
          {"findings", findings},
          {"unverified", unverified},
          {"limits", check_limits}};
}

void Reporter::error(Kind kind, const std::string& file, const std::string& message, const audit::Message& hint) {
  add({.is_error = true, .kind = kind, .file = file, .message = message, .hint = hint});
}

void Reporter::warning(Kind kind, const std::string& file, const std::string& message, const audit::Message& hint) {
  add({.is_error = false, .kind = kind, .file = file, .message = message, .hint = hint});
}

void Reporter::add(Finding finding) {
  if (!reported_.emplace(finding.is_error, finding.file, finding.message).second) return;
  finding.wheel = wheel_;
  result_.findings.push_back(std::move(finding));
}

void Reporter::unverified(const std::string& file, const std::string& symbol, const Strings& libraries) {
  std::vector<Unverified>& all = result_.unverified;
  auto entry = std::ranges::lower_bound(all.begin() + first_unverified_, all.end(), file, {}, &Unverified::file);
  if (entry == all.end() || entry->file != file) entry = all.insert(entry, Unverified{wheel_, file});
  entry->symbols.insert(symbol);
  entry->libraries.insert(libraries.begin(), libraries.end());
}

}  // namespace wheelyard::check
