// The inspection of a wheel: its figures, a grid of files by GPU for each vendor, and where its bytes are.

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <utility>

#include "base/version.hpp"
#include "report/html/sections.hpp"
#include "report/html/size_map.hpp"

namespace wheelyard::report {
namespace html {
namespace {

Html inspection_facts(const Inspection& wheel) {
  Html facts;
  const auto add = [&](const std::string& term, const std::string& value) {
    facts += tag("div", definition(term, value));
  };
  add("Download", human_size(wheel.size));
  add("Installed", human_size(wheel.installed_size));
  add("Files", std::to_string(wheel.file_count));
  add("Device code", wheel.device_code.empty() ? "none found" : human_size(device_bytes(wheel.device_code)));
  for (const auto& [term, phrase] : floors_of(wheel)) add(term, phrase);
  for (const UnstableTorchFile& file : wheel.unstable_torch_files) add("Not stable", describe_unstable(file));
  return tag("dl.facts", facts);
}

// The class of its colour, and a mark that tells the status without that.
std::pair<std::string, std::string> look_of_support(const std::string& status, bool needs_jit) {
  if (status == "covered") return {".passed", needs_jit ? "JIT" : "✓"};
  if (status == "partial") return {".allowed", "part"};
  return status == "none" ? std::pair(".failed", "✕") : std::pair(".unfinished", "?");
}

Html file_support_field(const GpuSupport& gpu, const FileSupport& file) {
  auto [colour, mark] = look_of_support(file.status, file.needs_jit);
  if (file.status == "partial") mark = fmt::format("{}/{}", file.fitting, file.total);
  return tag(file.decides ? "td" + colour : "td.spare", Attribute{"title", gpu.gpu + ": " + support_words(file)}, mark);
}

Html support_grid(const std::vector<const GpuSupport*>& gpus) {
  constexpr size_t max_rows = 60;
  // Files with a gap that matters come first, if not all can be shown.
  std::map<std::string, std::map<const GpuSupport*, const FileSupport*>> fields;
  std::map<std::string, size_t> gaps;
  Html head = tag("td", gpus.front()->vendor);
  Html overall = tag("th", Attribute{"scope", "row"}, "The wheel");
  for (const GpuSupport* gpu : gpus) {
    head += tag("th", Attribute{"scope", "col"}, gpu->gpu);
    const auto [colour, mark] = look_of_support(gpu->status, gpu->needs_jit);
    const std::string driver = gpu->min_driver.empty() ? "" : ", driver " + gpu->min_driver;
    overall += tag("td" + colour, Attribute{"title", gpu->gpu + ": " + gpu->status + driver}, mark);
    for (const FileSupport& file : gpu->files) {
      fields[file.file][gpu] = &file;
      gaps[file.file] += gpu->status == "partial" && file.decides && file.status != "covered" ? 1 : 0;
    }
  }
  Strings files = mapped(fields, [](const auto& row) { return row.first; });
  std::ranges::stable_sort(files, std::greater(), [&](const std::string& file) { return gaps.at(file); });
  Html rows = tag("tr.overall", overall);
  for (const std::string& file : std::span(files).first(std::min(files.size(), max_rows))) {
    Html row = tag("th", Attribute{"scope", "row"}, Attribute{"title", file}, file);
    for (const GpuSupport* gpu : gpus) {
      const FileSupport* support = value_or(fields.at(file), gpu);
      row += support != nullptr ? file_support_field(*gpu, *support) : tag("td");
    }
    rows += tag("tr", row);
  }
  return tag("div.scroll", tag("table.support", tag("thead", tag("tr", head)), tag("tbody", rows)),
             files.size() > max_rows ? tag("p.dim", "and ", count_of(files.size() - max_rows, "other file")) : Html());
}

Html support_grids(const Inspection& wheel) {
  Strings vendors;
  for (const GpuSupport& gpu : wheel.gpus) add_unique(vendors, gpu.vendor);
  if (vendors.empty()) return {};
  Html grids = tag("h3", "Runs on") +=
      list_of("ul.legend", {"✓ covered", "JIT: compiled when it loads", "3/5: units that have code", "✕ no code",
                            "? unverified", "no colour: another file serves instead"});
  for (const std::string& vendor : vendors) {
    grids += support_grid(filtered(
        wheel.gpus, [&](const GpuSupport& gpu) { return gpu.vendor == vendor; },
        [](const GpuSupport& gpu) { return &gpu; }));
  }
  return tag("div.card", grids);
}

Html unread_notes(const Inspection& wheel) {
  Html notes;
  for (const InspectedFile& file : wheel.files) {
    for (const std::string& why : file.unread) notes += tag("p.note", "Not read: ", file.file, ": ", why);
  }
  return notes;
}

Html largest_files(const Inspection& wheel) {
  constexpr size_t max_rows = 12;
  Html rows;
  for (const InspectedFile& file : std::span(wheel.files).first(std::min(wheel.files.size(), max_rows))) {
    rows += tag("tr", tag("td", tag("code", file.file)), tag("td.number", human_size(file.compressed)),
                tag("td.number", human_size(file.size)));
  }
  return tag("div.card", tag("h3", "Largest files"), table_of("table.rows.sizes", {"File", "Download", "Size"}, rows));
}

Html sizes_by_target(const Inspection& wheel) {
  constexpr size_t max_rows = 100;
  if (wheel.device_code.empty()) return {};
  const auto most = static_cast<double>(std::ranges::max(wheel.device_code, {}, &TargetSize::bytes).bytes);
  Html rows;
  for (const TargetSize& code : std::span(wheel.device_code).first(std::min(wheel.device_code.size(), max_rows))) {
    const std::string width =
        fmt::format("width:{:.1f}%;", 100 * static_cast<double>(code.bytes) / std::max(most, 1.0));
    rows += tag("tr", tag("td", tag("code", code.target)), tag("td.dim", code.kind),
                tag("td.number", human_size(code.bytes)),
                tag("td.meter", tag("div.share.hued", Attribute{"style", width + hue_of(wheel, code)})));
  }
  return tag("div.card", tag("h3", "Device code"), table_of("table.rows.sizes", {"Target", "Kind", "Size", ""}, rows));
}

}  // namespace

Html inspection_view(const Inspection& inspection) {
  return tag("div.inspection", inspection_facts(inspection), unread_notes(inspection),
             tag("div.card", tag("h3", "Installed size"), size_map(inspection)), support_grids(inspection),
             tag("div.pair", largest_files(inspection), sizes_by_target(inspection)));
}

}  // namespace html

std::string inspection_page(const std::vector<Inspection>& inspections) {
  html::Frame frame{.title = inspections.size() == 1 ? inspections[0].wheel : count_of(inspections.size(), "wheel"),
                    .footer = fmt::format("wheelyard {}", program_version())};
  for (const Inspection& wheel : inspections) {
    frame.main += html::tag("section.wheel", html::tag("h2", wheel.wheel), html::inspection_view(wheel));
  }
  return document_of(frame);
}

}  // namespace wheelyard::report
