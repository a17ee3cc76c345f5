// The Wheels, Sources and Install sections.

#include <fmt/core.h>

#include <algorithm>

#include "report/html/sections.hpp"

namespace wheelyard::report::html {
namespace {

constexpr size_t wheels_shown_at_first = 24;

Html growth_label(const WheelRecord& wheel, int64_t growth) {
  if (growth == 0) return {};
  const uint64_t bytes = growth < 0 ? 0 - static_cast<uint64_t>(growth) : growth;
  const bool is_large = bytes > wheel.size / 10;
  return tag(is_large ? "div.warnings" : "div.dim", (growth < 0 ? "−" : "+") + human_size(bytes));
}

Html bundled_list(const WheelRecord& wheel) {
  Html items;
  for (const BundledLibrary& library : wheel.bundled) {
    items += tag("li", Attribute{"title", library.source}, fs::path(library.name).filename().string());
  }
  if (items.empty()) return tag("span.dim", "none");
  const Html list = tag("ul.plain.mono", items);
  return wheel.bundled.size() <= 2
             ? list
             : fold("details", tag("span", count_of(wheel.bundled.size(), "library", "libraries")), list);
}

Html wheel_changes(const Page& page, const WheelRecord& wheel, const WheelChange* change) {
  if (page.report.previous && !change) return tag("span.dim", "same bytes");
  Html words = !change ? Html() : change->is_new ? tag("span", "new") : list_of("ul.plain", change->notes);
  if (!wheel.changes.empty()) words += tag("div.dim", "built because: ", join(wheel.changes, "; "));
  return words;
}

Html wheel_row(const Page& page, size_t index) {
  const WheelRecord& wheel = page.run.wheels[index];
  const auto found = page.changes.wheels.find(index);
  const WheelChange* change = found == page.changes.wheels.end() ? nullptr : &found->second;
  const Html facts =
      tag("dl.pairs", definition("file", wheel.file), definition("sha256", wheel.sha256),
          definition("requires", join(wheel.requirements, "\n")), definition("cells", join(wheel.cells, "\n")),
          definition("listed at", join(wheel.listed, "\n")));
  return tag("tr", Attribute{"data-cell", join(wheel.cells, " ")},
             tag("td", fold("details", tag("code", wheel.tag), facts)), tag("td.nowrap", tag("code", wheel.version)),
             tag("td.number", human_size(wheel.size), growth_label(wheel, change ? change->growth : 0)),
             tag("td", bundled_list(wheel)),
             tag("td.nowrap", tag("code", Attribute{"title", wheel.commit}, short_revision(wheel.commit))),
             tag("td", wheel_changes(page, wheel, change)));
}

Html package_wheels(const Page& page, const std::string& package) {
  Html rows;
  std::vector<uint64_t> sizes;
  Strings versions;
  size_t changed = 0;
  for (size_t i = 0; i < page.run.wheels.size(); ++i) {
    const WheelRecord& wheel = page.run.wheels[i];
    if (wheel.package != package) continue;
    rows += wheel_row(page, i);
    sizes.push_back(wheel.size);
    add_unique(versions, wheel.version.substr(0, wheel.version.find('+')));
    changed += page.changes.wheels.count(i);
  }
  const auto [least, most] = std::ranges::minmax(sizes);
  std::string facts = fmt::format("{}, {}", count_of(sizes.size(), "wheel"), human_size(least));
  if (human_size(most) != human_size(least)) facts += " to " + human_size(most);
  if (changed > 0) facts += fmt::format(", {} changed", changed);
  return fold(
      "details.entry",
      tag("span.line", tag("b", package), tag("code", join(versions, ", ")), tag("span.end.dim", facts)),
      table_of("table.rows.wheels", {"Tag", "Version", "Size", "Bundled", "Commit", "Since the last run"}, rows),
      page.run.wheels.size() <= wheels_shown_at_first);
}

}  // namespace

Html wheels_section(const Page& page) {
  Strings packages;
  for (const WheelRecord& wheel : page.run.wheels) add_unique(packages, wheel.package);
  Html entries;
  for (const std::string& package : packages) entries += package_wheels(page, package);
  return entries.empty() ? entries : tag("div.card.entries", entries);
}

Html sources_section(const Page& page) {
  Html rows;
  for (const SourceRecord& source : page.run.sources) {
    rows += tag("tr", tag("td.nowrap", tag("b", source.package)), tag("td", source.kind),
                tag("td", tag("code", source.location)), tag("td", tag("code", source.ref)),
                tag("td.nowrap", tag("code", Attribute{"title", source.revision}, short_revision(source.revision))));
  }
  return rows.empty() ? rows
                      : tag("div.card", table_of("table.rows", {"Package", "Kind", "From", "Ref", "Revision"}, rows));
}

Html install_section(const Page& page) {
  Html parts;
  for (const InstallLine& line : page.run.install) {
    parts += definition(line.variant.empty() ? "pip" : line.variant, command_box(line.command));
  }
  for (const ImageRecord& image : page.run.images) {
    parts += definition("image", image.pull.empty() ? tag("code", image.name) : command_box(image.pull));
  }
  return parts.empty() ? parts : tag("div.card", tag("dl.parts", parts));
}

}  // namespace wheelyard::report::html
