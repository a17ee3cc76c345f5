#pragma once

#include "publish/index_file.hpp"

namespace wheelyard::publish::fixture {

// `stem` is a wheel's name without ".whl"; with only a name and a version, it is a pure wheel's.
inline IndexFile file(std::string stem, const Strings& requirements = {}) {
  if (split(stem, '-').size() == 2) stem += "-py3-none-any";
  Requirements parsed;
  for (const std::string& text : requirements) parsed.push_back(packaging::Requirement::parse(text));
  return {.name = stem + ".whl",
          .wheel = packaging::WheelName::parse(stem + ".whl"),
          .sha256 = stem,
          .requirements = std::make_shared<Requirements>(parsed),
          .listings = {1}};
}

inline Projects index_of(const Files& files) {
  Projects projects;
  for (const IndexFile& each : files) insert_file(projects[each.wheel.project()], each);
  return projects;
}

}  // namespace wheelyard::publish::fixture
