#pragma once

// Where the DLLs of a Windows wheel are. A PE file has no search path, so a DLL is found by its name alone, in any
// case. The DLLs that Windows, Python and drivers supply are listed in data/windows-dlls.txt.

#include <map>
#include <optional>
#include <string>

#include "audit/graph/whole_wheel_loader.hpp"

namespace wheelyard::audit {

class WindowsLoader final : public WholeWheelLoader {
 public:
  using WholeWheelLoader::WholeWheelLoader;

 private:
  Strings needed_names(const Graph& graph, const Library& library) override;
  bool is_traced(const Library& library) const override;
  void finish(Graph& graph) override;
  bool pattern_matches(const std::string& pattern, const std::string& needed) const override;
  std::string file_name_of(const std::string& needed) const override;
  bool is_system_library(const std::string& needed) const override;
  std::optional<Need::State> unsafe_to_bundle(const Graph& graph, const Need& need) override;
  void search(const Graph& graph, Need& need) override;
  bool can_load(const Library& requester, const Library& library) const override;

  const Library* find_in_folders(const Strings& folders, const std::string& needed, const Library* requester);

  std::map<std::string, Strings> listings_;  // of the build machine's folders
};

}  // namespace wheelyard::audit
