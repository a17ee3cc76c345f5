#include "publish/upload/pypi_metadata.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "packaging/name.hpp"
#include "packaging/requirement.hpp"

namespace wheelyard::publish {
namespace {

using packaging::Metadata;

struct FormField {
  std::string name;
  unsigned since;  // the version of the metadata that introduced it; 21 is 2.1
  bool repeats = false;
};

// PyPI silently ignores a field whose name it does not know.
const std::vector<FormField>& form_fields() {
  static const std::vector<FormField> fields = {{"Metadata-Version", 10},
                                                {"Name", 10},
                                                {"Summary", 10},
                                                {"Description", 10},
                                                {"Description-Content-Type", 21},
                                                {"Home-page", 10},
                                                {"Download-URL", 11},
                                                {"Author", 10},
                                                {"Author-email", 10},
                                                {"Maintainer", 12},
                                                {"Maintainer-email", 12},
                                                {"License", 10},
                                                {"License-Expression", 24},
                                                {"License-File", 24, true},
                                                {"Keywords", 10},
                                                {"Platform", 10, true},
                                                {"Supported-Platform", 11, true},
                                                {"Classifier", 11, true},
                                                {"Project-URL", 12, true},
                                                {"Requires-Python", 12},
                                                {"Requires-Dist", 12, true},
                                                {"Requires-External", 12, true},
                                                {"Provides-Extra", 21, true},
                                                {"Provides-Dist", 12, true},
                                                {"Obsoletes-Dist", 12, true},
                                                {"Requires", 11, true},
                                                {"Provides", 11, true},
                                                {"Obsoletes", 11, true},
                                                {"Dynamic", 22, true}};
  return fields;
}

// 0 for a version that does not exist. Old tools wrote 2.0, which was never accepted as a standard.
unsigned metadata_level(const Metadata& metadata) {
  const std::string version = metadata.get("Metadata-Version").value_or("");
  if (!matches_any({"1.[0-2]", "2.[1-9]"}, version)) return 0;
  return static_cast<unsigned>((version[0] - '0') * 10 + version[2] - '0');
}

Strings values_in_form(const Metadata& metadata, const std::string& field) {
  // setuptools before 77 writes the field into metadata 2.1 and 2.2, where PyPI refuses it.
  if (field == "License-File" && metadata_level(metadata) < 24) return {};
  if (field == "License") return metadata.get_all_multiline(field);
  if (field != "Description") return metadata.get_all(field);
  const std::string text =
      metadata.body().empty() ? join(metadata.get_all_multiline(field), "\n") : std::string(metadata.body());
  return text.empty() ? Strings() : Strings{text};
}

size_t count_characters(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char c) { return (c & 0xc0) != 0x80; });
}

bool is_web_address(const std::string& url) {
  return matches_any({"http:*", "https:*"}, to_lower(url));
}

bool is_bad_mail_domain(const std::string& domain) {
  const Strings labels = split(to_lower(domain), '.');
  const auto is_bad_label = [](const std::string& label) {
    const auto fits = [](char c) { return is_letter_or_digit(c) || c == '-' || (c & 0x80) != 0; };
    return label.empty() || label.starts_with('-') || label.ends_with('-') || !std::ranges::all_of(label, fits);
  };
  if (labels.size() < 2 || std::ranges::any_of(labels, is_bad_label)) return true;
  return contains(Strings{"arpa", "invalid", "local", "localhost", "onion", "test"}, labels.back()) ||
         (is_digit(labels.back().back()) && !labels.back().starts_with("xn--"));
}

// PyPI judges a field only if Python's parser finds exactly one address in it. So lists pass, and so does the rarer
// syntax here.
bool is_bad_mail_address(std::string text) {
  if (const size_t quote = text.find('"', 1); text.starts_with('"') && text.find('<', quote) != std::string::npos)
    text.erase(0, quote + 1);
  if (text.find_first_of(",;:()[]\"\\") != std::string::npos || std::ranges::count(text, '@') > 1) return false;
  if (const size_t open = text.find('<'); open != std::string::npos && text.ends_with('>')) {
    if (text.find('@') < open) return false;
    text = trim(text.substr(open + 1, text.size() - open - 2));
  }
  if (text.empty() || text.find_first_of("<>") != std::string::npos) return false;
  const size_t at = text.find('@');
  if (at == std::string::npos) return true;
  const std::string user(trim(text.substr(0, at)));
  const std::string domain(trim(text.substr(at + 1)));
  if (domain.empty() || contains(domain, ' ') || mentions_any(user, {" .", ". "})) return false;
  return user.empty() || user.starts_with('.') || user.ends_with('.') || mentions_any(user, {"..", " "}) ||
         is_bad_mail_domain(domain);
}

bool is_known_content_type(const std::string& text) {
  const Strings parts = split(text, ';');
  const std::string type = to_lower(trim(parts.front()));
  if (!contains(Strings{"text/plain", "text/x-rst", "text/markdown"}, type)) return false;
  return std::ranges::all_of(parts, [&](const std::string& parameter) {
    const size_t equals = parameter.find('=');
    if (equals == std::string::npos) return true;
    const std::string name = to_lower(trim(parameter.substr(0, equals)));
    const std::string value = replace_all(trim(parameter.substr(equals + 1)), "\"", "");
    if (name == "charset") return to_lower(value) == "utf-8";
    return name != "variant" || type != "text/markdown" || value == "GFM" || value == "CommonMark";
  });
}

