#include "environment/provision/variables.hpp"

#include "base/net/url.hpp"
#include "environment/provision/environment.hpp"

namespace wheelyard::environment {
namespace {

constexpr std::string_view name_characters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

struct Reference {
  std::string name;  // empty if the dollar starts no reference
  size_t length = 0;
};

// `text` starts with a dollar.
Reference reference_at(std::string_view text) {
  const size_t start = text.starts_with("${") ? 2 : 1;
  const std::string name(text.substr(start, text.find_first_not_of(name_characters, start) - start));
  const bool is_closed = start == 1 || text.substr(start + name.size()).starts_with('}');
  if (!is_variable_name(name) || !is_closed) return {"", text.starts_with("$$") ? 2U : 1U};
  return {name, name.size() + 2 * start - 1};
}

// Lists in variables are split at spaces and commas, which a URL does not hold.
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

bool names_a_variable(std::string_view text) {
  for (size_t at = text.find('$'); at != std::string_view::npos;) {
    const Reference reference = reference_at(text.substr(at));
    if (!reference.name.empty()) return true;
    at = text.find('$', at + reference.length);
  }
  return false;
}

std::string expand_variables(std::string_view text, const Variables& variables) {
  std::string expanded;
  for (size_t at = 0; (at = text.find('$')) != std::string_view::npos;) {
    expanded += text.substr(0, at);
    const Reference reference = reference_at(text.substr(at));
    text.remove_prefix(at + reference.length);
    const std::string value = reference.name.empty() ? "$" : value_of(variables, reference.name);
    if (value.empty() && text.starts_with(list_separator) && (expanded.empty() || expanded.ends_with(list_separator))) {
      text.remove_prefix(1);
    } else if (value.empty() && text.empty() && expanded.ends_with(list_separator)) {
      expanded.pop_back();
    }
    expanded += value;
  }
  return expanded.append(text);
}

std::string escape_dollars(std::string_view text) {
  return replace_all(text, "$", "$$");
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

std::optional<std::string> find_program_in(const FileSystem& files, const Variables& variables,
                                           const std::string& name) {
  if (on_windows) {
    const auto found = find_program(name, value_of(variables, "PATH"));
    return found ? std::optional(found->string()) : std::nullopt;
  }
  for (const std::string& folder : split(value_of(variables, "PATH"), ':')) {
    const auto real = folder.starts_with('/') ? files.real_path(folder + "/" + name) : std::nullopt;
    if (!real) continue;
    const FileSystem::Node node = files.node(*real);
    if (node.kind == FileSystem::Node::Kind::file && (node.mode & 0111) != 0) return folder + "/" + name;
  }
  return std::nullopt;
}

}  // namespace wheelyard::environment
