#include "repair/sbom.hpp"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "base/io/hash.hpp"
#include "base/text/json.hpp"
#include "base/version.hpp"
#include "repair/system_packages.hpp"

namespace wheelyard::repair {
namespace {

std::string distribution_id(const FileSystem& files) {
  for (const char* path : {"/etc/os-release", "/usr/lib/os-release"}) {
    for (const std::string& line : split_lines(files.read_text(path).value_or(""))) {
      if (line.starts_with("ID=")) return replace_all(replace_all(line.substr(3), "\"", ""), "'", "");
    }
  }
  return "";
}

Json component(const std::string& reference, const std::string& name, const std::string& version,
               const std::string& purl) {
  return {{"type", "library"}, {"bom-ref", reference}, {"name", name}, {"version", version}, {"purl", purl}};
}

}  // namespace

std::optional<std::string> make_sbom(const Plan& plan, const FileSystem& files, const Query& query) {
  const std::map<std::string, SystemPackage> owners = find_system_packages(plan.grafts, files, query);
  if (owners.empty()) return std::nullopt;
  const std::string distribution = distribution_id(files);
  std::map<std::pair<std::string, std::string>, const SystemPackage*> by_purl_and_path;
  for (const auto& [path, owner] : owners) {
    const std::string purl =
        fmt::format("pkg:{}/{}{}{}@{}", owner.type, percent_encode(distribution), distribution.empty() ? "" : "/",
                    percent_encode(owner.name), percent_encode(owner.version));
    by_purl_and_path[{purl, path}] = &owner;
  }

  const Strings name = split(plan.file_name, '-');
  const std::string root = fmt::format("pkg:pypi/{}@{}?file_name={}", percent_encode(name[0]), percent_encode(name[1]),
                                       percent_encode(plan.file_name));
  Json components = Json::array({component(root, name[0], name[1], root)});
  Json dependencies = Json::array({{{"ref", root}, {"dependsOn", Json::array()}}});
  for (const auto& [key, owner] : by_purl_and_path) {
    const std::string reference = key.first + "#" + sha256_hex(key.second);
    components.push_back(component(reference, owner->name, owner->version, key.first));
    dependencies[0]["dependsOn"].push_back(reference);
    dependencies.push_back({{"ref", reference}});
  }
  const Json tools = Json::array({{{"name", "wheelyard"}, {"version", program_version()}}});
  return dump_json({{"bomFormat", "CycloneDX"},
                    {"specVersion", "1.4"},
                    {"version", 1},
                    {"metadata", {{"component", components[0]}, {"tools", tools}}},
                    {"components", components},
                    {"dependencies", dependencies}},
                   -1);
}

}  // namespace wheelyard::repair
