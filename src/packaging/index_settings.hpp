#pragma once

// The user's choice of package indexes, read from the settings of pip and uv.

#include <string>

#include "base/process/process.hpp"

namespace wheelyard::packaging {

// Where packages are looked up. pip and uv ignore each other's settings and a container sees neither, so they are read
// here once and handed to whichever installer runs.
struct IndexSettings {
  std::string index_url;  // empty for PyPI
  Strings extra_index_urls;
  Strings find_links;
  Strings trusted_hosts;
  std::string certificate;  // a file of CA certificates
  bool no_index = false;
  // Whether a configuration file has a setting, such as `no-binary`, that changes what an installer takes from them.
  bool has_other_rules = false;

  // The indexes to ask, the main one first.
  Strings indexes() const;
  // The indexes, and then the find-links.
  Strings places() const;
};

// The user's settings, from pip's and uv's configuration files and variables. Variables win over files, and then uv
// over pip. `index_url` replaces the main index if given, and `extra_index_urls` are added.
IndexSettings user_index_settings(const std::string& index_url = {}, const Strings& extra_index_urls = {});
IndexSettings read_index_settings(const Variables& variables);

}  // namespace wheelyard::packaging
