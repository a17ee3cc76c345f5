// METADATA and WHEEL must be what both pip and uv can read, and must say to them what the author meant.

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.hpp"
#include "check/rules/rules.hpp"
#include "packaging/specifier.hpp"

namespace wheelyard::check::rules {
namespace {

bool is_specifier_set(const std::string& text) {
  try {
    packaging::SpecifierSet::parse(text);
    return true;
  } catch (const Error&) {
    return false;
  }
}

// uv forgives quotes, wildcards and commas that are missing or left over, as in ">='3.6.*'<4,".
std::string with_slips_mended(const std::string& text) {
  std::string mended;
  for (const char c : replace_all(text, ".*", "")) {
    if (contains(std::string_view("<>=!~"), c) && !mended.empty() && is_digit(mended.back())) mended += ',';
    if (!contains(std::string_view("*'\""), c)) mended += c;
  }
  return mended.substr(0, mended.find_last_not_of(", ") + 1);
}

// The first line that is not a field ends the fields, just as a blank line does.
bool has_lost_requirements(const packaging::Metadata& metadata) {
  const std::string text = replace_all(metadata.to_string(), "\r\n", "\n");
  const std::string fields = text.substr(0, text.find("\n\n"));
  const std::string body = replace_all(metadata.body(), "\r\n", "\n");
  return fields.find("\nRequires-", text.size() - std::min(text.size(), body.size())) != std::string::npos;
}

}  // namespace

void bad_metadata(const JudgedWheel& wheel, Reporter& report) {
  const std::string metadata_file = wheel.wheel.dist_info() + "/METADATA";
  const std::string wheel_file = wheel.wheel.dist_info() + "/WHEEL";
  const packaging::Metadata& metadata = wheel.wheel.metadata();
  for (const auto& [file, fields] : {std::pair{&metadata_file, &metadata}, {&wheel_file, &wheel.wheel.wheel_file()}}) {
    if (!is_utf8(fields->to_string()))
      report.error(Kind::archive, *file, "is not UTF-8, so pip refuses the wheel", "write it as UTF-8");
  }
  // name-mismatch has the other major versions.
  const std::string format = wheel.wheel.wheel_file().get("Wheel-Version").value_or("");
  if (format.starts_with("1.") && !std::ranges::all_of(split(format, '.'), [](const std::string& part) {
        return parse_unsigned(part).has_value();
      }))
    report.error(Kind::archive, wheel_file, "has the Wheel-Version '" + format + "', so pip refuses the wheel",
                 "write 1.0");
  if (const std::string version = metadata.get("Metadata-Version").value_or("");
      !matches_any({"1.*", "2.*"}, version)) {
    report.warning(Kind::archive, metadata_file, "has the Metadata-Version '" + version + "', which tools may refuse",
                   "write the version of the fields that it has, such as 2.1");
  }
  if (const std::string python = metadata.get("Requires-Python").value_or(""); !is_specifier_set(python)) {
    const bool is_refused = !is_specifier_set(with_slips_mended(python));
    report.add({.is_error = is_refused,
                .kind = Kind::requirement,
                .file = metadata_file,
                .message = "has the invalid Requires-Python '" + python + "', which pip ignores" +
                           (is_refused ? " and uv refuses" : ""),
                .hint = "write it like >=3.10,<4"});
  }
  if (has_lost_requirements(metadata)) {
    report.warning(Kind::requirement, metadata_file,
                   "has requirements after a line that is not a field, so pip does not see them",
                   "indent the further lines of a long field, such as License or Summary");
  }
}

}  // namespace wheelyard::check::rules
