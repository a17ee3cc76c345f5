#pragma once

// The keys of an index, relative to its root. No project's name can start with an underscore.

#include <string>

namespace wheelyard::publish::layout {

inline const std::string root_page = "index.html";
inline const std::string state = "_wheelyard/state.json";
inline const std::string shards = "_wheelyard/projects/";
inline const std::string locks = "_wheelyard/locks/";
inline const std::string origin_notes = "_wheelyard/uploads/";
inline const std::string wheelhouse = "_wheelyard/wheelhouse.json";

inline std::string lock(const std::string& id) {
  return locks + id + ".json";
}
inline std::string metadata_of(const std::string& wheel) {
  return wheel + ".metadata";
}
inline std::string html_of(const std::string& project) {
  return project + "/index.html";
}
inline std::string json_of(const std::string& project) {
  return project + "/index.json";
}
inline std::string repodata_of(const std::string& subdir) {
  return subdir + "/repodata.json";
}

}  // namespace wheelyard::publish::layout