bool may_be_dynamic(const std::string& field) {
  const std::string name = to_lower(field);
  if (name == "import-name" || name == "import-namespace") return true;
  return name != "name" && name != "metadata-version" &&
         std::ranges::any_of(form_fields(), [&](const FormField& known) { return to_lower(known.name) == name; });
}

std::string requirement_fault(const std::string& field, const std::string& text) {
  try {
    const packaging::Requirement requirement = packaging::Requirement::parse(text);
    if (requirement.url.empty()) return {};
    return fmt::format("it {} {} by URL", to_lower(field.substr(0, field.find('-'))), requirement.name);
  } catch (const Error&) {
    return fmt::format("its {} '{}' is not a requirement", field, text);
  }
}

std::string project_url_fault(const std::string& text) {
  const size_t comma = std::min(text.find(','), text.size());
  const std::string label(trim(text.substr(0, comma)));
  if (label.empty() || comma == text.size()) return "its Project-URL '" + text + "' is not 'LABEL, URL'";
  if (count_characters(label) > 32) return "its Project-URL label '" + label + "' is longer than 32 characters";
  if (is_web_address(std::string(trim(text.substr(comma + 1))))) return {};
  return "its Project-URL '" + label + "' is not an http or https address";
}

// Empty if there is none.
std::string value_fault(const std::string& field, const std::string& value) {
  const auto unless = [&](bool is_right, std::string_view what) {
    return is_right ? "" : fmt::format("its {} '{}' {}", field, value, what);
  };
  if (field == "Summary" && count_characters(value) > 512) return "its summary is longer than 512 characters";
  if (field == "Classifier" && value.starts_with("Private ::")) return "it has the classifier '" + value + "'";
  if (field == "Project-URL") return project_url_fault(value);
  if (field.ends_with("-Dist")) return requirement_fault(field, value);
  if (field.ends_with("-email")) return unless(!is_bad_mail_address(value), "is not an email address");
  if (field == "Home-page" || field == "Download-URL")
    return unless(is_web_address(value), "is not an http or https address");
  if (field == "Description-Content-Type")
    return unless(is_known_content_type(value), "is not text/plain, text/x-rst or text/markdown, in UTF-8");
  if (field == "Provides-Extra") return unless(packaging::is_valid_name(value), "is not a valid name");
  if (field == "Dynamic") return unless(may_be_dynamic(value), "is not a field that may be dynamic");
  if (field != "License-File") return {};
  return unless(!mentions_any(value, {"..", "*", "\\", "//", "/./"}) && !matches_any({"/*", "./*", "?:*"}, value),
                "is not a plain relative path");
}

}  // namespace

http::Headers metadata_form(const Metadata& metadata) {
  http::Headers form;
  for (const FormField& field : form_fields()) {
    const bool is_plural = field.name == "Classifier" || field.name == "Project-URL";
    const std::string name = replace_all(to_lower(field.name), "-", "_") + (is_plural ? "s" : "");
    for (const std::string& value : values_in_form(metadata, field.name)) form.emplace_back(name, value);
  }
  return form;
}

Strings values_for_pypi(const Metadata& metadata, const std::string& field) {
  const Strings values = values_in_form(metadata, field);
  return values == Strings{""} || contains(values, "UNKNOWN") ? Strings() : values;
}

Strings metadata_faults(const Metadata& metadata) {
  Strings faults;
  const std::string version = metadata.get("Metadata-Version").value_or("");
  const unsigned level = metadata_level(metadata);
  if (level == 0) faults.push_back("its Metadata-Version '" + version + "' is not one that PyPI takes");
  for (const FormField& field : form_fields()) {
    const Strings values = values_for_pypi(metadata, field.name);
    if (values.size() > 1 && !field.repeats) faults.push_back("it has " + field.name + " more than once");
    if (!values.empty() && level != 0 && level < field.since) {
      faults.push_back(fmt::format("it has {}, which came with metadata {}.{}, but its Metadata-Version is {}",
                                   field.name, field.since / 10, field.since % 10, version));
    }
    for (const std::string& value : values) faults.push_back(value_fault(field.name, value));
  }
  std::set<std::string> labels;
  for (const std::string& url : values_for_pypi(metadata, "Project-URL")) {
    const std::string label(trim(url.substr(0, url.find(','))));
    if (!labels.insert(label).second) faults.push_back("it has the Project-URL label '" + label + "' twice");
  }
  if (!values_for_pypi(metadata, "License").empty() && !values_for_pypi(metadata, "License-Expression").empty())
    faults.emplace_back("it has both License and License-Expression");
  std::erase(faults, "");
  return faults;
}

bool is_newer_than_pypi(const Metadata& metadata) {
  return metadata_level(metadata) > 25;
}

}  // namespace wheelyard::publish
