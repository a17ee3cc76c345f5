#include "environment/provision/venv.hpp"

#include "base/net/url.hpp"
#include "environment/data/make_venv.py.hpp"

namespace wheelyard::environment {
namespace {

// pip and uv split these variables at spaces and commas. A path may have those, but in a URL they are escaped.
Strings as_urls(const Strings& locations) {
  return mapped(locations, [](const std::string& place) { return has_scheme(place) ? place : file_url(place); });
}

}  // namespace

fs::path installer_cache(const fs::path& cache) {
  return fs::absolute(cache) / "installer";
}

fs::path programs_of_venv(const fs::path& folder) {
  return folder / (on_windows ? "Scripts" : "bin");
}

fs::path python_of_venv(const fs::path& folder) {
  return programs_of_venv(folder) / (on_windows ? "python.exe" : "python");
}

Strings venv_command(const Python& python, const fs::path& folder, const fs::path& cache) {
  return {python.path, "-I", "-c", std::string(data::make_venv_py), folder.string(), installer_cache(cache).string()};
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
