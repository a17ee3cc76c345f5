#include "environment/tools/emulator.hpp"

#include <fmt/core.h>

#include <vector>

#include "base/process/process.hpp"
#include "binary/dispatch.hpp"
#include "environment/tools/tool_store.hpp"

namespace wheelyard::environment {
namespace {

constexpr std::string_view emulated_suffix = ".emulated";

bool is_program_for(const std::string& arch, const fs::directory_entry& entry) try {
  const std::string name = entry.path().filename().string();
  if (entry.is_symlink() || !entry.is_regular_file() || matches_any({"*.so", "*.so.*", "*.py", "*.h"}, name) ||
      name.ends_with(emulated_suffix) || (entry.status().permissions() & fs::perms::owner_exec) == fs::perms::none) {
    return false;
  }
  const InputFile file(entry.path());
  if (!binary::has_binary_magic(file)) return false;
  const binary::Binary read = binary::read_binary(file, binary::Exports::python_entry_points);
  return read.platform.arch == arch && read.loadable && (read.interpreter || (read.needed.empty() && !read.soname));
} catch (const Error&) {
  return false;  // the test data of a package may be anything
}

}  // namespace

fs::path find_qemu(const std::string& arch) {
  for (const std::string& name : {"qemu-" + arch + "-static", "qemu-" + arch, "qemu-execve-" + arch}) {
    if (const auto program = find_program(name)) return fs::absolute(*program);
  }
  throw Error(fmt::format("the cells for {0} need the emulator qemu-{0}, which is not on PATH", arch),
              fmt::format("install the package qemu-user-static; or without root, run `micromamba create -p ~/qemu -c "
                          "conda-forge qemu-execve-{}` and add ~/qemu/bin to PATH",
                          arch));
}

std::string Emulator::description() const {
  const Strings lines = split_lines(run_checked({.argv = {qemu_.string(), "--version"}}));
  return lines.empty() ? qemu_.filename().string() : lines[0].substr(0, lines[0].find(" ("));
}

std::string Emulator::command() const {
  return command_line({qemu_.string(), "-L", root_.string()});
}

// -0 has the program take the script for itself, so that it can start itself again.
void Emulator::write_launcher(const fs::path& path, const fs::path& program) const {
  write_file_atomic(
      path, fmt::format("#!/bin/sh\nexec {} -0 \"$0\" {} \"$@\"\n", command(), shell_quote(program.string())), 0777);
}

fs::path Emulator::wrap_python(const fs::path& prefix, const std::string& program, const fs::path& folder) const {
  remove_tree(folder);
  for (const std::string& name : Strings{program, "python3", "python"}) {
    write_launcher(folder / "bin" / name, python_in(prefix));
  }
  for (const char* name : {"include", "lib"}) fs::create_directory_symlink(prefix / name, folder / name);
  return folder / "bin" / program;
}

// The file stays in its folder, from which its RPATH starts. It may be a hard link, so its content is left alone.
void Emulator::wrap_programs(const fs::path& folder) const {
  std::vector<fs::path> programs;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (is_program_for(arch_, entry)) programs.push_back(entry.path());
  }
  for (const fs::path& path : programs) {
    const fs::path moved = path.string() + std::string(emulated_suffix);
    remove_tree(moved);
    rename_path(path, moved);
    write_launcher(path, moved);
  }
}

void Emulator::write_runner(const fs::path& path) const {
  write_file_atomic(
      path, fmt::format("#!/bin/sh\n[ \"$(head -c 2 \"$1\")\" != '#!' ] || exec \"$@\"\nexec {} \"$@\"\n", command()),
      0777);
}

}  // namespace wheelyard::environment
