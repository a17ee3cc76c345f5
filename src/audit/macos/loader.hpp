#pragma once

// Where the libraries of a macOS wheel are: first where dyld would look, by @rpath, @loader_path and absolute names,
// and then by file name, for a repair to correct.

#include <optional>
#include <string>
#include <string_view>

#include "audit/graph/whole_wheel_loader.hpp"
#include "base/text/posix_path.hpp"

namespace wheelyard::audit {

// Whether a path is among the libraries of macOS. On a current Mac those are not files, so they cannot be looked up.
bool is_macos_system_path(std::string_view path);
// Whether this is one of the libraries in /usr/lib that toolchains also refer to through @rpath.
bool is_macos_runtime_library(std::string_view file_name);
// Also true for "@rpath/libz.1.dylib" and the like, which conda's toolchain writes. macOS has a library of that name,
// although not the same build, and dyld's last resort is to look for the file name in /usr/lib.
bool may_be_macos_library(const std::string& needed);

class MacosLoader final : public WholeWheelLoader {
 public:
  using WholeWheelLoader::WholeWheelLoader;

 private:
  Strings needed_names(const Graph& graph, const Library& library) override;
  bool is_traced(const Library& library) const override;
  void finish(Graph& graph) override;
  bool pattern_matches(const std::string& pattern, const std::string& needed) const override;
  std::string file_name_of(const std::string& needed) const override { return posix::name_of(needed); }
  bool is_system_library(const std::string& needed) const override { return is_macos_system_path(needed); }
  std::optional<Need::State> unsafe_to_bundle(const Graph& graph, const Need& need) override;
  void search(const Graph& graph, Need& need) override;
  // A dylib may wrap another one of the same name.
  bool can_load(const Library& requester, const Library& library) const override { return &library != &requester; }

  void search_build_machine(Need& need, Strings paths);
};

}  // namespace wheelyard::audit
