// Which Python, compilers and oldest system a step is given, and their exact builds.

#include <fmt/core.h>

#include "base/io/console.hpp"
#include "environment/provision/supplies.hpp"
#include "environment/tools/tool_store.hpp"
#include "lock/input_resolver.hpp"

namespace wheelyard::lock {
namespace {

using environment::ToolRequest;

ToolRequest python_request(const stack::PackageInCell& package) {
  const stack::Build& build = package.settings->build;
  return {build.python_from == "uv" ? ToolRequest::Kind::uv_python : ToolRequest::Kind::conda_python,
          package.cell().platform, package.cell().python, build.toolchain};
}

}  // namespace

std::optional<environment::Tool> InputResolver::tool(const ToolRequest& request) {
  const std::string key = request.name();
  const auto& files = tools_.get(key, [&]() -> std::optional<std::vector<environment::ToolFile>> {
    if (const std::scoped_lock lock(mutex_); lock_.tools.contains(key)) return lock_.tools.at(key);
    if (offline()) return environment::remembered_tool(request, sources_.fetch_options().cache);
    if (lock_is_complete_) console::warning("the lock does not freeze the " + key);
    auto found =
        environment::look_up_tool(request, sources_.fetch_options(), sources_.options().fresh() || is_fresh_run_);
    const std::scoped_lock lock(mutex_);
    return lock_.tools[key] = std::move(found);
  });
  return files ? std::optional(environment::Tool{request, *files}) : std::nullopt;
}

std::optional<environment::StepTools> InputResolver::tools(const stack::PackageInCell& package,
                                                           const stack::Test* test) {
  const stack::Build& build = package.settings->build;
  const stack::Cell& cell = package.cell();
  if (!(test ? test->image : build.image).empty()) return environment::StepTools();
  environment::StepTools tools{build.toolchain, is_cross_built(package)};
  bool are_known = true;
  const auto add = [&](std::optional<environment::Tool>& slot, const ToolRequest& request) {
    slot = tool(request);
    are_known = are_known && slot;
  };
  if (build.python_from != "host") {
    add(tools.python, python_request(package));
  } else if (tools.is_emulated) {
    throw Error(fmt::format("{} needs a Python for {}, and build.python-from takes this machine's", cell.id, cell.arch),
                R"(set build.python-from = "conda-forge")");
  }
  if (!build.toolchain.empty()) {
    // A test may have to build its requirements, and the host's compiler can serve only for those of its own kind.
    if (!test || tools.is_emulated || !test->requires_after.empty()) {
      add(tools.compilers, {ToolRequest::Kind::compilers, cell.platform, "", build.toolchain});
    }
    if (tools.is_emulated || (test && !test->imports.empty())) {
      add(tools.oldest_system, {ToolRequest::Kind::oldest_system, cell.platform, "", build.toolchain});
      if (build.python_from == "host") add(tools.oldest_python, python_request(package));
    }
  }
  return are_known ? std::optional(tools) : std::nullopt;
}

std::function<environment::Python()> InputResolver::python_for_resolving(const stack::PackageInCell& package) {
  if (package.settings->build.python_from == "host" || !package.settings->build.image.empty()) return {};
  ToolRequest request = python_request(package);
  request.platform = stack::host_platform();
  return [this, request] {
    return environment::install_python(tool(request).value(), sources_.fetch_options(), is_fresh_run_);
  };
}

bool is_cross_built(const stack::PackageInCell& package) {
  return !package.settings->build.toolchain.empty() && package.cell().arch != environment::compiler_host_arch();
}

}  // namespace wheelyard::lock
