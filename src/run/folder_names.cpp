#include "run/folder_names.hpp"

#include <fmt/core.h>

#include <string>

#include "base/error.hpp"
#include "base/os/platform.hpp"
#include "base/process/process.hpp"
#include "stack/path_text.hpp"

namespace wheelyard::run {
namespace {

struct NamedFolder {
  std::string path;
  const char* owner;
  const char* hint;

  [[noreturn]] void refuse(const std::string& cause) const {
    throw Error(fmt::format("the path of the {}, {}, {}", owner, path, cause), hint);
  }

  void require_none_of(const Strings& marks, const char* why) const {
    for (const std::string& mark : marks) {
      if (path.find(mark) != std::string::npos) refuse(fmt::format("has '{}' in it, which {}", mark, why));
    }
  }
};

void check_library_paths(const stack::PackageInCell& package, const NamedFolder& root, const NamedFolder& cache) {
  static const Strings marks = {";", "$LIB", "${LIB}", "$ORIGIN", "${ORIGIN}", "$PLATFORM", "${PLATFORM}"};
  if (!package.cell().is_linux()) return;
  for (const stack::Template& folder : package.settings->library_paths) {
    if (stack::is_absolute_on_any_system(folder.written())) continue;
    (folder.written().starts_with("{sdk}") ? cache : root)
        .require_none_of(marks, "LD_LIBRARY_PATH cannot hold, and `library-paths` names a folder there");
  }
}

}  // namespace

void check_folder_names(const plan::Plan& plan, const fs::path& root, const fs::path& cache) {
  const NamedFolder stack_folder{root.string(), "stack", "move or rename the folder"};
  const NamedFolder cache_folder{cache.string(), "cache", "set WHEELYARD_CACHE_DIR to another folder"};
  const Strings separator = {std::string(1, list_separator)};
  for (const plan::PlannedStep& step : plan.steps) {
    if (step.environment == nullptr || step.stage == report::Stage::image) continue;
    stack_folder.require_none_of(separator, "separates the folders of PATH, so no virtual environment can be there");
    if (!is_utf8(stack_folder.path)) stack_folder.refuse("is not UTF-8, which a virtual environment needs");
    if (!is_utf8(cache_folder.path) && find_program("uv")) cache_folder.refuse("is not UTF-8, which uv needs");
    if (!step.package.settings->sdk.url.empty()) {
      cache_folder.require_none_of(separator, "separates the folders of PATH, so no SDK can be there");
    }
    if (!step.environment->image.empty() && contains(cache_folder.path, ':')) {
      cache_folder.require_none_of({",", "\""}, "a container's mount cannot hold together with ':'");
    }
    if (step.test == nullptr) check_library_paths(step.package, stack_folder, cache_folder);
  }
}

}  // namespace wheelyard::run
