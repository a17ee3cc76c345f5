#include "init/cibw_converter.hpp"

#include "script/placeholder.hpp"

namespace wheelyard::init {

void CibwConverter::set(const CibwOption& from, const std::string& key, std::string value) {
  std::erase_if(entries, [&](const KeyValue& entry) { return entry.key == key; });
  entries.push_back({key, std::move(value), from.origin, from.name});
}

void CibwConverter::set_list(const CibwOption& from, const std::string& key, const Strings& items) {
  if (!items.empty()) set(from, key, toml_list(items));
}

std::string CibwConverter::with_source_folder(std::string_view text) const {
  constexpr std::string_view folder = "/project";
  constexpr std::string_view boundaries = " \t\n\"'=:;,()";
  std::string result;
  size_t done = 0;
  for (size_t at = 0; cell.is_linux() && (at = text.find(folder, at)) != text.npos; at += folder.size()) {
    const std::string_view before = text.substr(0, at);
    const std::string_view after = text.substr(at + folder.size());
    const bool starts_a_path =
        before.empty() || contains(boundaries, before.back()) || before.ends_with("-I") || before.ends_with("-L");
    if (!starts_a_path || !(after.empty() || after[0] == '/' || contains(boundaries, after[0]))) continue;
    result += script::escape_placeholders(text.substr(done, at - done)) + "{source}";
    done = at + folder.size();
  }
  return result + script::escape_placeholders(text.substr(done));
}

std::string CibwConverter::with_placeholders(std::string_view text, TextKind kind) const {
  const std::string inner =
      script::escape_placeholders(kind == TextKind::value ? subdirectory : shell_quote(subdirectory));
  std::map<std::string, std::string> known = {{"{project}", "{source}"},
                                              {"{package}", subdirectory.empty() ? "{source}" : "{source}/" + inner}};
  if (kind >= TextKind::test_command) known["{wheel}"] = "{wheel}";
  if (kind == TextKind::audit_command) known["{abi3_wheel}"] = "{wheel}";
  if (kind == TextKind::repair_command) {
    known["{dest_dir}"] = "{out}";
    known["{delocate_archs}"] = cell.arch == "universal2" ? "x86_64,arm64" : "{arch}";
  }
  std::string result;
  std::string plain;
  while (!text.empty()) {
    const auto* found = find_first(known, [&](const auto& each) { return text.starts_with(each.first); });
    const size_t length = found == nullptr ? 1 : found->first.size();
    if (found != nullptr && plain.ends_with('#')) {
      plain.pop_back();  // in cibuildwheel, "#{project}" stands for the text "{project}"
      plain += found->first;
    } else if (found == nullptr || plain.ends_with('$') || plain.ends_with('{')) {
      plain += text.substr(0, length);
    } else {
      // A slash after a placeholder continues its path, so "{project}/project" must not be read as naming "/project".
      result += with_source_folder(plain) + found->second;
      plain.clear();
      if (text.substr(length).starts_with('/')) {
        result += '/';
        text.remove_prefix(1);
      }
    }
    text.remove_prefix(length);
  }
  return result + with_source_folder(plain);
}

}  // namespace wheelyard::init
