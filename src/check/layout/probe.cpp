#include "check/layout/probe.hpp"

#include "base/error.hpp"
#include "check/data/torch-probe.txt.hpp"

namespace wheelyard::check {
namespace {

void add_to_probe(std::string_view text, const std::string& what, LayoutProbe& probe) {
  constexpr std::string_view mark = "// wheelyard:";
  (probe.source += text) += '\n';
  for (const std::string& line : split_lines(text)) {
    if (!line.starts_with(mark)) continue;
    Strings words = split(replace_all(line.substr(mark.size()), "\t", " "), ' ');
    std::erase(words, "");
    const std::string setting = words.empty() ? "" : words.front();
    Strings* list = setting == "flags"        ? &probe.flags
                    : setting == "namespaces" ? &probe.namespaces
                    : setting == "stable"     ? &probe.stable
                                              : nullptr;
    if (list != nullptr) {
      list->insert(list->end(), words.begin() + 1, words.end());
    } else if (setting == "skip-function-bodies") {
      probe.skips_bodies = true;
    } else {
      throw UsageError(what + ": '" + setting + "' is not a setting of a layout probe",
                       "the settings are flags, namespaces, stable and skip-function-bodies");
    }
  }
}

}  // namespace

LayoutProbe layout_probe_for(const std::string& project, const fs::path& file) {
  LayoutProbe probe{.is_built_in = project == "torch"};
  if (probe.is_built_in) add_to_probe(data::torch_probe_txt, "PyTorch's probe", probe);
  if (file.empty()) return probe;
  const auto text = try_read_file(file);
  if (!text) {
    throw UsageError("the layout probe " + file.string() + " is not a file",
                     "name a C++ source that includes the headers to compare");
  }
  add_to_probe(without_bom(*text), file.string(), probe);
  return probe;
}

}  // namespace wheelyard::check
