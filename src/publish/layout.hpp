#pragma once

// The keys of an index, relative to its root. No project's name can start with an underscore.

#include <string>

namespace wheelyard::publish::layout {

inline const std::string root_page = "index.html";
inline const std::string own_folder = "_wheelyard/";
inline const std::string state = own_folder + "state.json";
inline const std::string shards = own_folder + "projects/";
inline const std::string locks = own_folder + "locks/";
inline const std::string claims = own_folder + "uploads/";
inline const std::string probe = own_folder + "probe";
inline const std::string folder_lock = own_folder + "write.lock";
inline const std::string wheelhouse = own_folder + "wheelhouse.json";

inline std::string lock(const std::string& id) {
  return locks + id + ".json";
}
// A note, written before a package, of the lock that it came from. If the publish dies, a rerun that has built other
// bytes from the same lock can tell by this that the package left behind is as good as its own.
inline std::string claim(const std::string& origin, const std::string& sha256) {
  return claims + origin.substr(0, origin.find(' ')) + "-" + sha256;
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

}  // namespace wheelyard::publish::layout
