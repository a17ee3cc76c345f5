#include "base/io/file_system.hpp"

#include <algorithm>

#include "base/os/platform.hpp"

namespace wheelyard {

std::optional<std::string> FileSystem::real_path(const std::string& path) const {
  constexpr int max_links = 40;  // as on Linux
  Strings pending;               // the parts still to walk, last first
  const auto push = [&](const std::string& more) {
    const Strings parts = split(more, '/');
    pending.insert(pending.end(), parts.rbegin(), parts.rend());
  };
  push(path);
  std::string walked;
  for (int links = 0; !pending.empty();) {
    const std::string part = std::move(pending.back());
    pending.pop_back();
    if (part.empty() || part == ".") continue;
    if (part == "..") {
      if (!walked.empty()) walked.erase(walked.rfind('/'));
      continue;
    }
    const Node found = node(walked + "/" + part);
    if (found.kind == Node::Kind::missing || (found.kind == Node::Kind::file && !pending.empty())) return std::nullopt;
    if (found.kind != Node::Kind::link) {
      walked += "/" + part;
      continue;
    }
    if (++links > max_links) return std::nullopt;
    if (found.link_target.starts_with('/')) walked.clear();
    push(found.link_target);
  }
  return walked.empty() ? "/" : walked;
}

bool FileSystem::is_folder(const std::string& path) const {
  const auto real = real_path(path);
  return real && node(*real).kind == Node::Kind::folder;
}

std::optional<std::string> FileSystem::read_text(const std::string& path) const {
  const auto real = real_path(path);
  if (!real || node(*real).kind != Node::Kind::file) return std::nullopt;
  const auto source = open(*real);
  return source->read(0, source->size(), path);
}

Strings FileSystem::glob(const std::string& pattern) const {
  const std::string folder = pattern.substr(0, pattern.rfind('/') + 1);
  Strings paths;
  if (const auto real = real_path(folder)) {
    for (const std::string& name : list(*real)) {
      if (!name.starts_with('.') && glob_match(pattern.substr(folder.size()), name)) paths.push_back(folder + name);
    }
  }
  return paths;
}

RootedFileSystem::RootedFileSystem(const fs::path& root)
    : prefix_(root == "/" ? "" : fs::absolute(root).generic_string()) {
  while (prefix_.ends_with('/')) prefix_.pop_back();
}

std::optional<std::string> RootedFileSystem::real_path(const std::string& path) const {
  if (!on_windows || !prefix_.empty()) return FileSystem::real_path(path);
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  return error ? std::nullopt : std::optional(real.generic_string());
}

FileSystem::Node RootedFileSystem::node(const std::string& path) const {
  std::error_code error;
  const fs::path host_path = prefix_ + path;
  const fs::file_status status = fs::symlink_status(host_path, error);
  const auto mode = static_cast<unsigned>(status.permissions() & fs::perms::all);
  if (fs::is_regular_file(status)) return {Node::Kind::file, mode};
  if (fs::is_directory(status)) return {Node::Kind::folder, mode};
  if (fs::is_symlink(status)) return {Node::Kind::link, mode, fs::read_symlink(host_path, error).string()};
  return {};
}

std::shared_ptr<const ByteSource> RootedFileSystem::open(const std::string& path) const {
  return std::make_shared<InputFile>(prefix_ + path);
}

Strings RootedFileSystem::list(const std::string& folder) const {
  Strings names;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(prefix_ + folder, error))
    names.push_back(entry.path().filename().string());
  std::ranges::sort(names);
  return names;
}

}  // namespace wheelyard
