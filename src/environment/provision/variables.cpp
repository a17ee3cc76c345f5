#include "environment/provision/variables.hpp"

#include "base/net/url.hpp"

namespace wheelyard::environment {
namespace {

// pip and uv split these variables at spaces and commas. A path may have those, but in a URL they are escaped.
Strings as_urls(Strings locations) {
  for (std::string& location : locations) {
    if (!has_scheme(location)) location = file_url(location);
  }
  return locations;
}

}  // namespace

void prepend_paths(Variables& variables, const std::string& name, const Strings& folders) {
  if (folders.empty()) return;
  const std::string old = value_of(variables, name);
  const std::string separator(1, list_separator);
  std::string front = join(folders, separator);
  if (on_windows) front = replace_all(front, "/", "\\");
  variables[name] = front + (old.empty() ? "" : separator + old);
}

std::string loader_variable(const std::string& platform) {
  return platform.starts_with("win")      ? "PATH"
         : platform.starts_with("macosx") ? "DYLD_LIBRARY_PATH"
                                          : "LD_LIBRARY_PATH";
}

void set_installer_variables(Variables& variables, const packaging::IndexSettings& indexes) {
  for (const char* name : {"UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_PYTHON", "UV_SYSTEM_PYTHON", "PIP_TARGET",
                           "PIP_PREFIX", "PIP_ROOT", "PIP_PYTHON"}) {
    variables.erase(name);
  }
  const auto set = [&](const char* name, const Strings& values, const char* separator = " ") {
    if (!values.empty()) variables[name] = join(values, separator);
  };
  if (!indexes.index_url.empty()) {
    set("PIP_INDEX_URL", as_urls({indexes.index_url}));
    set("UV_DEFAULT_INDEX", as_urls({indexes.index_url}));
  }
  set("PIP_EXTRA_INDEX_URL", as_urls(indexes.extra_index_urls));
  set("UV_INDEX", as_urls(indexes.extra_index_urls));
  // uv fails on a folder that is missing, where pip warns.
  Strings links = indexes.find_links;
  std::erase_if(
      links, [](const std::string& link) { return !local_path_of(link).empty() && !fs::exists(local_path_of(link)); });
  variables.erase("UV_FIND_LINKS");
  set("PIP_FIND_LINKS", as_urls(links));
  set("UV_FIND_LINKS", as_urls(links), ",");
  set("PIP_TRUSTED_HOST", indexes.trusted_hosts);
  set("UV_INSECURE_HOST", indexes.trusted_hosts);
  if (indexes.no_index) variables["PIP_NO_INDEX"] = "1";
  if (!indexes.certificate.empty()) {
    variables["PIP_CERT"] = indexes.certificate;
    variables.emplace("SSL_CERT_FILE", indexes.certificate);
  }
  variables.emplace("UV_INDEX_STRATEGY", "unsafe-best-match");  // pip's rule: the best version of any index
  variables["UV_PYTHON_DOWNLOADS"] = "never";
  variables["PIP_USER"] = "0";
  variables["PIP_NO_INPUT"] = "1";
  variables["PIP_DISABLE_PIP_VERSION_CHECK"] = "1";
}

}  // namespace wheelyard::environment
