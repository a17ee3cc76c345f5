#include "check/finding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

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

// As in "5 times, also in b.so, c.so, d.so and 1 more".
std::string other_files(const Finding& finding) {
  constexpr size_t most_named = 3;
  std::string times = count_of(finding.count, "time");
  if (finding.files.size() <= 1) return times;
  const auto others = std::span(finding.files).subspan(1);
  const size_t named = std::min(others.size(), most_named);
  return fmt::format("{}, also in {}{}", times, join(others.first(named), ", "),
                     named == others.size() ? "" : fmt::format(" and {} more", others.size() - named));
}

// One for each binary, or one for the whole wheel if it has many such binaries.
Strings unverified_lines(std::span<const Unverified> entries) {
  constexpr size_t most_binaries = 3;
  Strings lines;
  while (!entries.empty()) {
    const std::string& wheel = entries.front().wheel;
    const auto of_wheel = std::span(
        entries.begin(), std::ranges::find_if(entries, [&](const Unverified& entry) { return entry.wheel != wheel; }));
    entries = entries.subspan(of_wheel.size());
    size_t symbols = 0;
    std::set<std::string> libraries;
    for (const Unverified& entry : of_wheel) {
      symbols += entry.symbols.size();
      libraries.insert(entry.libraries.begin(), entry.libraries.end());
      if (of_wheel.size() > most_binaries) continue;
      lines.push_back(fmt::format("{}: {} needs {} that may come from {}", wheel, entry.file,
                                  count_of(entry.symbols.size(), "symbol"), join(entry.libraries, ", ")));
    }
    if (of_wheel.size() <= most_binaries) continue;
    lines.push_back(fmt::format("{}: {} binaries need {} symbols that may come from {}", wheel, of_wheel.size(),
                                symbols, join(libraries, ", ")));
  }
  return lines;
}

Json finding_json(const Finding& finding, const audit::SettingNames& names) {
  Json json = {{"severity", finding.is_error ? "error" : "warning"},
               {"rule", finding.rule},
               {"kind", kind_names.at(static_cast<size_t>(finding.kind))},
               {"wheel", finding.wheel},
               {"file", text_or_null(finding.file)},
               {"message", finding.message},
               {"cause", finding.cause},
               {"hint", text_or_null(finding.hint.spell(names))},
               {"count", finding.count},
               {"files", finding.files}};
  if (finding.diagnosis) json.update(diagnosis_json(*finding.diagnosis));
  return json;
}

}  // namespace

std::string Finding::text() const {
  const std::string subject =
      file.empty() || message.starts_with(file + " ") || message.starts_with(file + ": ") ? "" : file + " ";
  Strings lines = {fmt::format("{}: {}{}", wheel, subject, message)};
  if (diagnosis) append(lines, diagnosis->explain());
  if (count > 1) lines.push_back(other_files(*this));
  // A diagnosis may end in a line of carets.
  return fmt::format("{}{}[{}]", join(lines, "\n    "), diagnosis ? "\n    " : " ", rule);
}

size_t CheckResult::errors() const {
  return std::ranges::count(findings, true, &Finding::is_error);
}

std::string CheckResult::summary() const {
  return fmt::format("{}, {} and {} checked: {}, {}{}, {}{} unverified", count_of(wheels, "wheel"),
                     count_of(binaries, "binary", "binaries"), count_of(symbols, "symbol"), count_of(errors(), "error"),
                     count_of(findings.size() - errors(), "warning"),
                     strict && errors() < findings.size() ? " (strict)" : "",
                     allowed.empty() ? "" : fmt::format("{} allowed, ", allowed.size()), count_unverified(*this));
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
  for (const std::string& line : unverified_lines(result.unverified))
    text += label("unverified:", console::Style::dim) + line + "\n";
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
  const auto to_json = [&](const Finding& finding) { return finding_json(finding, names); };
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
            {"warnings", result.findings.size() - result.errors()},
            {"allowed", result.allowed.size()},
            {"unverified", count_unverified(result)}}},
          {"findings", mapped(result.findings, to_json)},
          {"allowed", mapped(result.allowed, to_json)},
          {"unverified", unverified},
          {"limits", check_limits}};
}

void Reporter::error(Kind kind, const std::string& file, const std::string& message, const audit::Message& hint) {
  add({.is_error = true, .kind = kind, .file = file, .message = message, .hint = hint});
}

void Reporter::warning(Kind kind, const std::string& file, const std::string& message, const audit::Message& hint) {
  add({.is_error = false, .kind = kind, .file = file, .message = message, .hint = hint});
}

bool Reporter::is_allowed(const Finding& finding) const {
  return std::ranges::any_of(allow_, [&](std::string_view allowance) {
    if (!allowance.starts_with(rule_ + ":")) return allowance == rule_;
    const std::string_view glob = allowance.substr(rule_.size() + 1);
    return (!finding.file.empty() && glob_match(glob, finding.file)) || glob_match(glob, wheel_);
  });
}

void Reporter::add(Finding finding) {
  if (!reported_.emplace(rule_, finding.is_error, finding.file, finding.message).second) return;
  finding.wheel = wheel_;
  finding.rule = rule_;
  if (finding.cause.empty()) finding.cause = finding.message;
  const bool allowed = is_allowed(finding);
  std::vector<Finding>& list = allowed ? result_.allowed : result_.findings;
  // Two binaries may miss one symbol for different reasons.
  const std::string cause = finding.cause + (finding.diagnosis ? join(finding.diagnosis->explain(), "\n") : "");
  const std::string file = finding.file;
  const auto [group, is_new] = groups_.try_emplace({rule_, cause, finding.is_error, allowed}, list.size());
  if (is_new) {
    list.push_back(std::move(finding));
  } else {
    ++list[group->second].count;
  }
  if (!file.empty()) add_unique(list[group->second].files, file);
}

void Reporter::unverified(const std::string& file, const std::string& symbol, const Strings& libraries) {
  std::vector<Unverified>& all = result_.unverified;
  auto entry = std::ranges::lower_bound(all.begin() + first_unverified_, all.end(), file, {}, &Unverified::file);
  if (entry == all.end() || entry->file != file) entry = all.insert(entry, Unverified{wheel_, file});
  entry->symbols.insert(symbol);
  entry->libraries.insert(libraries.begin(), libraries.end());
}

}  // namespace wheelyard::check
