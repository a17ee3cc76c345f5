#include "packaging/index_settings.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "base/error.hpp"
#include "base/limit.hpp"
#include "base/net/url.hpp"
#include "base/text/toml_limits.hpp"
#include "packaging/ini.hpp"

namespace wheelyard::packaging {
namespace {

// By pip's names for the options; lists are separated by white space.
using InstallerOptions = IniFile::mapped_type;

InstallerOptions overridden(InstallerOptions base, InstallerOptions over) {
  over.merge(base);
  return over;
}

Strings words_of(const std::string& text) {
  constexpr size_t max_places = 1000;
  Strings words;
  std::istringstream stream(text);
  for (std::string word; stream >> word;) {
    add_unique(words, word);
    if (words.size() > max_places) {
      throw limit_error(fmt::format("a setting of pip or uv lists more than {} places", max_places));
    }
  }
  return words;
}

bool is_settings_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

fs::path home_in(const Variables& variables) {
  return value_of(variables, on_windows ? "USERPROFILE" : "HOME", "/");
}

fs::path user_settings_folder(const Variables& variables) {
  return value_of(variables, on_windows ? "APPDATA" : "XDG_CONFIG_HOME", (home_in(variables) / ".config").string());
}

// For both pip and uv, a later file overrides an earlier one.
std::vector<fs::path> pip_settings_files(const Variables& variables) {
  const fs::path named = value_of(variables, "PIP_CONFIG_FILE");
  if (named == (on_windows ? "nul" : "/dev/null")) return {};
  const fs::path name = on_windows ? "pip/pip.ini" : "pip/pip.conf";
  const fs::path home = home_in(variables);
  std::vector<fs::path> files;
  const std::string shared = value_of(variables, on_windows ? "PROGRAMDATA" : "XDG_CONFIG_DIRS", "/etc/xdg");
  for (const std::string& folder : split(shared, list_separator)) files.push_back(folder / name);
  if (!on_windows) files.emplace_back("/etc/pip.conf");
  if (is_settings_file(named)) {
    files.push_back(named);
  } else if (on_windows) {
    files.insert(files.end(), {home / name, user_settings_folder(variables) / name});
  } else {
    files.insert(files.end(), {home / ".pip/pip.conf", home / "Library/Application Support" / name,
                               user_settings_folder(variables) / name});
  }
  return files;
}

std::vector<fs::path> uv_settings_files(const Variables& variables) {
  if (const std::string named = value_of(variables, "UV_CONFIG_FILE"); !named.empty()) return {named};
  if (!value_of(variables, "UV_NO_CONFIG").empty()) return {};
  const fs::path shared = on_windows ? value_of(variables, "PROGRAMDATA") : "/etc";
  return {shared / "uv/uv.toml", user_settings_folder(variables) / "uv/uv.toml"};
}

InstallerOptions pip_file_options(const Variables& variables) {
  IniFile sections;
  for (const fs::path& path : pip_settings_files(variables)) {
    if (is_settings_file(path)) with_context(path.string(), [&] { read_ini(read_file(path), sections); });
  }
  return overridden(sections["global"], sections["install"]);
}

// uv takes the credentials of a named index from variables.
std::string with_uv_credentials(const std::string& url, const std::string& name, const Variables& variables) {
  std::string prefix = "UV_INDEX_";
  for (const unsigned char c : name) prefix += std::isalnum(c) != 0 ? static_cast<char>(std::toupper(c)) : '_';
  const std::string user = value_of(variables, prefix + "_USERNAME");
  const std::string password = value_of(variables, prefix + "_PASSWORD");
  const size_t host = url.find("://");
  if ((user.empty() && password.empty()) || host == std::string::npos) return url;
  return fmt::format("{}{}:{}@{}", url.substr(0, host + 3), percent_encode(user), percent_encode(password),
                     url.substr(host + 3));
}

bool is_other_rule(std::string_view key) {
  static const Strings rules = split(
      "constraint* requirement pre prerelease resolution *-binary* no-deps require-hashes override* exclude* "
      "uploaded-prior-to dependency-metadata torch-backend offline",
      ' ');
  return matches_any(rules, key);
}

void read_uv_table(const toml::table& table, const Variables& variables, InstallerOptions& options) {
  for (const auto& [key, value] : table) {
    if (is_other_rule(key.str())) options[std::string(key.str())] = "set";
  }
  for (const std::string key : {"index-url", "extra-index-url", "find-links", "no-index", "allow-insecure-host"}) {
    const auto value = table[key];
    if (!value) continue;
    std::string text = value.is_boolean() ? (value.value_or(false) ? "true" : "false") : value.value_or("");
    if (const toml::array* list = value.as_array()) {
      for (const toml::node& item : *list) text += " " + item.value_or(std::string());
    }
    options[key == "allow-insecure-host" ? "trusted-host" : key] = text;
  }
  const toml::array* indexes = table["index"].as_array();
  if (indexes == nullptr) return;
  for (const toml::node& item : *indexes) {
    const toml::node_view<const toml::node> index(item);
    if (index["explicit"].value_or(false)) continue;
    const std::string url = with_uv_credentials(index["url"].value_or(""), index["name"].value_or(""), variables);
    if (index["format"].value_or(std::string()) == "flat") {
      options["find-links"] += " " + url;
    } else if (index["default"].value_or(false)) {
      options["index-url"] = url;
    } else {
      options["extra-index-url"] += " " + url;
    }
  }
}

InstallerOptions uv_file_options(const Variables& variables) {
  InstallerOptions options;
  for (const fs::path& path : uv_settings_files(variables)) {
    if (!is_settings_file(path)) continue;
    const std::string text = read_file(path);
    if (const auto excess = toml_excess(text)) {
      throw Error(fmt::format("{}:{}: {}", path.string(), excess->line, excess->message), limits_hint);
    }
    try {
      const toml::table file = toml::parse(text);
      read_uv_table(file, variables, options);
      if (const toml::table* pip = file["pip"].as_table()) read_uv_table(*pip, variables, options);
    } catch (const toml::parse_error& error) {
      throw Error(fmt::format("{}:{}: {}", path.string(), error.source().begin.line, error.description()),
                  "correct uv's configuration");
    }
  }
  return options;
}

InstallerOptions variable_options(const Variables& variables) {
  InstallerOptions options;
  const auto take = [&](const std::string& name, const std::string& key) {
    if (const std::string value = value_of(variables, name); !value.empty()) options[key] = value;
  };
  // uv writes an index as URL or NAME=URL.
  const auto uv_indexes = [&](const std::string& name) {
    Strings urls = words_of(value_of(variables, name));
    for (std::string& url : urls) {
      const size_t equals = url.find('=');
      if (equals < url.find('/')) url = with_uv_credentials(url.substr(equals + 1), url.substr(0, equals), variables);
    }
    return join(urls, " ");
  };
  take("PIP_INDEX_URL", "index-url");
  take("UV_INDEX_URL", "index-url");
  take("PIP_EXTRA_INDEX_URL", "extra-index-url");
  take("UV_EXTRA_INDEX_URL", "extra-index-url");
  take("PIP_FIND_LINKS", "find-links");
  take("PIP_TRUSTED_HOST", "trusted-host");
  take("UV_INSECURE_HOST", "trusted-host");
  take("PIP_NO_INDEX", "no-index");
  take("PIP_CERT", "cert");
  if (const std::string url = uv_indexes("UV_DEFAULT_INDEX"); !url.empty()) options["index-url"] = url;
  if (const std::string urls = uv_indexes("UV_INDEX"); !urls.empty()) options["extra-index-url"] += " " + urls;
  if (const std::string links = value_of(variables, "UV_FIND_LINKS"); !links.empty()) {
    options["find-links"] += " " + replace_all(links, ",", " ");
  }
  return options;
}

// Paths are made absolute, because installers do not run in the user's current folder.
Strings absolute_locations(const std::string& text) {
  return mapped(words_of(text),
                [](const std::string& place) { return has_scheme(place) ? place : fs::absolute(place).string(); });
}

}  // namespace

Strings IndexSettings::indexes() const {
  if (no_index) return {};
  Strings urls = {index_url.empty() ? "https://pypi.org/simple" : index_url};
  for (const std::string& url : extra_index_urls) add_unique(urls, url);
  return urls;
}

Strings IndexSettings::places() const {
  Strings all = indexes();
  append(all, find_links);
  return all;
}

IndexSettings read_index_settings(const Variables& variables) {
  InstallerOptions options =
      overridden(overridden(pip_file_options(variables), uv_file_options(variables)), variable_options(variables));
  return {.index_url = join(absolute_locations(options["index-url"]), ""),
          .extra_index_urls = absolute_locations(options["extra-index-url"]),
          .find_links = absolute_locations(options["find-links"]),
          .trusted_hosts = words_of(options["trusted-host"]),
          .certificate = options["cert"].empty() ? "" : fs::absolute(options["cert"]).string(),
          .no_index = contains(Strings{"1", "true", "yes", "on"}, to_lower(options["no-index"])),
          .has_other_rules = std::ranges::any_of(options, is_other_rule, &InstallerOptions::value_type::first)};
}

IndexSettings user_index_settings(const std::string& index_url, const Strings& extra_index_urls) {
  IndexSettings settings = read_index_settings(current_variables());
  if (!index_url.empty()) settings.index_url = index_url;
  for (const std::string& url : extra_index_urls) add_unique(settings.extra_index_urls, url);
  return settings;
}

}  // namespace wheelyard::packaging
