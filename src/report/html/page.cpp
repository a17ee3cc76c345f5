#include <fmt/core.h>

#include "base/io/hash.hpp"
#include "base/text/time.hpp"
#include "report/data/page.css.hpp"
#include "report/data/page.js.hpp"
#include "report/html/sections.hpp"
#include "report/report.hpp"
#include "report/terminal.hpp"

namespace wheelyard::report {
namespace html {
namespace {

// A second line of defence: if text ever escapes the quoting, the browser still runs no other script and fetches
// nothing.
std::string security_policy() {
  return fmt::format(
      "default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-{}'; base-uri 'none'; "
      "form-action 'none'",
      to_base64(sha256(data::page_js)));
}

Html document_head(const std::string& title, Status status) {
  const char* colour = status == Status::passed ? "#1f8a4c" : status == Status::failed ? "#d1302f" : "#b7791f";
  const std::string icon = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 2 2'><circle cx='1' cy='1' r='.9' fill='{}'/></svg>",
      colour);
  return tag("head", tag("meta", Attribute{"charset", "utf-8"}),
             tag("meta", Attribute{"http-equiv", "Content-Security-Policy"}, Attribute{"content", security_policy()}),
             tag("meta", Attribute{"name", "viewport"}, Attribute{"content", "width=device-width, initial-scale=1"}),
             tag("meta", Attribute{"name", "referrer"}, Attribute{"content", "no-referrer"}), tag("title", title),
             tag("link", Attribute{"rel", "icon"}, Attribute{"href", "data:image/svg+xml," + percent_encode(icon)}),
             tag("style", Html::trusted(data::page_css)));
}

Html run_facts(const Page& page) {
  const RunRecord& run = page.run;
  Html facts;
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty()) facts += tag("div", definition(name, value));
  };
  add("Channel", run.channel);
  add("Started", run.started_ms == 0 ? "" : format_utc(run.started_ms / 1000, "%Y-%m-%d %H:%M UTC"));
  add("Took", human_duration(run.seconds));
  add("Jobs", page.report.records > 1 ? std::to_string(page.report.records) : "");
  add("Wheels", std::to_string(run.wheels.size()));
  add("Lock", short_revision(run.lock));
  return tag("dl.facts", facts);
}

Html since_last_run(const Page& page) {
  if (!page.report.previous) return {};
  const Comparison& changes = page.changes;
  Html items;
  if (!changes.broken.empty())
    items += tag("li.failed", tag("b", count_of(changes.broken.size(), "cell") + " newly failing"));
  if (!changes.fixed.empty()) items += tag("li.passed", tag("b", count_of(changes.fixed.size(), "cell") + " fixed"));
  for (const SourceMove& move : changes.sources) {
    items += tag("li", move.package, " ", tag("code", link_or_text(move.url, move.from + " → " + move.to)));
  }
  if (!changes.wheels.empty())
    items += tag("li", link_or_text("#wheels", count_of(changes.wheels.size(), "wheel") + " changed"));
  if (items.empty()) items = tag("li", "nothing changed");
  const std::string when = format_utc(page.report.previous->started_ms / 1000, "%Y-%m-%d %H:%M");
  return tag("div.since", tag("span.dim", "Since the run of ", when), tag("ul", items));
}

Html page_header(const Page& page) {
  const Overview& overview = page.overview;
  Html notes;
  for (const std::string& note : page.report.notes) notes += tag("p.note", note);
  return tag(
      "header",
      tag("div.verdict", tag(with_status("h1", overview.status), status_mark(overview.status), overview.headline),
          run_facts(page)),
      notes, since_last_run(page));
}

Frame frame_of_run(const Page& page) {
  Html links;
  Html sections;
  const auto add = [&](const std::string& title, const Html& content) {
    if (content.empty()) return;
    links += link_or_text("#" + to_lower(title), title);
    sections += tag("section", Attribute{"id", to_lower(title)}, tag("h2", title), content);
  };
  add("Matrix", matrix_section(page));
  add("Failures", failures_section(page));
  add("Timeline", timeline_section(page));
  add("Wheels", wheels_section(page));
  add("Install", install_section(page));
  add("Sources", sources_section(page));
  add("Cells", cells_section(page));
  const Html filter = tag("input.scripted", Attribute{"id", "filter"}, Attribute{"type", "search"},
                          Attribute{"placeholder", "Filter cells"}, Attribute{"aria-label", "Filter cells"});
  const RunRecord& run = page.run;
  return {.title = page.overview.headline + " · wheelyard " + run.channel,
          .status = page.overview.status,
          .links = links,
          .tools = filter,
          .main = page_header(page) += sections,
          .footer = fmt::format("{} · {} · on {} · wheelyard {}", run.stack_file, join(run.stages, ", "), run.host,
                                run.program_version)};
}

}  // namespace

std::string document_of(const Frame& frame) {
  const Html theme = tag("button.scripted", Attribute{"id", "theme"}, Attribute{"title", "Light or dark"}, "◐");
  const Html body =
      tag("body", tag("nav", tag("div", tag("b", "wheelyard"), frame.links, tag("span.tools", frame.tools, theme))),
          tag("main", frame.main), tag("footer", frame.footer), tag("script", Html::trusted(data::page_js)));
  const Html root = tag("html", Attribute{"lang", "en"}, document_head(frame.title, frame.status), body);
  return "<!doctype html>\n" + root.markup() + "\n";
}

}  // namespace html

std::string html_report(const Report& report, const fs::path& folder) {
  std::error_code ignored;
  const html::Page page{report, folder.empty() ? folder : fs::weakly_canonical(folder, ignored)};
  return html::document_of(html::frame_of_run(page));
}

}  // namespace wheelyard::report
