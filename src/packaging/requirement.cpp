#include "packaging/requirement.hpp"

#include <algorithm>

#include "base/limit.hpp"
#include "packaging/name.hpp"
#include "packaging/scanner.hpp"

namespace wheelyard::packaging {
namespace {

constexpr std::string_view requires_dist = "Requires-Dist";

std::string scan_name(Scanner& in, std::string_view expected) {
  in.skip_space();
  const Scanner start = in;
  const std::string_view name = in.take_while(is_name_character);
  if (!is_valid_name(name)) start.fail(expected);
  in.skip_space();
  return std::string(name);
}

Strings scan_extras(Scanner& in) {
  Strings extras;
  if (!in.accept("[")) return extras;
  in.skip_space();
  if (in.accept("]")) return extras;
  do {
    extras.push_back(scan_name(in, "the name of an extra"));
  } while (in.accept(","));
  if (!in.accept("]")) in.fail("',' or ']'");
  return extras;
}

// Gives every requirement on `name` the specifiers that `change` makes of its own, and adds one if none always applies.
template <class Change>
void rewrite_specifiers(Metadata& metadata, std::string_view name, const Change& change) {
  bool required = false;
  metadata.rewrite(requires_dist, [&](const std::string& text) {
    if (project_required_by(text) != normalize_name(name)) return text;
    Requirement requirement = Requirement::parse(text);
    required |= requirement.may_apply({{"extra", ""}});
    requirement.specifiers = change(requirement.specifiers);
    requirement.url.clear();
    return requirement.to_string();
  });
  if (!required) metadata.add(requires_dist, std::string(name) + change(SpecifierSet()).to_string());
}

}  // namespace

Requirement Requirement::parse(std::string_view text) {
  constexpr size_t longest = 65'536;
  if (text.size() > longest) {
    throw limit_error(fmt::format("the requirement {} has more than {} characters", in_quotes(text), longest));
  }
  Scanner in(trim(text), "requirement");
  Requirement requirement;
  requirement.name = scan_name(in, "a project name");
  requirement.extras = scan_extras(in);
  in.skip_space();
  const std::string context = "invalid requirement " + in_quotes(text);
  if (in.accept("@")) {
    in.skip_space();
    requirement.url = in.take_while([](char c) { return static_cast<unsigned char>(c) > ' '; });
    if (requirement.url.empty()) in.fail("a URL");
  } else {
    const bool parenthesised = in.accept("(");
    const auto clauses = in.take_while([](char c) { return c != ';' && c != ')' && c != '\n' && c != '\r'; });
    const Strings parts = split(trim(clauses), ',');
    for (size_t i = 0; i + 1 < parts.size(); ++i) {
      if (trim(parts[i]).empty()) in.fail("a version specifier before each comma");
    }
    requirement.specifiers = with_context(context, [&] { return SpecifierSet::parse(clauses); });
    if (parenthesised && !in.accept(")")) in.fail("')'");
  }
  in.skip_space();
  if (in.accept(";")) {
    requirement.marker = with_context(context, [&] { return Marker::parse(in.rest()); });
  } else if (!in.at_end()) {
    in.fail("';' or the end");
  }
  return requirement;
}

std::string Requirement::project() const {
  return normalize_name(name);
}

std::string Requirement::to_string() const {
  std::string text = name + (extras.empty() ? "" : "[" + join(extras, ",") + "]") + specifiers.to_string();
  if (!url.empty()) text += " @ " + url + (marker ? " " : "");
  return marker ? text + "; " + marker->to_string() : text;
}

std::string project_required_by(std::string_view text) {
  return normalize_name(Scanner(text, "requirement").take_while(is_name_character));
}

std::vector<Requirement> requirements_of(const Metadata& metadata) {
  return mapped(metadata.get_all(requires_dist), Requirement::parse);
}

void pin_requirement(Metadata& metadata, std::string_view name, const Version& version) {
  rewrite_specifiers(metadata, name, [&](const SpecifierSet&) { return SpecifierSet{{{"==", version.to_string()}}}; });
}

void require_floor(Metadata& metadata, const Floor& floor) {
  rewrite_specifiers(metadata, floor.name, [&](const SpecifierSet& old) {
    SpecifierSet kept{filtered(old.clauses, [&](const Specifier& clause) {
      if (!clause.contains(floor.built_on)) return false;
      return clause.op.starts_with('>') ? !clause.contains(floor.lowest)
                                        : clause.op.starts_with('<') || clause.op == "!=";
    })};
    if (std::ranges::none_of(kept.clauses, [](const Specifier& clause) { return clause.op.starts_with('>'); }))
      kept.clauses.insert(kept.clauses.begin(), {">=", floor.lowest.to_string()});
    return kept;
  });
}

size_t remove_requirement(Metadata& metadata, std::string_view pattern) {
  size_t removed = 0;
  metadata.rewrite(requires_dist, [&](const std::string& text) -> std::optional<std::string> {
    if (!glob_match(normalize_name(pattern), project_required_by(text))) return text;
    ++removed;
    return std::nullopt;
  });
  return removed;
}

}  // namespace wheelyard::packaging
