// The Matrix section, which shows the cells as a grid, and the Cells section, which lists each cell's steps.

#include <fmt/core.h>

#include "report/html/sections.hpp"
#include "report/inspection.hpp"
#include "report/terminal.hpp"

namespace wheelyard::report::html {
namespace {

Html change_dot() {
  return tag("span.dot", Attribute{"role", "img"}, Attribute{"aria-label", "changed"});
}

Html grid_tile(const Page& page, const CellView& view) {
  const std::string& id = view.cell->id;
  const bool failed = view.has_failure();
  const bool is_new = page.changes.broken.contains(id);
  const bool is_fixed = page.changes.fixed.contains(id);
  std::string tooltip = id + (is_new ? ", newly failing" : is_fixed ? ", fixed" : "");
  if (!view.why.empty()) tooltip += "\n" + (failed ? step_name(*view.step) + ": " : "") + view.why;
  return tag(with_status("a.tile", view.status), Attribute{"data-cell", id}, Attribute{"title", tooltip},
             Attribute{"href", "#" + (failed ? step_anchor(*view.step) : cell_anchor(id))}, status_mark(view.status),
             tag("span.label", tag("span", view.label), failed ? tag("small", view.step->package) : Html()),
             is_new || is_fixed ? change_dot() : Html());
}

Html grid_legend(const Page& page) {
  Html items;
  for (const auto& [status, count] : page.overview.counts) {
    const std::string_view words = status == Status::allowed ? "allowed to fail" : name_of(status);
    items += tag("li", status_mark(status), fmt::format("{} {}", count, words));
  }
  if (!page.changes.broken.empty() || !page.changes.fixed.empty())
    items += tag("li", change_dot(), "newly failing or fixed");
  return tag("ul.legend", items);
}

std::string step_result(const StepRecord& step) {
  if (step.state == State::passed && step.reused != Reuse::none)
    return "from " + replace_all(name_of(step.reused), "-", " ");
  return state_words(step.state, step.allowed_failure);
}

Html step_facts(const StepRecord& step) {
  Html facts;
  for (const auto& [name, value] : step.environment) facts += definition(name, value);
  for (const ProbeResult& probe : step.probes) {
    facts += definition(probe.name, fmt::format("$ {}{}\n{}", trim(probe.command), probe.passed ? "" : " (failed)",
                                                trim(probe.output)));
  }
  if (const auto& use = step.compiler_cache)
    facts += definition(use->tool, fmt::format("{} hits, {} misses", use->hits, use->misses));
  facts += definition("installed", join(step.installed, " "));
  return facts.empty() ? facts : fold("details", tag("span", "environment"), tag("dl.pairs", facts));
}

Html step_row(const Page& page, const StepRecord& step) {
  const bool failed = step.state == State::failed;
  Strings warnings = step.warnings;
  if (!failed) append(warnings, mapped(step.findings, &Finding::text));
  return tag("tr", tag("td.nowrap", status_mark(status_of(step.state, step.allowed_failure)), step_name(step)),
             tag("td.nowrap", link_or_text(failed ? "#" + step_anchor(step) : "", step_result(step))),
             tag("td.number", step.started_ms == 0 ? "" : human_duration(step.seconds)),
             tag("td.wide", list_of("ul.plain.dim", step.reasons), list_of("ul.plain.warnings", warnings),
                 list_of("ul.plain.mono", step.outputs), list_of("ul.plain.mono", step.artifacts), step_facts(step)),
             tag("td", log_link(page, step, "log")));
}

Html checked_wheel(const Inspection& wheel) {
  const Html summary =
      tag("span.line", tag("code", wheel.wheel), tag("span.dim", human_size(wheel.size)),
          wheel.gpus.empty() ? Html() : tag("span.dim", "runs on ", count_of(wheel.runs_on.size(), "GPU")));
  return fold("details.entry.contents", summary, inspection_view(wheel));
}

Html cell_details(const Page& page, const CellView& view) {
  Html rows;
  Html wheels;
  double seconds = 0;
  size_t warnings = 0;
  for (const StepRecord* step : view.steps) {
    rows += step_row(page, *step);
    if (step->inspection) wheels += checked_wheel(*step->inspection);
    seconds += step->seconds;
    warnings += step->warnings.size();
  }
  const Html summary = tag("span.line", status_mark(view.status), tag("code", view.cell->id),
                           tag("span.dim", view.has_failure() ? step_name(*view.step) + " failed" : view.label),
                           warnings == 0 ? Html() : tag("span.warnings", count_of(warnings, "warning")),
                           tag("span.end.dim", rows.empty() ? "" : human_duration(seconds)));
  Html content =
      rows.empty() ? tag("p.dim", view.why) : table_of("table.rows", {"Step", "Result", "Time", "Notes", ""}, rows);
  content += wheels;
  return tag("div", Attribute{"data-cell", view.cell->id},
             fold("details.entry", summary, content, page.overview.cells.size() == 1, cell_anchor(view.cell->id)));
}

}  // namespace

Html matrix_section(const Page& page) {
  const Overview& overview = page.overview;
  if (overview.cells.empty()) return {};
  Html head = tag("td", Attribute{"colspan", overview.has_variants ? "2" : ""});
  for (const std::string& python : overview.pythons) head += tag("th", Attribute{"scope", "col"}, python);
  Html rows;
  const GridRow* above = nullptr;
  for (const GridRow& row : overview.rows) {
    const bool starts_group = !above || above->variant != row.variant;
    Html fields = overview.has_variants ? tag("th.variant", starts_group ? row.variant : "") : Html();
    fields += tag("th.platform", Attribute{"scope", "row"}, row.platform);
    for (const int index : row.cells) fields += tag("td", index < 0 ? Html() : grid_tile(page, overview.cells[index]));
    rows += tag(starts_group && above ? "tr.group" : "tr", fields);
    above = &row;
  }
  return grid_legend(page) +=
         tag("div.card.scroll", tag(overview.pythons.size() < 5 ? "table.grid.narrow" : "table.grid",
                                    tag("thead", tag("tr", head)), tag("tbody", rows)));
}

Html cells_section(const Page& page) {
  Html cells;
  for (const CellView& view : page.overview.cells) cells += cell_details(page, view);
  return cells.empty() ? cells : tag("div.card.entries", cells);
}

}  // namespace wheelyard::report::html
