#include "repair/sbom.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "base/io/hash.hpp"
#include "base/process/process.hpp"
#include "base/text/json.hpp"
#include "base/text/posix_path.hpp"
#include "base/version.hpp"

namespace wheelyard::repair {
namespace {

struct SystemPackage {
  std::string type;  // as in a package URL: deb, apk or rpm
  std::string name;
  std::string version;
};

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

using PackagesByPath = std::map<std::string, SystemPackage>;

// Where /lib is a link to /usr/lib, a database may list a file under either.
Strings possible_paths(const Graft& graft) {
  Strings paths = {graft.source};
  add_unique(paths, graft.real_path);
  if (graft.real_path.starts_with("/usr/lib")) add_unique(paths, graft.real_path.substr(4));
  return paths;
}

// The rest of the first line at or after `from` that starts with `key`.
std::string line_after(std::string_view text, const std::string& key, size_t from = 0) {
  const size_t at = text.find("\n" + key, from);
  if (at == std::string_view::npos) return "";
  const std::string_view rest = text.substr(at + 1 + key.size());
  return std::string(rest.substr(0, rest.find('\n')));
}

std::string dpkg_version(std::string_view status, const std::string& package) {
  const Strings name_and_arch = split(package, ':');
  const std::string heading = "\nPackage: " + name_and_arch[0] + "\n";
  for (size_t at = status.find(heading); at != std::string_view::npos; at = status.find(heading, at + 1)) {
    if (name_and_arch.size() == 1 || line_after(status, "Architecture: ", at) == name_and_arch[1])
      return line_after(status, "Version: ", at);
  }
  return "";
}

void ask_dpkg(std::vector<const Graft*> grafts, const FileSystem& files, PackagesByPath& owners) {
  constexpr std::string_view suffix = ".list";
  // Reading every list takes longer than the rest of a small repair, so those named like a wanted library go first.
  Strings lists = files.glob("/var/lib/dpkg/info/?*.list");
  std::ranges::stable_partition(lists, [&](const std::string& list) {
    return std::ranges::any_of(grafts, [&](const Graft* graft) {
      return posix::name_of(list).starts_with(graft->needed.substr(0, graft->needed.find('.')));
    });
  });
  std::string status;
  for (auto list = lists.begin(); list != lists.end() && !grafts.empty(); ++list) {
    const std::string paths = "\n" + files.read_text(*list).value_or("");
    if (paths.find(".so") == std::string::npos) continue;
    std::erase_if(grafts, [&](const Graft* graft) {
      if (std::ranges::none_of(possible_paths(*graft), [&](const std::string& path) {
            return paths.find("\n" + path + "\n") != std::string::npos;
          }))
        return false;
      if (status.empty()) status = "\n" + files.read_text("/var/lib/dpkg/status").value_or("");
      const std::string package = posix::name_of(list->substr(0, list->size() - suffix.size()));
      owners[graft->source] = {"deb", package.substr(0, package.find(':')), dpkg_version(status, package)};
      return true;
    });
  }
}

void ask_apk(const std::vector<const Graft*>& grafts, const FileSystem& files, PackagesByPath& owners) {
  SystemPackage owner{"apk"};
  std::string folder;
  for (const std::string& line : split_lines(files.read_text("/lib/apk/db/installed").value_or(""))) {
    if (line.starts_with("P:")) owner.name = line.substr(2);
    if (line.starts_with("V:")) owner.version = line.substr(2);
    if (line.starts_with("F:")) folder = "/" + line.substr(2);
    if (!line.starts_with("R:")) continue;
    for (const Graft* graft : grafts) {
      if (contains(possible_paths(*graft), posix::join(folder, line.substr(2)))) owners[graft->source] = owner;
    }
  }
}

void ask_rpm(const std::vector<const Graft*>& grafts, const FileSystem& files, const Query& query,
             PackagesByPath& owners) {
  if (!files.is_folder("/var/lib/rpm") && !files.is_folder("/usr/lib/sysimage/rpm")) return;
  for (const Graft* graft : grafts) {
    const auto answer = query({"rpm", "-qf", "--queryformat", "%{NAME}\\n%{VERSION}-%{RELEASE}\\n", graft->real_path});
    if (const Strings lines = split_lines(answer.value_or("")); lines.size() >= 2)
      owners[graft->source] = {"rpm", lines[0], lines[1]};
  }
}

// Finds files that a package would install although it is not installed, as in images that were unpacked by hand.
void ask_apt_file(const std::vector<const Graft*>& grafts, const FileSystem& files, const Query& query,
                  PackagesByPath& owners) {
  if (!files.real_path("/usr/bin/apt-file")) return;
  for (const Graft* graft : grafts) {
    const Strings packages =
        split_lines(query({"apt-file", "search", "--fixed-string", "--package-only", graft->source}).value_or(""));
    if (packages.empty()) continue;
    const std::string version = line_after(query({"apt-cache", "show", packages[0]}).value_or(""), "Version: ");
    if (!version.empty()) owners[graft->source] = {"deb", packages[0], version};
  }
}

// By the graft's source path. dpkg's and apk's databases are read directly, which is quicker than asking and also
// works for a sysroot; rpm and apt-file are asked through `query`, if there is one.
PackagesByPath find_system_packages(const std::vector<Graft>& grafts, const FileSystem& files, const Query& query) {
  PackagesByPath owners;
  const auto unowned = [&] {
    std::vector<const Graft*> left;
    for (const Graft& graft : grafts) {
      const bool in_system_folder = matches_any({"/usr/*", "/lib*", "/opt/*"}, graft.real_path);
      if (in_system_folder && !owners.contains(graft.source)) left.push_back(&graft);
    }
    return left;
  };
  if (!unowned().empty()) ask_apk(unowned(), files, owners);
  if (!unowned().empty()) ask_dpkg(unowned(), files, owners);
  if (query) ask_rpm(unowned(), files, query, owners);
  if (query) ask_apt_file(unowned(), files, query, owners);
  return owners;
}

}  // namespace

std::optional<std::string> query_host(const Strings& argv) {
  if (!find_program(argv[0])) return std::nullopt;
  const ProcessResult result = run_process({.argv = argv});
  return result.ok() ? std::optional(result.out) : std::nullopt;
}

Query query_sysroot(const fs::path& root) {
  return [root = fs::absolute(root).string()](Strings argv) -> std::optional<std::string> {
    if (argv[0] != "rpm") return std::nullopt;
    argv.insert(argv.begin() + 1, {"--root", root});
    return query_host(argv);
  };
}

std::optional<std::string> make_sbom(const Plan& plan, const FileSystem& files, const Query& query) {
  const PackagesByPath owners = find_system_packages(plan.grafts, files, query);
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
