#include "environment/provision/computed_variables.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "environment/provision/environment.hpp"
#include "script/variables.hpp"

namespace wheelyard::environment {
namespace {

bool script_names(const script::Script& script, const std::string& name) {
  if (script.shell == script::Shell::bash) return contains(script::variables_in(script.text), name);
  return mentions_any(to_lower(script.text), {to_lower("%" + name + "%"), to_lower("env:" + name)});
}

bool waits_for_another(const Spec& spec, const std::string& name, const Strings& pending) {
  const script::Script& script = spec.computed.at(name);
  return std::ranges::any_of(pending, [&](const std::string& other) {
    const auto passes_it_on = [&](const auto& declared) {
      return script_names(script, declared.first) && contains(script::variables_in(declared.second), other);
    };
    return other != name && (script_names(script, other) || std::ranges::any_of(spec.declared, passes_it_on));
  });
}

// A value of `env` that uses a pending variable is not set yet.
Variables variables_known_so_far(const Environment& environment, const Variables& computed, const Strings& pending) {
  const Variables activated = overlay(environment.variables(), computed);
  Variables known = computed;
  for (const auto& [name, value] : environment.spec().declared) {
    const Strings used = script::variables_in(value);
    const auto is_pending = [&](const std::string& other) { return contains(pending, other); };
    if (!used.empty() && std::ranges::none_of(used, is_pending))
      known[name] = script::expand_variables(value, activated);
  }
  return known;
}

}  // namespace

Variables compute_variables(Environment& environment) {
  constexpr size_t longest = size_t{128} * 1024;  // Linux's limit for one variable
  const Spec& spec = environment.spec();
  Strings pending = mapped(spec.computed, [](const auto& variable) { return variable.first; });
  Variables computed;
  while (!pending.empty()) {
    const auto next =
        std::ranges::find_if(pending, [&](const std::string& name) { return !waits_for_another(spec, name, pending); });
    if (next == pending.end()) {
      throw Error("the scripts for " + join(pending, " and ") + " wait for each other's values", "correct 'env-from'");
    }
    const std::string what = "the script of env-from." + *next;
    const ProcessResult result =
        environment.run_script(spec.computed.at(*next),
                               {.variables = variables_known_so_far(environment, computed, pending), .capture = true});
    environment.require(result, what);
    if (result.out.size() >= longest || contains(result.out, '\0')) {
      throw Error(what + " printed a null character, or 128 KiB or more", "it must print only the variable's value");
    }
    computed[*next] = result.out.substr(0, result.out.find_last_not_of(" \t\r\n") + 1);
    pending.erase(next);
  }
  return computed;
}

}  // namespace wheelyard::environment
