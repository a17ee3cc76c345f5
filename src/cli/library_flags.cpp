#include "cli/library_flags.hpp"

#include "base/error.hpp"
#include "base/io/console.hpp"
#include "base/os/system.hpp"

namespace wheelyard::cli {

void SearchFlags::declare(Command& command) {
  command.option("--ldpaths A:B", ldpaths, "Folders to search instead of the system's and LD_LIBRARY_PATH");
  command.option("--sysroot DIR", sysroot, "Take libraries from this root folder, for any architecture");
}

audit::BuildMachineOptions SearchFlags::machine_options(const std::string& wheel) const {
  audit::BuildMachineOptions options;
  std::string root;
  if (sysroot) {
    if (!fs::is_directory(*sysroot)) throw UsageError("--sysroot " + *sysroot + " is not a folder", "check the path");
    options.files = std::make_shared<RootedFileSystem>(*sysroot);
    root = (fs::absolute(*sysroot) / "").lexically_normal().string();
  }
  // Folders are inside the sysroot, whether they are spelt with its path or without.
  const auto add = [&](const std::string& list, Strings& folders) {
    for (const std::string& entry : split(list, ':')) {
      const std::string folder = fs::absolute(entry.empty() ? "." : entry).lexically_normal().string();
      folders.push_back(sysroot && (folder + "/").starts_with(root) ? (folder + "/").substr(root.size() - 1) : folder);
    }
  };
  add(get_env("AUDITWHEEL_LD_LIBRARY_PATH").value_or(""), options.library_path);
  if (ldpaths) add(*ldpaths, options.system_folders.emplace());
  if (!ldpaths && !sysroot && !glob_match("*-android_*.whl", fs::path(wheel).filename().string())) {
    add(get_env("LD_LIBRARY_PATH").value_or(""), options.library_path);
  }
  return options;
}

void add_library_flags(Command& command, repair::Options& options, SearchFlags& search) {
  command.option("-e,--exclude,--no-dll GLOB", options.exclude,
                 "A library that users have, by needed name or path; repeatable");
  command.option("--provided GLOB", options.provided,
                 "The same, or sdk:cann, sdk:oneapi or sdk:rocm; it need not match anything; repeatable");
  command.option("--against PATH", options.against,
                 "Wheels to link to, not bundle from, or a requirement such as torch==2.14.1; repeatable");
  command.option("--bundle GLOB", options.bundle,
                 "A driver, a stub, a runtime or, on macOS, Python's library to bundle after all; repeatable");
  search.declare(command);
  command.negative_flag("--disable-isa-ext-check", options.check_isa,
                        "Accept binaries that need more than the baseline x86-64");
  command.flag("--allow-pure-python-wheel", options.allow_pure, "Let a wheel without binaries pass");
}

void warn_of_linux_flags(const repair::Options& options) {
  if (!options.check_isa) console::warning("--disable-isa-ext-check is for Linux wheels, and none is given");
}

const audit::SettingNames& command_line_names() {
  using enum audit::Setting;
  static const audit::SettingNames names = {
      {exclude, "--exclude"},
      {provided, "--provided"},
      {bundle, "--bundle"},
      {against, "--against"},
      {against_path, "--against"},
      {against_requirement, "--against"},
      {library_path, "LD_LIBRARY_PATH"},
      {dll_path, "--add-path"},
      {dylib_path, "--ldpaths"},
      {plat, "--plat"},
      {plat_variable, "AUDITWHEEL_PLAT"},
      {strip, "--strip"},
      {lib_sdir, "--lib-sdir"},
      {patcher, "--patcher"},
      {allow_pure, "--allow-pure-python-wheel"},
      {skip_isa_check, "--disable-isa-ext-check"},
      {include, "--include"},
      {analyze_existing, "--analyze-existing"},
      {analyze_existing_exes, "--analyze-existing-exes"},
      {no_mangle, "--no-mangle"},
      {namespace_package, "--namespace-pkg"},
      {custom_patch, "--custom-patch"},
      {require_archs, "--require-archs"},
      {on_existing, "--on-existing"},
      {max_size, "--max-size"},
      {conda_map, "--map"},
      {conda_target, "--python and --subdir"},
      {repair, "`wheelyard repair`"},
      {repair_against, "`wheelyard repair --against`"},
      {edit, "`wheelyard edit`"},
      {rewrite, "`wheelyard edit WHEEL -w DIR`"},
      {show, "`wheelyard show`"},
  };
  return names;
}

void print_warnings(const audit::Messages& warnings) {
  for (const audit::Message& warning : warnings) console::warning(warning.spell(command_line_names()));
}

void require_file(const fs::path& path) {
  if (!fs::is_regular_file(path))
    throw UsageError("cannot access " + path.string() + ". No such file", "check the path");
}

}  // namespace wheelyard::cli
