#include "environment/tools/conda_forge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/io/file_lock.hpp"
#include "base/net/url.hpp"
#include "base/process/process.hpp"
#include "base/text/json.hpp"
#include "packaging/interpreter.hpp"
#include "packaging/version.hpp"

namespace wheelyard::environment {
namespace {

constexpr const char* conda_forge_url = "https://conda.anaconda.org/conda-forge";
// The newest that nvcc 12.9 accepts.
constexpr const char* gcc_version = "14";

// One question to the solver. The first package is the one that the tool is named after.
struct CondaQuery {
  std::string subdir;
  Strings packages;
  std::string glibc;  // of the oldest system that the packages must run on
  bool with_dependencies = true;
};

std::string conda_subdir(const std::string& platform) {
  static const std::map<std::string, std::string> subdirs{
      {"manylinux_x86_64", "linux-64"}, {"manylinux_aarch64", "linux-aarch64"}, {"manylinux_ppc64le", "linux-ppc64le"},
      {"macosx_x86_64", "osx-64"},      {"macosx_arm64", "osx-arm64"},          {"win_amd64", "win-64"}};
  if (subdirs.contains(platform)) return subdirs.at(platform);
  throw Error("conda-forge has no packages for " + platform, "use build.python-from = \"uv\", or an image");
}

std::string conda_python_spec(const std::string& python) {
  if (python.starts_with("pypy")) throw Error("conda-forge has no current PyPy", "use build.python-from = \"uv\"");
  const packaging::Interpreter interpreter{.python = python};
  const std::string version = interpreter.python_version();
  // Since 3.13, the build string tells the free-threaded build from the other.
  const bool has_two_builds = packaging::Version::parse(version) >= packaging::Version::parse("3.13");
  return fmt::format("python={}.*=*_{}", version, has_two_builds ? interpreter.abi() : "cpython");
}

std::vector<CondaQuery> conda_queries(const ToolRequest& request) {
  const std::string target = conda_subdir(request.python_platform());
  const std::string sysroot = fmt::format("sysroot_{}={}", target, request.glibc());
  if (request.kind == ToolRequest::Kind::conda_python) {
    return {{target, {conda_python_spec(request.python)}, request.glibc()}};
  }
  if (request.kind == ToolRequest::Kind::compilers) {
    // gxx_TARGET would add only activation scripts, and for a cross compiler a native one too.
    const std::string compilers = fmt::format("gxx_impl_{}={}", target, gcc_version);
    return {{conda_subdir("manylinux_" + compiler_host_arch()), {compilers, sysroot}, request.glibc()}};
  }
  if (target == "linux-64")
    return {{target, {sysroot, "libstdcxx-ng=8.5.0", "libgcc-ng=8.5.0", "libzlib"}, request.glibc(), false}};
  // The cross compiler's package holds the target's libstdc++.so.6.
  return {{"linux-64", {sysroot, fmt::format("libstdcxx-devel_{}=8.5.0", target)}, request.glibc(), false},
          {target, {"libgcc", "libzlib"}, request.glibc(), false}};
}

Variables micromamba_variables(const fs::path& root) {
  Variables variables = current_variables();
  for (const char* name : {"CONDA_PREFIX", "CONDA_SUBDIR", "CONDA_DEFAULT_ENV"}) variables.erase(name);
  return overlay(variables, {{"MAMBA_ROOT_PREFIX", root.string()}, {"CONDA_PKGS_DIRS", (root / "pkgs").string()}});
}

std::vector<ToolFile> solved_files(const Json& answer, const CondaQuery& query, const std::string& channel) {
  const std::string main = query.packages[0].substr(0, query.packages[0].find('='));
  std::vector<ToolFile> files;
  for (const Json& package : answer.at("actions").at("LINK")) {
    const std::string name = text_field(package, "name");
    // Each environment gets its own.
    if (contains(Strings{"pip", "setuptools", "wheel", "packaging"}, name)) continue;
    std::string url = without_credentials(text_field(package, "url"));
    if (url.starts_with(channel)) url = conda_forge_url + url.substr(channel.size());
    const std::string build =
        fmt::format("{}-{}-{}", name, text_field(package, "version"), text_field(package, "build"));
    files.push_back({build, url, text_field(package, "sha256"), package.value("size", uint64_t{0})});
  }
  const auto rank = [&](const ToolFile& file) {
    return std::pair(!glob_match(main + "-[0-9]*", file.name), file.name);
  };
  std::ranges::sort(files, {}, rank);
  return files;
}

std::vector<ToolFile> solve(const fs::path& micromamba, const CondaQuery& query, const FetchOptions& options) {
  // It holds the channel's lists of packages.
  const fs::path root = fs::absolute(options.cache) / "tools" / "micromamba";
  const FileLock lock(root.string() + ".lock");
  make_folders(root);
  std::string channel = options.mirrored(conda_forge_url + std::string("/"));
  if (channel.ends_with('/')) channel.pop_back();
  // By its name, the channel follows the user's settings for mirrors.
  Strings argv{micromamba.string(), "create", "--yes", "--dry-run", "--json", "--prefix", (root / "unused").string()};
  append(argv, {"--override-channels", "--channel", channel == conda_forge_url ? "conda-forge" : channel});
  append(argv, {"--platform", query.subdir, "--no-pin"});
  if (!query.with_dependencies) argv.emplace_back("--no-deps");
  append(argv, query.packages);
  // The answer must not depend on the machine that asks.
  Variables variables = overlay(
      micromamba_variables(root),
      {{"CONDA_OVERRIDE_GLIBC", query.glibc}, {"CONDA_OVERRIDE_LINUX", "4.18"}, {"CONDA_OVERRIDE_OSX", "11.0"}});
  if (query.subdir.ends_with("-64")) variables["CONDA_OVERRIDE_ARCHSPEC"] = "x86_64";
  const ProcessResult result = run_process({.argv = argv, .variables = variables, .folder = root});
  if (result.ok()) {
    return decode_json(result.out, "micromamba's answer",
                       [&](const Json& answer) { return solved_files(answer, query, without_credentials(channel)); });
  }
  // With --json, it reports on its standard output.
  Strings causes = split_lines(trim(result.err));
  if (const Json answer = json_or_null(result.out); answer.is_object()) {
    for (const Json& entry : answer.value("log_history", Json::array()))
      add_unique(causes, text_field(entry, "message"));
    for (const Json& problem : answer.value("solver_problems", Json::array())) {
      if (problem.is_string()) add_unique(causes, problem.get<std::string>());
    }
  }
  throw Error(mask_secrets(fmt::format("micromamba cannot get {} for {}:\n  {}", join(query.packages, ", "),
                                       query.subdir, join(causes, "\n  "))),
              "check the network, and that conda-forge has that version; --only leaves cells out");
}

}  // namespace

fs::path find_micromamba(const ToolRequest& request) {
  if (const auto program = find_program("micromamba")) return *program;
  throw Error("micromamba is not on PATH, and is needed to get the " + request.name(),
              "it is one file, and needs no root: see "
              "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html");
}

std::vector<ToolFile> look_up_on_conda_forge(const ToolRequest& request, const FetchOptions& options) {
  std::vector<ToolFile> files;
  for (const CondaQuery& query : conda_queries(request)) append(files, solve(find_micromamba(request), query, options));
  return files;
}

void install_conda_packages(const ToolRequest& request, const std::vector<fs::path>& packages, const fs::path& prefix) {
  // Beside the prefix, so that the unpacked files are linked into it and not copied.
  const fs::path root = prefix.parent_path() / "unpacked";
  remove_tree(root);
  const fs::path list = root / "packages.txt";
  write_file_atomic(list, "@EXPLICIT\n" + join(mapped(packages, file_url), "\n") + "\n");
  // micromamba lists each environment in the home folder, where the search for the host's Pythons would find it.
  const Variables variables =
      overlay(micromamba_variables(root), {{"HOME", root.string()}, {"USERPROFILE", root.string()}});
  const bool is_compiler = request.kind == ToolRequest::Kind::compilers;
  run_checked({.argv = {find_micromamba(request).string(), "create", "--yes", "--quiet", "--no-rc", "--offline",
                        "--no-pyc", "--prefix", prefix.string(), "--file", list.string(), "--platform",
                        conda_subdir(is_compiler ? "manylinux_" + compiler_host_arch() : request.python_platform())},
               .variables = variables,
               .folder = root});
  remove_tree(root);
}

}  // namespace wheelyard::environment
