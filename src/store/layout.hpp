#pragma once

// The keys of an index, relative to its root. No project's name can start with an underscore.

#include <string>

namespace wheelyard::store::layout {

inline const std::string root_page = "index.html";
inline const std::string own_folder = "_wheelyard/";
inline const std::string state = own_folder + "state.json";
inline const std::string shards = own_folder + "projects/";
inline const std::string locks = own_folder + "locks/";
inline const std::string claims = own_folder + "uploads/";
inline const std::string folder_lock = own_folder + "write.lock";  // what writers lock in a folder
inline const std::string wheelhouse = own_folder + "wheelhouse.json";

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

}  // namespace wheelyard::store::layout
