#include "audit/torch/stable_headers.hpp"

#include <algorithm>
#include <array>
#include <system_error>
#include <vector>

namespace wheelyard::audit {
namespace {

constexpr std::array<std::string_view, 3> stable_header_folders{
    "torch/csrc/stable/c", "torch/csrc/inductor/aoti_torch/c", "torch/csrc/inductor/aoti_torch/generated"};

// Also joins continued lines.
std::string without_c_comments(std::string_view source) {
  const std::string text = replace_all(replace_all(source, "\r\n", "\n"), "\\\n", " ");
  std::string code;
  for (size_t at = 0; at < text.size();) {
    if (text.compare(at, 2, "//") == 0) {
      at = text.find('\n', at);
    } else if (text.compare(at, 2, "/*") == 0) {
      at = std::min(text.find("*/", at + 2), text.size()) + 2;
      code += ' ';
    } else {
      code += text[at++];
    }
  }
  return code;
}

// What the condition of an #if asks for, given without spaces.
TorchRelease release_in_guard(const std::string& condition) {
  constexpr std::string_view guard = "TORCH_FEATURE_VERSION>=TORCH_VERSION_";
  const size_t at = condition.find(guard);
  if (at == std::string::npos) return first_stable_torch;
  const Strings numbers = split(std::string_view(condition).substr(at + guard.size()), '_');
  if (numbers.size() < 2) return first_stable_torch;
  return {parse_unsigned(numbers[0]).value_or(0), parse_unsigned(numbers[1]).value_or(0)};
}

// The name is the last word before the first parenthesis.
void add_declarations(std::string_view code, TorchRelease since, StableFunctions& functions) {
  constexpr std::string_view mark = "AOTI_TORCH_EXPORT";
  for (size_t at = code.find(mark); at != std::string_view::npos; at = code.find(mark, at)) {
    const size_t end = code.find_first_of("(;", at);
    if (end == std::string_view::npos) return;
    const std::string_view head = trim(code.substr(at, end - at));
    size_t start = head.size();
    while (start > 0 && (is_letter_or_digit(head[start - 1]) || head[start - 1] == '_')) --start;
    if (code[end] == '(' && start > 0) {
      TorchRelease& known = functions.emplace(head.substr(start), since).first->second;
      known = std::min(known, since);
    }
    at = end;
  }
}

bool is_stable_header(const std::string& member) {
  const std::string folder = "/" + member.substr(0, member.rfind('/'));
  return member.ends_with(".h") && std::ranges::any_of(stable_header_folders, [&](std::string_view known) {
           return folder.ends_with("/" + std::string(known));
         });
}

}  // namespace

TorchRelease release_of(const packaging::Version& version) {
  std::vector<uint64_t> numbers = version.release;
  numbers.resize(2);
  return {numbers[0], numbers[1]};
}

std::string name_of_release(TorchRelease release) {
  return std::to_string(release.first) + "." + std::to_string(release.second);
}

void add_stable_functions(std::string_view header, StableFunctions& functions) {
  std::vector<TorchRelease> guards{first_stable_torch};  // the date inside each open #if
  std::string code;                                      // since the last directive
  for (const std::string& line : split_lines(without_c_comments(header))) {
    if (!trim(line).starts_with('#')) {
      code += line + "\n";
      continue;
    }
    add_declarations(std::exchange(code, ""), guards.back(), functions);
    const std::string directive = replace_all(replace_all(line, " ", ""), "\t", "");
    const bool is_other_branch = directive.starts_with("#el");
    if ((is_other_branch || directive.starts_with("#endif")) && guards.size() > 1) guards.pop_back();
    if (is_other_branch || directive.starts_with("#if")) {
      guards.push_back(std::max(guards.back(), release_in_guard(directive)));
    }
  }
  add_declarations(code, guards.back(), functions);
}

StableFunctions stable_functions_of(const wheel::Wheel& wheel) {
  StableFunctions functions;
  for (const std::string& member : filtered(wheel.files(), is_stable_header)) {
    add_stable_functions(wheel.read(member).value_or(""), functions);
  }
  return functions;
}

StableFunctions stable_functions_of(const Package& torch) {
  if (torch.wheel) return stable_functions_of(*torch.wheel);
  StableFunctions functions;
  const fs::path site = torch.dist_info.parent_path();
  // conda keeps them in the prefix, on Linux and macOS and on Windows.
  for (const char* include : {"torch/include", "../../../include", "../../Library/include"}) {
    if (site.empty() || !functions.empty()) break;
    for (const std::string_view folder : stable_header_folders) {
      std::error_code absent;
      for (const auto& entry : fs::directory_iterator(site / include / folder, absent)) {
        if (entry.path().extension() == ".h") add_stable_functions(read_file(entry.path()), functions);
      }
    }
  }
  return functions;
}

}  // namespace wheelyard::audit
