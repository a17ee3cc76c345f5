#include "environment/tools/uv_python.hpp"

#include <fmt/core.h>

#include <map>

#include "base/io/console.hpp"
#include "base/net/url.hpp"
#include "base/process/process.hpp"
#include "base/text/json.hpp"
#include "packaging/interpreter.hpp"

namespace wheelyard::environment {
namespace {

// The end of uv's name for a build, as in "cpython-3.13.1+freethreaded-linux-x86_64-gnu".
std::string uv_build_platform(const packaging::Interpreter& target) {
  static const std::map<std::string, std::string> archs{
      {"amd64", "x86_64"}, {"arm64", "aarch64"}, {"i686", "x86"}, {"ppc64le", "powerpc64le"}, {"armv7l", "armv7"}};
  const std::string arch = value_or(archs, target.arch(), target.arch());
  if (target.system() == "win") return "windows-" + arch + "-none";
  if (target.system() == "macosx") return "macos-" + arch + "-none";
  return "linux-" + arch + (target.system() == "musllinux" ? "-musl" : arch == "armv7" ? "-gnueabihf" : "-gnu");
}

// The build's entry in the list that uv takes in place of its own.
Json uv_list_entry(const ToolFile& file, const fs::path& archive) {
  const Strings parts = split(file.name, '-');
  const Strings version_and_variant = split(parts.size() == 5 ? parts[1] : "", '+');
  const Strings numbers = split(version_and_variant.empty() ? "" : version_and_variant[0], '.');
  if (numbers.size() != 3) throw Error(file.name + " is not the name of a build", "make a new lock");
  const size_t digits = std::min(numbers[2].find_first_not_of("0123456789"), numbers[2].size());
  return {{"name", parts[0]},
          {"arch", {{"family", parts[3]}, {"variant", nullptr}}},
          {"os", parts[2] == "macos" ? "darwin" : parts[2]},
          {"libc", parts[4]},
          {"major", parse_unsigned(numbers[0]).value_or(0)},
          {"minor", parse_unsigned(numbers[1]).value_or(0)},
          {"patch", parse_unsigned(numbers[2].substr(0, digits)).value_or(0)},
          {"prerelease", numbers[2].substr(digits)},
          {"url", file_url(archive)},
          {"sha256", file.sha256},
          {"variant", text_or_null(version_and_variant.size() > 1 ? version_and_variant[1] : "")},
          {"build", nullptr}};
}

}  // namespace

fs::path find_uv(const ToolRequest& request) {
  if (const auto program = find_program("uv")) return *program;
  throw Error("uv is not on PATH, and is needed to get the " + request.name(), "install it, as with `pip install uv`");
}

ToolFile look_up_with_uv(const ToolRequest& request, const ToolFile& known, const FetchOptions& options) {
  const packaging::Interpreter target{request.python, request.python_platform()};
  const std::string listing =
      run_checked({.argv = {find_uv(request).string(), "python", "list", "--only-downloads", "--all-versions",
                            "--all-platforms", "--all-arches", "--output-format=json"},
                   .folder = fs::temp_directory_path()});
  const std::string pattern =
      fmt::format("{}-{}.*{}-{}", request.python.starts_with("pypy") ? "pypy" : "cpython", target.python_version(),
                  request.python.ends_with('t') ? "+freethreaded" : "", uv_build_platform(target));
  ToolFile found;
  // The newest comes first.
  for (const Json& build : parse_json(listing, "uv's list of Pythons")) {
    const std::string name = text_field(build, "key");
    if (!glob_match(pattern, name) || contains(name, '+') != contains(pattern, '+')) continue;
    found = {name, text_field(build, "url")};
    break;
  }
  if (found.url.empty()) {
    throw Error(fmt::format("uv offers no Python {} for {}", request.python, request.platform),
                "upgrade uv, or leave those cells out with --only");
  }
  if (is_web_url(found.url) && without_credentials(found.url) == known.url) return known;
  if (is_web_url(found.url)) console::message("downloading the " + request.name());
  console::Progress progress(request.name(), 0);
  FetchOptions with_progress = options;
  with_progress.progress = [&](uint64_t bytes) { progress.advance(bytes); };
  const Download archive = download(found.url, "", with_progress);
  return {found.name, found.url, archive.sha256, fs::file_size(archive.path)};
}

void install_with_uv(const Tool& tool, const fs::path& archive, const fs::path& folder) {
  const ToolFile& file = tool.files.at(0);
  const TempDir scratch(folder.parent_path());
  const fs::path list = scratch.path() / "pythons.json";
  write_file_atomic(list, dump_json(Json::object({{file.name, uv_list_entry(file, archive)}})));
  Variables variables = current_variables();
  std::erase_if(variables, [](const auto& variable) { return variable.first.starts_with("UV_"); });
  run_checked({.argv = {find_uv(tool.request).string(), "python", "install", "--no-config", "--no-cache", "--offline",
                        "--no-bin", "--no-registry", "--install-dir", folder.string(), "--python-downloads-json-url",
                        list.string(), file.name},
               .variables = variables,
               .folder = scratch.path()});
}

}  // namespace wheelyard::environment
