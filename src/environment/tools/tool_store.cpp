#include "environment/tools/tool_store.hpp"

#include <fmt/core.h>

#include <memory>

#include "base/io/console.hpp"
#include "base/io/file_lock.hpp"
#include "base/io/hash.hpp"
#include "base/memo.hpp"
#include "base/net/url.hpp"
#include "base/os/parallel.hpp"
#include "base/os/platform.hpp"
#include "base/text/json.hpp"
#include "environment/tools/conda_forge.hpp"
#include "environment/tools/conda_python.hpp"
#include "environment/tools/cxx_runtime.hpp"
#include "environment/tools/tool_json.hpp"
#include "environment/tools/uv_python.hpp"

namespace wheelyard::environment {
namespace {

using ToolKind = ToolRequest::Kind;

fs::path tool_answer_path(const ToolRequest& request, const fs::path& cache) {
  return cache / "resolutions" / ("tool-" + sha256_hex(request.name()).substr(0, 32));
}

// Without links, because a compiler reports the real paths of its headers. Packages hold their absolute paths, so a
// cache that has moved must not find its old folder.
fs::path tool_folder(const Tool& tool, const fs::path& cache) {
  const fs::path tools = fs::weakly_canonical(fs::absolute(cache) / "tools");
  return tools / sha256_hex(tool.identity() + tools.string()).substr(0, 16);
}

std::vector<fs::path> download_tool_files(const Tool& tool, FetchOptions options) {
  constexpr unsigned connections = 4;
  uint64_t missing = 0;
  for (const ToolFile& file : tool.files) {
    if (!is_downloaded(file.url, file.sha256, options)) missing += file.size;
  }
  const std::string what = "the " + tool.request.name();
  console::message(missing > 0 ? fmt::format("downloading {} ({})", what, human_size(missing)) : "installing " + what);
  console::Progress progress(tool.request.name(), missing);
  options.progress = [&](uint64_t bytes) { progress.advance(bytes); };
  std::vector<fs::path> paths(tool.files.size());
  parallel_for(paths.size(), connections, [&](size_t i) {
    const ToolFile& file = tool.files[i];
    // Tools have files in common.
    const FileLock one_download(options.cache / "downloads" / (file.sha256 + ".lock"));
    paths[i] = fs::absolute(download(file.url, file.sha256, options).path);
  });
  return paths;
}

void install_tool_files(const Tool& tool, const FetchOptions& options, const fs::path& prefix) {
  const ToolRequest& request = tool.request;
  if (request.kind == ToolKind::uv_python) {
    find_uv(request);
    return install_with_uv(tool, download_tool_files(tool, options).at(0), prefix);
  }
  find_micromamba(request);
  install_conda_packages(request, download_tool_files(tool, options), prefix);
  if (request.kind == ToolKind::compilers) limit_compilers_to_policy(request, prefix);
  if (request.kind == ToolKind::conda_python && request.platform.starts_with("manylinux")) isolate_conda_python(prefix);
}

// The folder cannot be renamed afterwards, so a marker says that it is complete.
std::shared_ptr<FileLock> install_and_hold(const Tool& tool, const FetchOptions& options, const fs::path& folder,
                                           bool fresh) {
  const fs::path guard = folder.string() + ".lock";
  const fs::path marker = folder / "complete";
  if (const auto alone = fresh ? FileLock::try_lock(guard) : std::nullopt) remove_tree(marker);
  // Cleaning the cache leaves the folder while this is held, and later goes by its time.
  auto in_use = std::make_shared<FileLock>(guard, FileLock::Mode::shared);
  std::error_code ignored;
  fs::last_write_time(folder, fs::file_time_type::clock::now(), ignored);
  if (fs::exists(marker)) return in_use;
  const FileLock installing(folder / "installing");
  if (fs::exists(marker)) return in_use;
  remove_tree(folder / "prefix");
  with_context("cannot install the " + tool.request.name(),
               [&] { install_tool_files(tool, options, folder / "prefix"); });
  write_file_atomic(marker, tool.request.name() + "\n");
  return in_use;
}

}  // namespace

std::optional<std::vector<ToolFile>> remembered_tool(const ToolRequest& request, const fs::path& cache) {
  const std::string stored = try_read_file(tool_answer_path(request, cache)).value_or("");
  const auto text = without_checksum(stored);
  if (!text) return std::nullopt;
  return decode_json(*text, "the cache's " + request.name(),
                     [&](const Json& list) { return decode_tool_files(list, request.name()); });
}

std::vector<ToolFile> look_up_tool(const ToolRequest& request, const FetchOptions& options, bool ask_again) {
  const fs::path path = tool_answer_path(request, options.cache);
  const FileLock one_look_up(path.string() + ".lock");
  const auto known = remembered_tool(request, options.cache);
  if (known && !ask_again) return *known;
  const Json list = encode_tool_files(with_context("cannot look up the " + request.name(), [&] {
    if (request.kind != ToolKind::uv_python) return look_up_on_conda_forge(request, options);
    return std::vector{look_up_with_uv(request, known ? known->at(0) : ToolFile(), options)};
  }));
  std::vector<ToolFile> files = decode_tool_files(list, request.name());
  write_file_atomic(path, with_checksum(dump_json(list)));
  return files;
}

bool is_installed(const Tool& tool, const fs::path& cache) {
  return fs::exists(tool_folder(tool, cache) / "complete");
}

fs::path install_tool(const Tool& tool, const FetchOptions& options, bool fresh) {
  static Memo<std::shared_ptr<FileLock>> in_use;
  const fs::path folder = tool_folder(tool, options.cache);
  in_use.get(folder.string(), [&] { return install_and_hold(tool, options, folder, fresh); });
  return tool.request.kind == ToolKind::uv_python ? folder / "prefix" / tool.files.at(0).name : folder / "prefix";
}

fs::path python_in(const fs::path& prefix) {
  return on_windows ? prefix / "python.exe" : fs::weakly_canonical(prefix / "bin" / "python3");
}

}  // namespace wheelyard::environment
