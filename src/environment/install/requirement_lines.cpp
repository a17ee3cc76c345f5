#include "environment/install/requirement_lines.hpp"

#include <fmt/core.h>

#include <sstream>
#include <utility>

#include "base/error.hpp"
#include "base/limit.hpp"
#include "base/net/url.hpp"
#include "packaging/name.hpp"

namespace wheelyard::environment {
namespace {

// The value of an option written as "-r X", "-rX", "--requirement X" or "--requirement=X".
std::optional<std::string> option_value(std::string_view line, std::string_view letter, std::string_view word) {
  const size_t length = line.starts_with(word) ? word.size() + 1 : line.starts_with(letter) ? letter.size() : 0;
  if (length == 0 || length >= line.size()) return std::nullopt;
  return std::string(trim(line.substr(length)));
}

// Reads a file and those that it includes. The limits are on the sum, because includes multiply.
class RequirementsReader {
 public:
  explicit RequirementsReader(const FileReader& read) : read_(read) {}

  void read(const fs::path& path, bool constrains, size_t depth) {
    if (depth > max_depth) {
      throw Error(fmt::format("the requirements file {} includes itself, or is included more than {} deep",
                              path.string(), max_depth),
                  "remove the loop of -r lines");
    }
    if (depth == 0) first_ = path;
    check(++files_ <= max_files, fmt::format("{} files", max_files));
    const std::optional<std::string> text = read_ ? read_(path.string()) : try_read_file(path);
    if (!text) {
      const char* fault = fs::exists(path) ? "is not a regular file" : "does not exist";
      throw Error(fmt::format("the requirements file {} {}", path.string(), fault), "check `requirements-files`");
    }
    size_ += text->size();
    check(size_ <= max_size, human_size(max_size));
    const std::string joined = replace_all(replace_all(without_bom(*text), "\r\n", "\n"), "\\\n", " ");
    // One line at a time, because a list of millions of empty ones would take much more memory than the text.
    std::istringstream stream(joined);
    for (std::string raw; std::getline(stream, raw);) {
      if (!raw.empty()) read_line(raw, path, constrains, depth);
    }
  }

  Strings lines;

 private:
  static constexpr size_t max_depth = 16;
  static constexpr size_t max_files = 1000;
  static constexpr size_t max_lines = 10'000;
  static constexpr size_t max_size = 10'000'000;

  void read_line(const std::string& raw, const fs::path& path, bool constrains, size_t depth) {
    const std::string spaced = " " + replace_all(raw, "\t", " ");
    const std::string line(trim(std::string_view(spaced).substr(0, spaced.find(" #"))));
    const auto included = option_value(line, "-r", "--requirement");
    const auto constraints = option_value(line, "-c", "--constraint");
    if ((included || constraints) && !has_scheme(line)) {
      read((path.parent_path() / (included ? *included : *constraints)).lexically_normal(), !included, depth + 1);
    } else if (!line.empty()) {
      check(lines.size() < max_lines, fmt::format("{} requirements", max_lines));
      lines.push_back(constrains && !is_option_line(line) ? std::string(constraint_mark) + line : line);
    }
  }

  void check(bool is_within, const std::string& limit) const {
    if (is_within) return;
    throw limit_error(
        fmt::format("the requirements file {} and its includes come to more than {}", first_.string(), limit));
  }

  const FileReader& read_;
  fs::path first_;
  size_t files_ = 0;
  size_t size_ = 0;
};

}  // namespace

std::optional<packaging::Requirement> parse_requirement_line(const std::string& line) {
  if (line.ends_with(".whl") && line.find('@') == std::string::npos) return std::nullopt;
  try {
    return packaging::Requirement::parse(line.substr(0, line.find(" --")));
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool is_option_line(const std::string& line) {
  return line.starts_with('-') && !option_value(line, "-e", "--editable") && !option_value(line, "-r", "--requirement");
}

Strings write_requirements(const Strings& lines, const fs::path& folder) {
  std::string requirements;
  std::string constraints;
  for (const std::string& line : lines) {
    const bool constrains = line.starts_with(constraint_mark);
    (constrains ? constraints : requirements) += line.substr(constrains ? constraint_mark.size() : 0) + "\n";
  }
  write_file_atomic(folder / "requirements.txt", requirements, 0600);
  Strings flags = {"-r", (folder / "requirements.txt").string()};
  if (constraints.empty()) return flags;
  write_file_atomic(folder / "constraints.txt", constraints, 0600);
  // uv splits the value of -c at spaces, which a URL does not have.
  flags.insert(flags.end(), {"-c", file_url(folder / "constraints.txt")});
  return flags;
}

Strings read_requirements_file(const std::string& path, const FileReader& read) {
  RequirementsReader reader(read);
  reader.read(path, false, 0);
  return std::move(reader.lines);
}

Strings without_projects(const Strings& requirements, const Strings& projects) {
  const Strings normalized = mapped(projects, packaging::normalize_name);
  return filtered(requirements, [&](const std::string& line) {
    const auto requirement =
        parse_requirement_line(line.substr(line.starts_with(constraint_mark) ? constraint_mark.size() : 0));
    return !requirement || !contains(normalized, requirement->project());
  });
}

}  // namespace wheelyard::environment
