#include "plan/watches.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "base/io/console.hpp"
#include "base/io/hash.hpp"
#include "base/net/url.hpp"
#include "base/os/file_state.hpp"
#include "base/os/platform.hpp"
#include "base/os/system.hpp"
#include "packaging/name.hpp"

namespace wheelyard::plan {
namespace {

using Stamp = Stamper::Stamp;

// In the order of Watch.
constexpr std::array<std::string_view, 5> watch_words{"file", "libraries", "programs", "local-files", "remote-files"};

std::optional<Watch> kind_of_watch(const std::string& name) {
  const auto found = std::ranges::find(watch_words, name.substr(0, name.find(' ')));
  return found == watch_words.end() ? std::nullopt : std::optional(static_cast<Watch>(found - watch_words.begin()));
}

// `own` is the state of the name itself, which may be a link to what has the state `real`.
void add_to_stamp(Stamp& stamp, const std::string& name, const os::FileState& own, const os::FileState& real) {
  if (real.kind == os::FileState::Kind::missing) return;
  stamp.text += name + " " + real.stamp() + "\n";
  stamp.changed = std::max({stamp.changed, own.changed, real.changed});
}

void add_to_stamp(Stamp& stamp, const fs::path& path) {
  add_to_stamp(stamp, path.string(), os::state_of(path), os::state_behind_links(path));
}

Strings sorted_names_in(const fs::path& folder) {
  Strings names;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    names.push_back(entry.path().filename().string());
  }
  std::ranges::sort(names);
  return names;
}

bool is_program_name(const std::string& name) {
  static const Strings windows_programs{"*.exe", "*.com", "*.bat", "*.cmd", "*.ps1", "*.dll"};
  return !on_windows || matches_any(windows_programs, to_lower(name));
}

// `kind` is that of libraries or of programs.
void add_folder_to_stamp(Stamp& stamp, Watch kind, const fs::path& path) {
  const os::OpenFolder folder(path);
  const bool must_be_executable = kind == Watch::programs && !on_windows;
  const std::string prefix = path.string() + "/";
  for (const std::string& name : sorted_names_in(path)) {
    if (kind == Watch::programs ? !is_program_name(name) : !is_library_name(name)) continue;
    const os::FileState own = folder.state_of(name);
    const os::FileState real = own.kind == os::FileState::Kind::link ? folder.state_behind_links(name) : own;
    if (must_be_executable && (real.kind != os::FileState::Kind::file || !real.is_executable())) continue;
    add_to_stamp(stamp, prefix + name, own, real);
  }
}

std::vector<source::IndexLink> ask_indexes(const std::string& project, const packaging::IndexSettings& indexes,
                                           bool local) {
  std::vector<source::IndexLink> links;
  const Strings places = indexes.places();
  for (size_t i = 0; i < places.size(); ++i) {
    if (local_path_of(places[i]).empty() == local) continue;
    packaging::IndexSettings one{.certificate = indexes.certificate};
    if (i < indexes.indexes().size()) {
      one.index_url = places[i];
    } else {
      one.find_links = {places[i]};
      one.no_index = true;
    }
    append(links, source::project_links(project, one, {.retries = 0}));
  }
  std::ranges::sort(links, {}, &source::IndexLink::url);
  return links;
}

Stamp stamp_of_project(const std::string& project, const packaging::IndexSettings& indexes, bool local) {
  Stamp stamp;
  for (const source::IndexLink& link : listed_files(project, indexes, local)) {
    const std::string file = file_name_of(link.url);
    if (!glob_match(project + "-[0-9v]*", packaging::normalize_name(file))) continue;
    // The rest of a URL may be signed anew for each request.
    stamp.text += fmt::format("{} {} {} {}\n", file, link.sha256, link.requires_python, link.yanked);
    if (const fs::path path = local_path_of(link.url); !path.empty()) add_to_stamp(stamp, path);
  }
  return stamp;
}

Stamp stamp_on_disk(Watch kind, const fs::path& path) {
  Stamp stamp;
  if (kind == Watch::file) add_to_stamp(stamp, path);
  if (kind != Watch::file) add_folder_to_stamp(stamp, kind, path);
  if (kind == Watch::libraries) {
    const fs::path by_processor = path / "glibc-hwcaps";
    for (const std::string& level : sorted_names_in(by_processor))
      add_folder_to_stamp(stamp, kind, by_processor / level);
  }
  return stamp;
}

}  // namespace

void Watches::add(Watch kind, const std::string& subject) {
  names_.insert(fmt::format("{} {}", watch_words.at(static_cast<size_t>(kind)), subject));
}

bool is_library_name(const std::string& name) {
  return name.ends_with(".so") || name.ends_with(".dylib") || name.find(".so.") != std::string::npos;
}

std::vector<source::IndexLink> listed_files(const std::string& project, const packaging::IndexSettings& indexes,
                                            bool local) {
  if (local) return ask_indexes(project, indexes, true);
  static Memo<std::vector<source::IndexLink>> answers;
  return answers.get(project + "\n" + join(indexes.places(), "\n"),
                     [&] { return ask_indexes(project, indexes, false); });
}

const Stamp& Stamper::stamp(const std::string& name, const stack::Settings& package) {
  const auto kind = kind_of_watch(name);
  if (!kind) throw Error("'" + name + "' is not understood");
  const std::string subject = name.substr(name.find(' ') + 1);
  const bool is_project = kind == Watch::local_files || kind == Watch::remote_files;
  const packaging::IndexSettings& indexes = sources_.indexes(package);
  return stamps_.get(is_project ? name + "\n" + join(indexes.places(), "\n") : name, [&] {
    try {
      Stamp found =
          is_project ? stamp_of_project(subject, indexes, kind == Watch::local_files) : stamp_on_disk(*kind, subject);
      return Stamp{sha256_hex(found.text), found.changed};
    } catch (const fs::filesystem_error& error) {
      throw Error(error.what());
    }
  });
}

std::optional<Stamps> Stamper::take(const Watches& watches, const stack::Settings& package, int64_t began_ms) try {
  Stamps stamps;
  for (const std::string& name : watches.names()) {
    const Stamp& found = stamp(name, package);
    // A time in the future comes from another clock, and says nothing.
    if (const int64_t changed_ms = found.changed / 1'000'000; changed_ms >= began_ms && changed_ms <= unix_now_ms()) {
      throw Error(name + " changed during the test");
    }
    stamps[name] = found.text;
  }
  return stamps;
} catch (const Error& error) {
  console::detail(mask_secrets(fmt::format("the pass of {} is not kept: {}", package.name, error.what())));
  return std::nullopt;
}

bool Stamper::are_current(const Stamps& stamps, const stack::Settings& package) try {
  for (const auto& [name, text] : stamps) {
    if (sources_.options().offline() && kind_of_watch(name) == Watch::remote_files) continue;
    if (stamp(name, package).text != text) throw Error(name + " changed");
  }
  return true;
} catch (const Error& error) {
  console::detail(mask_secrets(fmt::format("the pass of {} does not count: {}", package.name, error.what())));
  return false;
}

}  // namespace wheelyard::plan
