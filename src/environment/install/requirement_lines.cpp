#include "environment/install/requirement_lines.hpp"

#include "base/error.hpp"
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

void read_requirements_into(Strings& lines, const fs::path& path, const FileReader& read, bool constrains, int depth) {
  if (depth > 16)
    throw Error("the requirements file " + path.string() + " includes itself", "remove the loop of -r lines");
  std::optional<std::string> text = read ? read(path.string()) : try_read_file(path);
  if (!text) throw Error("the requirements file " + path.string() + " does not exist", "check `requirements-files`");
  for (const std::string& raw : split_lines(replace_all(replace_all(without_bom(*text), "\r\n", "\n"), "\\\n", " "))) {
    const std::string spaced = " " + replace_all(raw, "\t", " ");
    const std::string line(trim(std::string_view(spaced).substr(0, spaced.find(" #"))));
    const auto included = option_value(line, "-r", "--requirement");
    const auto constraints = option_value(line, "-c", "--constraint");
    if ((included || constraints) && !has_scheme(line)) {
      read_requirements_into(lines, (path.parent_path() / (included ? *included : *constraints)).lexically_normal(),
                             read, !included, depth + 1);
    } else if (!line.empty()) {
      lines.push_back(constrains && !is_option_line(line) ? std::string(constraint_mark) + line : line);
    }
  }
}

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
  Strings lines;
  read_requirements_into(lines, path, read, false, 0);
  return lines;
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
