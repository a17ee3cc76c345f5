// The small elements that several sections of the page use.

#include <array>

#include "report/html/sections.hpp"

namespace wheelyard::report::html {

std::string cell_anchor(const std::string& cell) {
  return "cell-" + percent_encode(cell);
}

std::string step_anchor(const StepRecord& step) {
  return "step-" + percent_encode(step.id, "/:");
}

std::string with_status(std::string_view selector, Status status) {
  return std::string(selector) + "." + std::string(name_of(status));
}

Html status_mark(Status status) {
  constexpr std::array<std::string_view, 5> marks{"✕", "!", "…", "–", "✓"};
  return tag(with_status("span.mark", status), Attribute{"role", "img"},
             Attribute{"aria-label", std::string(name_of(status))}, marks.at(static_cast<size_t>(status)));
}

Html command_box(const std::string& command) {
  Html words;
  for (const std::string& word : split(command, ' ')) (words += words.empty() ? "" : " ") += tag("span", word);
  return tag("div.command", tag("code", words), tag("button.copy.scripted", "Copy"));
}

Html link_or_text(const std::string& url, const std::string& text) {
  return url.empty() ? tag("span", text) : tag("a", Attribute{"href", url}, text);
}

Html log_link(const Page& page, const StepRecord& step, const std::string& text) {
  const auto log = page.report.logs.find(step.id);
  if (log == page.report.logs.end() || page.folder.empty()) return {};
  const std::string path = log->second.lexically_relative(page.folder).generic_string();
  return path.starts_with("logs/") ? link_or_text(percent_encode(path, "/"), text) : Html();
}

Html list_of(std::string_view selector, const Strings& items) {
  Html list;
  for (const std::string& item : items) list += tag("li", item);
  return items.empty() ? Html() : tag(selector, list);
}

Html table_of(std::string_view selector, const Strings& headings, const Html& rows) {
  Html head;
  for (const std::string& heading : headings) {
    head +=
        tag(heading == "Size" || heading == "Download" || heading == "Time" || heading == "Waited" ? "th.number" : "th",
            heading);
  }
  return tag("div.scroll", tag(selector, tag("thead", tag("tr", head)), tag("tbody", rows)));
}

Html fold(std::string_view selector, const Html& summary, const Html& content, bool open, const std::string& id) {
  return tag(selector, Attribute{"id", id}, Attribute{"open", open ? "open" : ""}, tag("summary", summary), content);
}

}  // namespace wheelyard::report::html
