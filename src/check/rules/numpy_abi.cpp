// The wheel's requirements must admit only releases of NumPy that its modules can be imported with.

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/os/parallel.hpp"
#include "check/neighbours.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {
namespace {

using NumpySeries = std::pair<uint64_t, uint64_t>;

// The releases that there are for the wheel's Pythons, and the next ones, oldest first.
std::vector<NumpySeries> numpy_series_for(const packaging::WheelName& name) {
  static const std::map<std::string, NumpySeries> first_release = {
      {"cp39", {1, 19}}, {"cp310", {1, 21}}, {"cp311", {1, 23}}, {"cp312", {1, 26}}, {"cp313", {2, 1}}};
  static const Strings before_numpy_2 = {"cp2*", "cp3[0-8]", "cp3[0-8]m", "pypy3[0-8]_*"};
  const std::string& python = name.pythons.front();
  const NumpySeries first =
      value_or(first_release, python, glob_match("cp3[1-9]?", python) ? NumpySeries(2, 3) : NumpySeries(1, 17));
  const bool has_numpy_2 = !matches_any(before_numpy_2, name.abis.front());
  std::vector<NumpySeries> all;
  for (uint64_t minor = 17; minor <= 26; ++minor) all.emplace_back(1, minor);
  for (uint64_t minor = 0; has_numpy_2 && minor < 30; ++minor) all.emplace_back(2, minor);
  return filtered(all, [&](const NumpySeries& series) { return series >= first; });
}

// NumPy's import_array() calls all of these.
bool may_import_array(const binary::Binary& binary) {
  return std::ranges::all_of(
      Strings{"PyCapsule_Type", "PyCapsule_GetPointer", "PyImport_ImportModule"},
      [&](const std::string& name) { return find_by(binary.imports, &binary::Symbol::name, name) != nullptr; });
}

}  // namespace

void numpy_abi(const JudgedWheel& wheel, Reporter& report) {
  if (wheel.package.project == "numpy") return;
  const auto limits = limits_on(wheel, "numpy");
  const auto admitted = filtered(numpy_series_for(wheel.wheel.name()), [&](const NumpySeries& series) {
    return admit_series(limits, series.first, series.second);
  });
  if (admitted.empty()) return;
  // Strings must be inflated again, so a wheel that does not mention NumPy has only its likely modules read.
  const audit::Libraries users = filtered(wheel.binaries, [&](const Library* library) {
    return limits.empty() ? may_import_array(*library->binary) : library->is_module() || calls_python(*library->binary);
  });
  std::vector<binary::BindingMarks> marks(users.size());
  parallel_for(users.size(), wheel.options.threads, [&](size_t i) { marks[i] = binding_marks_of(wheel, *users[i]); });

  const std::string admitter = limits.empty() ? "the wheel" : "the requirement " + describe_limits(limits);
  // A package may keep some modules for newer releases, so only the least demanding one counts.
  std::optional<packaging::Version> oldest;
  const Library* least_demanding = nullptr;
  for (size_t i = 0; i < users.size(); ++i) {
    // pybind11 loads NumPy only when an array is passed, which may never happen if the wheel does not require it.
    if (marks[i].needs_numpy_1 && admitted.back().first >= 2 && (!limits.empty() || marks[i].pybind11_abis.empty())) {
      report.warning(Kind::requirement, users[i]->name,
                     fmt::format("was built for NumPy 1 and does not work with NumPy 2, which {} admits", admitter),
                     "build with NumPy 2 and pybind11 2.12 or later, which serve NumPy 1 too, or require numpy<2");
    }
    const auto needed = packaging::Version::try_parse(marks[i].oldest_numpy.value_or(""));
    if (!needed || (oldest && *oldest <= *needed)) continue;
    oldest = needed;
    least_demanding = users[i];
  }
  const auto [first, second] = admitted.front();
  if (limits.empty() || !oldest || packaging::Version{.release = {first, second}} >= *oldest) return;
  report.warning(
      Kind::requirement, least_demanding->name,
      fmt::format("was built for NumPy {} or later, but {} admits {}.{}", oldest->to_string(), admitter, first, second),
      "require numpy>=" + oldest->to_string() + ", or build with a lower NPY_TARGET_VERSION");
}

}  // namespace wheelyard::check::rules
