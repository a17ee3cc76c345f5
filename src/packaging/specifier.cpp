#include "packaging/specifier.hpp"

#include <algorithm>

#include "base/limit.hpp"
#include "base/text/text.hpp"
#include "packaging/scanner.hpp"

namespace wheelyard::packaging {
namespace {

bool has_release_prefix(const Version& version, const Version& prefix, size_t length) {
  for (size_t i = 0; i < length; ++i) {
    if ((i < version.release.size() ? version.release[i] : 0) != prefix.release[i]) return false;
  }
  return version.epoch == prefix.epoch;
}

bool matches_exactly(const Version& version, std::string_view operand) {
  if (operand.ends_with(".*")) {
    const Version prefix = Version::parse(operand.substr(0, operand.size() - 2));
    return has_release_prefix(version, prefix, prefix.release.size());
  }
  const Version wanted = Version::parse(operand);
  return (wanted.local.empty() ? version.without_local() : version) == wanted;
}

// "<V" leaves out the pre-releases of V itself, unless V is one.
bool is_below(const Version& version, Version limit) {
  if (!limit.is_prerelease()) limit.dev = 0;
  return version < limit;
}

// ">V" leaves out the local versions of V, and its post-releases unless V is one.
bool is_above(Version version, const Version& limit) {
  version.local.clear();
  if (version.post && !limit.post && !limit.dev) version.post = version.dev = std::nullopt;
  return version > limit;
}

bool is_valid_operand(std::string_view op, std::string_view operand) {
  const auto is_plain = [](char c) { return c > ' ' && c != ';' && c != ')' && c != 0x7f; };
  if (operand.empty() || !std::ranges::all_of(operand, is_plain)) return false;
  if (op == "===") return true;
  const bool is_equality = op == "==" || op == "!=";
  const bool wildcard = is_equality && operand.ends_with(".*");
  const auto version = Version::try_parse(operand.substr(0, operand.size() - (wildcard ? 2 : 0)));
  if (!version) return false;
  if (wildcard) return *version == version->base();
  return (is_equality || version->local.empty()) && (op != "~=" || version->release.size() > 1);
}

}  // namespace

std::optional<Specifier> Specifier::try_parse(std::string_view text) {
  text = trim(text);
  for (const std::string_view op : {"===", "~=", "==", "!=", "<=", ">=", "<", ">"}) {
    if (!text.starts_with(op)) continue;
    const std::string_view operand = trim(text.substr(op.size()));
    if (!is_valid_operand(op, operand)) break;
    return Specifier{std::string(op), std::string(operand)};
  }
  return std::nullopt;
}

bool Specifier::contains(const Version& version) const {
  if (op == "===") return version.to_string() == to_lower(operand);
  if (op == "==" || op == "!=") return matches_exactly(version, operand) == (op == "==");
  const Version limit = Version::parse(operand);
  if (op == "<") return is_below(version, limit);
  if (op == ">") return is_above(version, limit);
  if (op == "<=") return version.without_local() <= limit;
  return version >= limit && (op == ">=" || has_release_prefix(version, limit, limit.release.size() - 1));
}

bool Specifier::is_exact() const {
  return op == "===" || (op == "==" && !operand.ends_with(".*"));
}

SpecifierSet SpecifierSet::parse(std::string_view text) {
  // admits_series tries every clause on the versions that the others name.
  constexpr size_t longest = 4096;
  constexpr ptrdiff_t max_clauses = 128;
  if (text.size() > longest || std::ranges::count(text, ',') >= max_clauses) {
    throw limit_error(fmt::format("the version specifier {} has more than {} clauses or {} characters", in_quotes(text),
                                  max_clauses, longest));
  }
  SpecifierSet set;
  for (const std::string& part : split(text, ',')) {
    if (trim(part).empty()) continue;
    auto clause = Specifier::try_parse(part);
    if (!clause) {
      throw Error("invalid version specifier " + in_quotes(trim(part)),
                  "a specifier looks like >=1.2, ==2.* or ~=1.4; only == and != take a wildcard or a local label");
    }
    set.clauses.push_back(std::move(*clause));
  }
  return set;
}

bool SpecifierSet::contains(const Version& version) const {
  return std::ranges::all_of(clauses, [&](const Specifier& clause) { return clause.contains(version); });
}

// The answer can change only at a patch level that a clause names, or just after it.
bool SpecifierSet::admits_series(uint64_t first, uint64_t second) const {
  std::vector<uint64_t> patches = {0, 1};
  for (const Specifier& clause : clauses) {
    const auto named = Version::try_parse(replace_all(clause.operand, ".*", ""));
    if (named && named->release.size() > 2) patches.insert(patches.end(), {named->release[2], named->release[2] + 1});
  }
  return std::ranges::any_of(patches, [&](uint64_t patch) { return contains({.release = {first, second, patch}}); });
}

bool SpecifierSet::is_exact() const {
  return std::ranges::any_of(clauses, &Specifier::is_exact);
}

std::string SpecifierSet::to_string() const {
  return join(mapped(clauses, [](const Specifier& clause) { return clause.op + clause.operand; }), ",");
}

}  // namespace wheelyard::packaging
