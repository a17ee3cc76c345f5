#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "base/text/json.hpp"
#include "check/cxx_names.hpp"
#include "check/diff/diff.hpp"
#include "check/finding.hpp"

namespace wheelyard::check {
namespace {

// A heading and its items, each of which `describe` turns into text.
template <class Items, class Describe>
std::string diff_section(std::string_view heading, const Items& items, bool complete, Describe&& describe) {
  constexpr size_t usual_limit = 40;
  if (items.empty()) return "";
  std::string text = fmt::format("\n{} ({}):\n", heading, items.size());
  size_t shown = 0;
  for (const auto& item : items) {
    if (!complete && shown++ == usual_limit)
      return text + fmt::format("  and {} more, which -v lists\n", items.size() - usual_limit);
    text += "  " + describe(item) + "\n";
  }
  return text;
}

Strings plus_minus_lines(const WheelDiff::ListChange& change) {
  Strings lines;
  for (const std::string& item : change.removed) lines.push_back("- " + item);
  for (const std::string& item : change.added) lines.push_back("+ " + item);
  return lines;
}

std::string describe_file(const WheelDiff::File& file) {
  if (!file.old_size) return fmt::format("+ {} ({})", file.path, human_size(*file.new_size));
  if (!file.new_size) return fmt::format("- {} ({})", file.path, human_size(*file.old_size));
  return fmt::format("~ {} ({} -> {})", file.path, human_size(*file.old_size), human_size(*file.new_size));
}

// The few files that explain most of the change in the download.
Strings largest_download_changes(std::vector<WheelDiff::File> files) {
  constexpr size_t most_listed = 5;
  constexpr uint64_t least_change = 1000;
  const auto change = [](const WheelDiff::File& file) {
    return size_distance(file.old_compressed, file.new_compressed);
  };
  std::erase_if(files, [&](const WheelDiff::File& file) { return change(file) < least_change; });
  std::ranges::stable_sort(files, std::greater(), change);
  files.resize(std::min(files.size(), most_listed));
  return mapped(files, [](const WheelDiff::File& file) {
    return fmt::format("{:>9} {}", size_change(file.old_compressed, file.new_compressed), file.path);
  });
}

std::string describe_lost(const WheelDiff::LostSymbol& lost) {
  return join(lost_symbol_lines(lost), "\n  ");
}

std::string layout_sections(const LayoutDiff& layouts, bool complete) {
  return diff_section("Layouts that may break it, the nearest first", layouts.changes, complete,
                      [&](const ReachedChange& change) { return join(layout_change_lines(change, complete), "\n  "); });
}

Json list_change_json(const WheelDiff::ListChange& change) {
  return {{"removed", change.removed}, {"added", change.added}};
}

}  // namespace

Strings lost_symbol_lines(const WheelDiff::LostSymbol& lost) {
  const Diagnosis& diagnosis = lost.diagnosis;
  Strings details;
  if (diagnosis.cause == Diagnosis::Cause::removed || diagnosis.cause == Diagnosis::Cause::moved) {
    details.push_back(diagnosis.nearest.empty() ? "removed" : "moved to " + diagnosis.provider);
  } else {
    details = diagnosis.explain("was:", "now:");
  }
  if (!lost.used_by.empty()) details.push_back("used by " + join(lost.used_by, ", "));
  Strings lines = {fmt::format("- {}, of {}", diagnosis.readable, lost.library)};
  for (const std::string& detail : details) lines.push_back("    " + detail);
  return lines;
}

std::string diff_sections(const WheelDiff& diff, bool complete) {
  const std::string body =
      diff_section("Targets lost and gained", diff.device.target_lines(), true, std::identity()) +
      diff_section("Oldest driver", diff.device.driver_lines(), true, std::identity()) +
      diff_section("Largest changes to the download", largest_download_changes(diff.files), true, std::identity()) +
      diff_section("Device code, as installed", diff.device.size_lines(), complete, std::identity()) +
      diff_section("Files", diff.files, complete, describe_file) +
      diff_section("Requirements", plus_minus_lines(diff.requirements), true, std::identity()) +
      diff_section(
          "Needed libraries", diff.needed, complete,
          [](const auto& entry) { return entry.first + "\n    " + join(plus_minus_lines(entry.second), "\n    "); }) +
      diff_section("Symbols removed, changed or moved", diff.lost_symbols, complete || diff.used_by, describe_lost) +
      (diff.layouts ? layout_sections(*diff.layouts, complete) : "") +
      diff_section("Symbols added", diff.new_symbols, complete, [](const auto& added) {
        return fmt::format("+ {}, in {}", readable_name(added.symbol), added.library);
      });
  if (!diff.layouts) return body.empty() ? "\nNothing changed.\n" : body;
  return (body.empty() ? "\nNo file, requirement or symbol changed.\n" : body) + "\n" +
         join(layout_notes(*diff.layouts, complete), "\n") + "\n";
}

std::string diff_text(const WheelDiff& diff, bool complete) {
  return fmt::format("{} ({}, {} installed)\n{} ({}, {} installed)\n{}{}", diff.old_wheel,
                     human_size(diff.old_download), human_size(diff.old_size), diff.new_wheel,
                     human_size(diff.new_download), human_size(diff.new_size),
                     diff.used_by ? "Only what " + *diff.used_by + " uses.\n" : "", diff_sections(diff, complete));
}

Json diff_json(const WheelDiff& diff) {
  const auto files = mapped(diff.files, [](const WheelDiff::File& file) -> Json {
    return {{"path", file.path},
            {"old_size", or_null(file.old_size)},
            {"new_size", or_null(file.new_size)},
            {"old_compressed", file.old_compressed},
            {"new_compressed", file.new_compressed}};
  });
  Json needed = Json::object();
  for (const auto& [path, change] : diff.needed) needed[path] = list_change_json(change);
  Json lost = Json::array();
  for (const WheelDiff::LostSymbol& symbol : diff.lost_symbols) {
    lost.push_back(diagnosis_json(symbol.diagnosis));
    lost.back().update({{"library", symbol.library}, {"used_by", symbol.used_by}});
  }
  const auto added = mapped(diff.new_symbols, [](const WheelDiff::NewSymbol& symbol) -> Json {
    return {{"symbol", symbol.symbol}, {"name", readable_name(symbol.symbol)}, {"library", symbol.library}};
  });
  return {{"format", 1},
          {"old", {{"wheel", diff.old_wheel}, {"size", diff.old_size}, {"download", diff.old_download}}},
          {"new", {{"wheel", diff.new_wheel}, {"size", diff.new_size}, {"download", diff.new_download}}},
          {"used_by", or_null(diff.used_by)},
          {"files", files},
          {"requirements", list_change_json(diff.requirements)},
          {"needed_libraries", needed},
          {"device_code", diff.device.json()},
          {"symbols", {{"lost", lost}, {"added", added}}},
          {"layouts", diff.layouts ? layout_json(*diff.layouts) : Json()}};
}

}  // namespace wheelyard::check
