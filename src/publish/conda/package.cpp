#include "publish/conda/package.hpp"

#include "base/io/hash.hpp"
#include "base/text/json.hpp"
#include "publish/conda/recipe.hpp"
#include "publish/conda/tar.hpp"
#include "publish/dependency_levels.hpp"
#include "zip/archive.hpp"

namespace wheelyard::publish {
namespace {

std::map<std::string, std::string> read_conda_info(const std::shared_ptr<InputFile>& file) {
  const Strings wanted = {"info/index.json", "info/about.json", "info/has_prefix"};
  if (file->path().extension() != ".conda") return read_tar_members(*file, wanted);
  const zip::Archive archive(file);
  const auto part = [&](const std::string& kind) {
    const std::string name = kind + file->path().stem().string() + ".tar.zst";
    const zip::Entry* entry = archive.find(name);
    if (entry == nullptr) throw Error("it has no " + name, "a conda package must keep the name that it was built with");
    return archive.scan(*entry, [](std::string_view) {}).content;
  };
  part("pkg-");  // reading it verifies its checksum
  return read_tar_members(*part("info-"), wanted);
}

// What follows the name in the dependency on it; empty if there is none.
std::string conda_constraint(const Strings& depends, const std::string& name) {
  const std::string* spec = find_by(depends, conda_spec_name, name);
  return spec == nullptr ? "" : std::string(trim(std::string_view(*spec).substr(name.size())));
}

// "cp313t" for "python_abi 3.13.* *_cp313t".
std::string conda_abi(const Strings& depends) {
  const std::string constraint = conda_constraint(depends, "python_abi");
  return contains(constraint, '_') ? constraint.substr(constraint.rfind('_') + 1) : "";
}

bool admits_conda_abi(const Strings& depends, const std::string& abi) {
  if (!abi.starts_with("cp3")) return true;
  if (const std::string required = conda_abi(depends); !required.empty()) return required == abi;
  if (abi.ends_with('t') && contains(depends, "python-gil")) return false;
  const auto minor = parse_unsigned(abi.substr(3, abi.find_first_not_of("0123456789", 3) - 3));
  const std::string range = conda_constraint(depends, "python");
  if (!minor || contains(range, '|')) return true;
  try {
    return packaging::SpecifierSet::parse(range).admits_series(3, *minor);
  } catch (const Error&) {
    return true;  // a range in conda's own syntax, which is left to conda's solver
  }
}

}  // namespace

bool is_conda_file(const fs::path& path) {
  return path.extension() == ".conda" || path.filename().string().ends_with(".tar.bz2");
}

CondaPackage read_conda_package(const fs::path& path) {
  const FileStamp stamp(path);
  const auto file = std::make_shared<InputFile>(path);
  return with_context(path.string() + " is not a sound conda package", [&] {
    auto info = read_conda_info(file);
    if (!info.contains("info/index.json")) throw Error("it has no info/index.json");
    CondaPackage package = decode_json(info["info/index.json"], "info/index.json", [&](const Json& index) {
      return CondaPackage{path,
                          index.at("name"),
                          index.at("version"),
                          index.at("build"),
                          index.at("subdir"),
                          index.value("depends", Strings())};
    });
    for (const std::string& word : {package.name, package.version, package.build, package.subdir}) {
      if (!is_conda_word(word))
        throw Error("info/index.json has the invalid name, version, build or subdir '" + percent_encode(word) + "'");
    }
    const std::string expected = package.name + "-" + package.version + "-" + package.build +
                                 (path.extension() == ".conda" ? ".conda" : ".tar.bz2");
    if (package.file_name() != expected) throw Error("by its info/index.json, it should be named " + expected);
    package.index_json = info["info/index.json"];
    package.about_json = info.contains("info/about.json") ? info["info/about.json"] : "{}";
    package.has_prefix = info.contains("info/has_prefix");
    package.size = file->size();
    package.sha256 = to_hex(sha256(*file));
    package.md5 = digest_of(*file, Hasher::Kind::md5);
    package.stamp = stamp;
    return package;
  });
}

std::string conda_spec_name(const std::string& spec) {
  return spec.substr(0, spec.find_first_of(" =<>!~["));
}

std::optional<CondaPin> CondaPin::parse(const std::string& spec) {
  const std::string name = conda_spec_name(spec);
  const std::string_view rest = trim(std::string_view(spec).substr(name.size()));
  Strings words = split(replace_all(rest, "=", " "), ' ');
  std::erase(words, "");
  const bool is_prefix = rest.starts_with('=') && !rest.starts_with("==") && words.size() == 1;
  if (words.empty() || words.size() > 2 || is_prefix || words[0].starts_with('!') ||
      words[0].find_first_of("<>~,|*[") != std::string::npos) {
    return std::nullopt;
  }
  return CondaPin{name, words[0], words.size() == 2 ? words[1] : "*"};
}

bool CondaPin::admits(const std::string& other_version, const std::string& other_build) const {
  const auto parsed = packaging::Version::try_parse(version);
  return glob_match(build, other_build) &&
         (other_version == version || (parsed && parsed == packaging::Version::try_parse(other_version)));
}

bool share_a_python(const Strings& depends, const Strings& other_depends) {
  return admits_conda_abi(depends, conda_abi(other_depends)) && admits_conda_abi(other_depends, conda_abi(depends));
}

std::vector<std::vector<size_t>> conda_levels(const std::vector<CondaPackage>& packages) {
  DependencyGraph graph;
  for (const CondaPackage& package : packages) {
    Dependencies& needs = graph[package.name];
    for (const std::string& spec : package.depends) needs.pinned.insert(conda_spec_name(spec));
  }
  std::vector<std::vector<size_t>> levels;
  for (const Strings& names : dependency_levels(graph)) {
    levels.emplace_back();
    for (size_t i = 0; i < packages.size(); ++i) {
      if (contains(names, packages[i].name)) levels.back().push_back(i);
    }
  }
  return levels;
}

}  // namespace wheelyard::publish
