#include "environment/tools/conda_python.hpp"

#include <memory>

#include "base/io/file_system.hpp"
#include "base/patch.hpp"
#include "binary/dispatch.hpp"
#include "binary/elf/linking_edits.hpp"
#include "environment/data/plain_sysconfig.py.hpp"

namespace wheelyard::environment {
namespace {

void patch_installed_library(const fs::path& path, const binary::Changes& changes) {
  const auto file = std::make_shared<InputFile>(path);
  write_file_atomic(path, PatchedSource(file, binary::patch_binary(*file, changes).patch), 0777);
}

// Some of Python's own modules need the new libstdc++, as sqlite3 does through ICU. Under its usual name, it would
// serve every extension that is loaded after them, and the system's would break them if it were loaded first.
void rename_cxx_runtime(const fs::path& lib) {
  const std::string usual = "libstdc++.so.6";
  const std::string renamed = "libstdc++-python.so.6";
  if (!fs::exists(lib / usual)) return;
  std::string runtime = read_file(lib / usual);
  binary::elf::demote_unique_symbols(runtime);
  for (const std::string& name : RootedFileSystem().list(lib.string())) {
    if (name.starts_with("libstdc++.so")) remove_tree(lib / name);
  }
  for (const fs::path& path : files_matching(lib, "*.so*")) {
    if (fs::is_symlink(path) || !binary::has_binary_magic(InputFile(path))) continue;
    if (contains(binary::read_binary(InputFile(path), binary::Exports::python_entry_points).needed, usual)) {
      patch_installed_library(path, {.renamed_needs = {{usual, renamed}}});
    }
  }
  write_file_atomic(lib / renamed, runtime, 0777);
  patch_installed_library(lib / renamed, {.soname = renamed});
}

// Meson asks pkg-config for the headers, and that splits a path at its spaces.
void escape_prefix_for_pkg_config(const fs::path& prefix) {
  for (const fs::path& file : files_matching(prefix / "lib" / "pkgconfig", "python*.pc")) {
    if (fs::is_symlink(file)) continue;
    write_file_atomic(file, replace_all(read_file(file), prefix.string(), replace_all(prefix.string(), " ", "\\ ")));
  }
}

}  // namespace

void isolate_conda_python(const fs::path& prefix) {
  const fs::path program = fs::canonical(prefix / "bin" / "python3");
  std::string bytes = read_file(program);
  binary::elf::turn_rpath_into_runpath(bytes);
  write_file_atomic(program, bytes, 0777);
  rename_cxx_runtime(prefix / "lib");
  escape_prefix_for_pkg_config(prefix);
  for (const fs::path& file : files_matching(prefix / "lib", "python3*/_sysconfigdata*.py")) {
    const std::string text = read_file(file);
    if (!text.ends_with(data::plain_sysconfig_py))
      write_file_atomic(file, text + "\n" + std::string(data::plain_sysconfig_py));
  }
  for (const fs::path& file : files_matching(prefix / "lib", "python3*/_sysconfigdata*.pyc")) remove_tree(file);
}

}  // namespace wheelyard::environment
