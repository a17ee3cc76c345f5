#include "check/neighbours.hpp"

#include <algorithm>
#include <string_view>

#include "base/io/file.hpp"
#include "base/io/hash.hpp"
#include "wheel/remembered.hpp"

namespace wheelyard {
WHEELYARD_FIELDS(binary::BindingMarks, needs_numpy_1, oldest_numpy, pybind11_abis, nanobind_abis);
}

namespace wheelyard::check {

Packages neighbours_of(const JudgedWheel& wheel) {
  Packages neighbours = wheel.providers.judged;
  for (const Package* provider : wheel.installation.providers()) {
    if (!contains(neighbours, provider)) neighbours.push_back(provider);
  }
  return filtered(neighbours, [&](const Package* package) {
    return !package->is_plain_folder() && package->project != wheel.package.project &&
           wheel.installation.fits_python(*package);
  });
}

std::vector<packaging::Requirement> limits_on(const JudgedWheel& wheel, const std::string& project) {
  const auto on_project = [&](const std::vector<packaging::Requirement>& requirements) {
    return filtered(requirements, [&](const packaging::Requirement& one) { return one.project() == project; });
  };
  auto limits = on_project(audit::active_requirements(wheel.package.metadata, wheel.wheel.name()));
  if (limits.empty()) limits = on_project(packaging::requirements_of(wheel.package.metadata));
  if (!limits.empty()) return limits;
  for (const Package* provider : wheel.installation.providers()) {
    if (wheel.installation.is_required(*provider))
      append(limits, on_project(audit::active_requirements(provider->metadata, wheel.wheel.name())));
  }
  return limits;
}

bool admit_series(const std::vector<packaging::Requirement>& limits, uint64_t first, uint64_t second) {
  return std::ranges::all_of(limits, [&](const packaging::Requirement& limit) {
    return limit.url.empty() && limit.specifiers.admits_series(first, second);
  });
}

std::string describe_limits(const std::vector<packaging::Requirement>& limits) {
  Strings texts;
  for (const packaging::Requirement& limit : limits) add_unique(texts, limit.name + limit.specifiers.to_string());
  return join(texts, " and ");
}

audit::Libraries loaded_with(const Graph& graph, const Library& library) {
  audit::Libraries loaded = {&library};
  for (size_t next = 0; next < loaded.size(); ++next) {
    const Library& requester = *loaded[next];
    for (const std::string& name : requester.binary->needed) {
      const Need* need = graph.find(requester, name);
      if (need != nullptr && need->library != nullptr && need->library->binary != nullptr &&
          !contains(loaded, need->library)) {
        loaded.push_back(need->library);
      }
    }
  }
  return loaded;
}

bool has_same_content(const wheel::Member& member, const Package& package, const std::string& name) {
  if (package.wheel) {
    const zip::Entry& entry = *package.wheel->archive().find(name);
    return entry.size == member.entry->size && entry.crc == member.entry->crc;
  }
  const InputFile file(name);
  return file.size() == member.entry->size && sha256(file) == member.sha256;
}

bool calls_python(const binary::Binary& binary) {
  return std::ranges::any_of(binary.imports,
                             [](const binary::Symbol& symbol) { return symbol.name.starts_with("Py"); });
}

binary::BindingMarks binding_marks_of(const JudgedWheel& wheel, const Library& library) {
  constexpr std::string_view what = "the binding marks";
  if (library.in_wheel()) {
    const wheel::Member& member = *find_by(wheel.contents.members, &wheel::Member::name, library.name);
    return wheel::remembered(wheel.wheel, *member.entry, what,
                             [&] { return binary::read_binding_marks(*wheel.contents.open(member)); });
  }
  const auto& archive = library.package->wheel;
  if (!archive) return binary::read_binding_marks(InputFile(library.name));
  const zip::Entry& entry = *archive->archive().find(library.name);
  return wheel::remembered(*archive, entry, what, [&] {
    return binary::read_binding_marks(*archive->scan(entry, [](std::string_view) {}).content);
  });
}

}  // namespace wheelyard::check
