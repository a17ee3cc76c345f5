#include "environment/tools/tool.hpp"

#include <fmt/core.h>

#include <set>

#include "base/io/hash.hpp"
#include "base/os/platform.hpp"
#include "packaging/interpreter.hpp"

namespace wheelyard::environment {

std::string ToolRequest::arch() const {
  return packaging::Interpreter{.platform = platform}.arch();
}

std::string ToolRequest::python_platform() const {
  if (platform != "macosx_universal2") return platform;
  return this_host().system.starts_with("macos") && this_host().arch == "x86_64" ? "macosx_x86_64" : "macosx_arm64";
}

std::string ToolRequest::glibc() const {
  return toolchain.empty() ? "2.28" : "2." + toolchain.substr(toolchain.rfind('_') + 1);
}

std::string ToolRequest::name() const {
  if (kind == Kind::compilers) return fmt::format("compilers for {}_{} on {}", toolchain, arch(), compiler_host_arch());
  if (kind == Kind::oldest_system) return fmt::format("oldest system of {}_{}", toolchain, arch());
  if (kind == Kind::uv_python) return fmt::format("Python {} for {} from uv", python, platform);
  const bool is_usual = glibc() == ToolRequest().glibc();
  return fmt::format("Python {} for {} from conda-forge", python, is_usual ? platform : toolchain + "_" + arch());
}

std::string Tool::identity() const {
  // To be raised when the same files are installed or used in a way that can give another wheel.
  constexpr int revision = 2;
  std::set<std::string> digests;
  for (const ToolFile& file : files) digests.insert(file.sha256);
  const std::string text = fmt::format("{} {} {}", revision, request.name(), join(digests, " "));
  return fmt::format("{} ({})", files.at(0).name, sha256_hex(text).substr(0, 16));
}

// `wheelyard lock` also runs on other systems, for the Linux machines that will build.
std::string compiler_host_arch() {
  return this_host().system.ends_with("linux") ? this_host().arch : "x86_64";
}

}  // namespace wheelyard::environment
