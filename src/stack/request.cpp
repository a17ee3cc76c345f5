#include "stack/request.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "stack/suggest.hpp"

namespace wheelyard::stack {

Stages Stages::parse(const Strings& values, bool publish) {
  if (values.empty()) return {.publish = publish};
  const Strings known{"image", "build", "repair", "check", "test", "conda", "publish"};
  const Strings names = split(join(values, ","), ',');
  for (const std::string& name : names.empty() ? Strings{""} : names) {
    if (contains(known, name)) continue;
    throw UsageError(fmt::format("--stage: there is no stage '{}'", name), suggest(name, known, "stages"));
  }
  const auto has = [&](const char* name) { return contains(names, name); };
  if (has("publish") && !publish) {
    throw UsageError("--stage publish needs --publish", "add --publish: nothing is uploaded without it");
  }
  if (publish && !has("publish") && !has("image")) {
    throw UsageError("--publish does nothing in these stages", "add 'publish' to --stage");
  }
  return {has("image"), has("build") || has("repair"), has("check"), has("test"), has("conda"), has("publish"), true};
}

Strings Stages::names() const {
  Strings names;
  for (const auto& [name, on] : {std::pair{"image", image},
                                 {"build", build},
                                 {"repair", build},
                                 {"check", check},
                                 {"test", test},
                                 {"conda", conda},
                                 {"publish", publish}}) {
    if (on) names.emplace_back(name);
  }
  return names;
}

}  // namespace wheelyard::stack
