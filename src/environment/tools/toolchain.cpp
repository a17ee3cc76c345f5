#include "environment/tools/toolchain.hpp"

#include <fmt/core.h>

#include "base/io/file_system.hpp"
#include "environment/tools/cxx_runtime.hpp"

namespace wheelyard::environment {
namespace {

constexpr const char* compiler_drivers = "cc gcc c++ g++";
constexpr const char* binary_utilities =
    "addr2line ar as c++filt cpp gcc-ar gcc-nm gcc-ranlib ld nm objcopy objdump ranlib readelf size strings strip";

fs::path sysroot_of(const ToolRequest& request, const fs::path& prefix) {
  return prefix / request.triple() / "sysroot";
}

std::string cmake_string(const fs::path& path) {
  return "[==[" + path.string() + "]==]";
}

std::string meson_string(const fs::path& path) {
  return "'" + replace_all(replace_all(path.string(), "\\", "\\\\"), "'", "\\'") + "'";
}

// Debian's pyconfig.h includes the real one from a folder that is outside the sysroot.
void link_host_python_headers(const std::string& arch, const fs::path& include) {
  const std::string multiarch = arch + "-linux-gnu";
  remove_tree(include);
  make_folders(include / multiarch);
  for (const std::string& folder : RootedFileSystem().glob("/usr/include/" + multiarch + "/python3*")) {
    fs::create_directory_symlink(folder, include / multiarch / fs::path(folder).filename());
  }
}

// When it builds for another machine, CMake does not ask the interpreter, and may take the host's headers.
std::string cmake_python_settings(const std::string& python, const fs::path& prefix) {
  if (python.starts_with("pypy")) return {};
  std::string text;
  for (const char* package : {"Python", "Python3"}) {
    text += fmt::format("set({}_INCLUDE_DIR {} CACHE PATH \"\")\n", package,
                        cmake_string(prefix / "include" / ("python" + python)));
  }
  return text;
}

}  // namespace

// The compilers go by name, because a build may split CC at spaces, or write it into the wheel.
Variables Toolchain::variables() const {
  const std::string start = request.triple() + "-";
  Variables variables{{"CC", start + "gcc"},
                      {"CXX", start + "g++"},
                      {"AR", start + "ar"},
                      {"RANLIB", start + "ranlib"},
                      {"STRIP", start + "strip"},
                      {"CMAKE_TOOLCHAIN_FILE", (folder / "toolchain.cmake").string()},
                      // The host's libraries were built for its own glibc.
                      {"PKG_CONFIG_LIBDIR", (folder / "pkgconfig").string()},
                      // The earliest time that a zip file can hold.
                      {"SOURCE_DATE_EPOCH", "315532800"}};
  if (!is_cross) return variables;
  variables["MESON_ARGS"] = shell_quote("--cross-file=" + meson_cross_file().string());
  // For a `configure` script, as --host and --build.
  variables["host_alias"] = request.triple();
  variables["build_alias"] = compiler_host_arch() + "-unknown-linux-gnu";
  return variables;
}

void Toolchain::write_compilers(const fs::path& prefix,
                                const std::vector<std::pair<fs::path, std::string>>& renamed) const {
  // These come before any folder that a Python adds, which may have the host's libc.so.
  Strings flags{"-L" + policy_libraries_of(prefix).string(),
                "-L" + (sysroot_of(request, prefix) / "usr/lib64").string()};
  link_host_python_headers(request.arch(), folder / "include");
  append(flags, {"-idirafter", (folder / "include").string()});
  for (const auto& [path, name] : renamed) flags.push_back(fmt::format("-ffile-prefix-map={}={}", path.string(), name));

  const auto write = [&](const std::string& name, const std::string& before, const std::string& after) {
    const std::string program = shell_quote((prefix / "bin" / (request.triple() + "-" + name)).string());
    for (const std::string& start : Strings{"", request.triple() + "-", request.arch() + "-linux-gnu-"}) {
      write_file_atomic(programs() / (start + name), "#!/bin/sh\nexec " + before + program + after + " \"$@\"\n", 0777);
    }
  };
  // Back ends build in folders with random names.
  const std::string driver_flags =
      " " + command_line(flags) + " \"-ffile-prefix-map=${PWD%/}/=./\" \"-fdebug-prefix-map=$PWD=.\"";
  const std::string cache = fmt::format("${{{0}:+\"${0}\"}} ", compiler_cache_variable);
  for (const std::string& name : split(compiler_drivers, ' ')) write(name, cache, driver_flags);
  for (const std::string& name : split(binary_utilities, ' ')) write(name, "", "");
}

void Toolchain::write_build_system_files(const fs::path& prefix, const std::string& python,
                                         const fs::path& python_prefix) const {
  const std::string arch = request.arch();
  // CMake would find the host's libraries, which were built for its own glibc.
  std::string cmake = fmt::format(
      "list(APPEND CMAKE_SYSTEM_PREFIX_PATH {})\n"
      "list(APPEND CMAKE_SYSTEM_IGNORE_PREFIX_PATH / /usr /usr/local)\n",
      cmake_string(sysroot_of(request, prefix) / "usr"));
  if (is_cross) {
    cmake += fmt::format("set(CMAKE_SYSTEM_NAME Linux)\nset(CMAKE_SYSTEM_PROCESSOR {})\n", arch);
    cmake += fmt::format("set(CMAKE_CROSSCOMPILING_EMULATOR {})\n", cmake_string(runner()));
    cmake += cmake_python_settings(python, python_prefix);
  }
  write_file_atomic(folder / "toolchain.cmake", cmake);
  make_folders(folder / "pkgconfig");
  if (!is_cross) return;
  // Meson takes the compilers from the variables.
  write_file_atomic(
      meson_cross_file(),
      fmt::format("[binaries]\nexe_wrapper = {0}\npkg-config = 'pkg-config'\ncmake = 'cmake'\n\n"
                  "[properties]\nneeds_exe_wrapper = true\n\n"
                  "[host_machine]\nsystem = 'linux'\ncpu_family = '{1}'\ncpu = '{1}'\nendian = 'little'\n",
                  meson_string(runner()), arch));
}

Strings Toolchain::library_folders(const fs::path& prefix) const {
  Strings folders{(sysroot_of(request, prefix) / "lib64").string()};
  for (const fs::directory_entry& entry : fs::directory_iterator(prefix / "lib" / "gcc" / request.triple())) {
    folders.push_back(entry.path().string());
  }
  if (!is_cross) folders.push_back((prefix / "lib").string());
  return folders;
}

}  // namespace wheelyard::environment
