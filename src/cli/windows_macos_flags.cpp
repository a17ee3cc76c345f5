#include "cli/windows_macos_flags.hpp"

#include <algorithm>

#include "audit/platform_tags.hpp"
#include "base/error.hpp"
#include "base/os/platform.hpp"
#include "base/os/system.hpp"

namespace wheelyard::cli {
namespace {

using binary::Format;

Format format_of_file(const std::string& path) {
  const auto name = packaging::WheelName::try_parse(fs::path(path).filename().string());
  return name ? wheel::format_of(*name) : Format::elf;
}

// A wheel with a library that its tag hides from a repair must not pass for a pure one.
bool has_no_library_names(const std::string& path) {
  require_file(path);
  const wheel::Wheel input(path);
  return std::ranges::none_of(input.archive().entries(), [](const zip::Entry& entry) {
    return wheel::has_library_name(entry.name, Format::pe) || wheel::has_library_name(entry.name, Format::macho);
  });
}

bool is_for_any_platform(const std::string& path) {
  const auto name = packaging::WheelName::try_parse(fs::path(path).filename().string());
  return name && name->platforms == Strings{"any"};
}

bool is_pure_for_any_platform(const std::string& path) {
  return is_for_any_platform(path) && has_no_library_names(path);
}

// ";" separates items everywhere. So does ":", except on Windows, where it follows a drive letter.
Strings list_items(const Strings& values) {
  Strings items;
  for (const std::string& value : values) {
    for (const std::string& item :
         split(fs::path::preferred_separator == '/' ? replace_all(value, ":", ";") : value, ';')) {
      if (!trim(item).empty()) items.emplace_back(trim(item));
    }
  }
  return items;
}

// The folders as the build machine sees them: under --sysroot, without the sysroot's own path.
Strings machine_folders(const Strings& values, const SearchFlags& search) {
  const std::string root = search.sysroot ? (fs::absolute(*search.sysroot) / "").lexically_normal().string() : "/";
  Strings folders;
  for (const std::string& item : list_items(values)) {
    const std::string folder = (fs::absolute(item) / "").lexically_normal().generic_string();
    const std::string inside = folder.starts_with(root) ? folder.substr(root.size() - 1) : folder;
    add_unique(folders, inside.size() > 1 ? inside.substr(0, inside.size() - 1) : inside);
  }
  return folders;
}

// --ldpaths replaces the variable. Under --sysroot it is ignored, because it describes this machine.
std::string search_variable(const std::string& name, const std::string& fallback, const SearchFlags& search) {
  if (search.ldpaths) return "";
  return search.sysroot ? fallback : get_env(name).value_or(fallback);
}

Strings arch_names(const Strings& values) {
  Strings archs;
  for (const std::string& value : values) {
    for (const std::string& word : split(value, ',')) {
      const std::string name(trim(word));
      const Strings named = name == "intel" ? Strings{"i386", "x86_64"} : audit::MacTag{0, name}.archs();
      for (const std::string& arch : named) {
        if (!contains(Strings{"arm64", "arm64e", "x86_64", "x86_64h", "i386"}, arch))
          throw UsageError("--require-archs names '" + name + "'", "give arm64, x86_64 or universal2");
        add_unique(archs, arch);
      }
    }
  }
  return archs;
}

}  // namespace

bool is_linux_wheel(const std::string& path) {
  return format_of_file(path) == Format::elf;
}

void WindowsMacosFlags::add_flag(Command& command, Format format, const std::string& names, bool& target,
                                 const std::string& help) {
  command.flag(names, target, (format == Format::pe ? "Windows: " : "macOS: ") + help);
  declared_.push_back({format, names, [&target] { return target; }});
}

void WindowsMacosFlags::add_list(Command& command, Format format, const std::string& names, Strings& target,
                                 const std::string& help) {
  command.option(names, target, (format == Format::pe ? "Windows: " : "macOS: ") + help);
  declared_.push_back({format, names, [&target] { return !target.empty(); }});
}

void WindowsMacosFlags::declare_search(Command& command) {
  add_list(command, Format::pe, "--add-path A;B", add_path_, "folders to search before PATH");
  add_list(command, Format::pe, "--include,--add-dll A;B", search_.include, "DLLs to bundle that nothing imports");
  add_flag(command, Format::pe, "--analyze-existing", search_.all_dlls, "also follow DLLs that no module loads");
  add_flag(command, Format::pe, "--analyze-existing-exes", search_.all_programs, "also follow programs");
  add_flag(command, Format::pe, "--ignore-existing,--ignore-in-wheel", windows_.keep_existing_needs,
           "do not edit the wheel's own DLLs: what they need keeps its name");
  add_flag(command, Format::macho, "-d,--dylibs-only", search_.libraries_only, "follow only .so and .dylib files");
  add_list(command, Format::macho, "--executable-path DIR", executable_path_, "what @executable_path stands for");
}

void WindowsMacosFlags::declare_edits(Command& command) {
  add_list(command, Format::pe, "--no-mangle A;B", windows_.no_mangle, "DLLs that keep their names; patterns");
  add_flag(command, Format::pe, "--no-mangle-all", no_mangle_all_, "every DLL keeps its name");
  add_flag(command, Format::pe, "--with-mangle", with_mangle_, "edit the wheel's own DLLs despite --ignore-existing");
  add_list(command, Format::pe, "--namespace-pkg A;B", windows_.namespace_packages,
           "packages whose __init__.py other wheels also install");
  add_flag(command, Format::pe, "--custom-patch", windows_.custom_patch,
           "find the DLLs at each line '# delvewheel: patch'");
  add_flag(command, Format::pe, "--include-symbols", windows_.include_symbols, "bundle each DLL's .pdb file");
  add_flag(command, Format::pe, "--include-imports", windows_.include_imports, "bundle each DLL's .lib file");
  add_list(command, Format::macho, "--require-archs A,B", macos_.require_archs,
           "architectures that every binary must have");
  add_flag(command, Format::macho, "-k,--check-archs", macos_.check_archs,
           "a library must have every architecture of what loads it");
  add_list(command, Format::macho, "--require-target-macos-version X.Y", target_,
           "fail if a binary needs a newer one (default: MACOSX_DEPLOYMENT_TARGET)");
  add_flag(command, Format::macho, "--ignore-missing-dependencies", macos_.ignore_missing,
           "only warn of a library that is not found");
  add_flag(command, Format::macho, "--no-sanitize-rpaths", macos_.keep_search_paths,
           "keep the build machine's search paths");
  add_flag(command, Format::macho, "--sanitize-rpaths", sanitize_, "remove them, despite the flag above");
}

void WindowsMacosFlags::validate_flags(const Strings& wheels) const {
  for (const Declared& flag : declared_) {
    const auto applies = [&](const std::string& wheel) { return format_of_file(wheel) == flag.format; };
    if (!flag.is_given() || std::ranges::any_of(wheels, applies)) continue;
    if (search_.include.empty() && std::ranges::all_of(wheels, is_pure_for_any_platform)) continue;
    const std::string names = flag.names.substr(flag.names.find("--"));
    throw UsageError(names.substr(0, names.find_first_of(", ")) + " is for " +
                         (flag.format == Format::pe ? "Windows" : "macOS") + " wheels, and none is given",
                     "leave it out");
  }
  if (with_mangle_ && (no_mangle_all_ || !windows_.keep_existing_needs)) {
    throw UsageError("--with-mangle goes with --ignore-existing, and not with --no-mangle-all", "leave it out");
  }
  if (windows_.custom_patch && !windows_.namespace_packages.empty()) {
    throw UsageError("--custom-patch and --namespace-pkg both say where the DLLs are found", "give one of them");
  }
}

bool WindowsMacosFlags::passes_pure(const std::string& wheel, const Strings& wheels) const {
  if (!is_for_any_platform(wheel)) return format_of_file(wheel) == Format::pe && has_no_library_names(wheel);
  const bool replaces_auditwheel =
      this_host().system.ends_with("linux") && std::ranges::all_of(wheels, is_linux_wheel) &&
      std::ranges::none_of(declared_, [](const Declared& flag) { return flag.is_given(); });
  return !replaces_auditwheel && has_no_library_names(wheel);
}

void WindowsMacosFlags::apply_windows(const SearchFlags& search, repair::Options& options) const {
  options.exclude = list_items(options.exclude);
  options.search.include = list_items(search_.include);
  for (const std::string& name : options.search.include) {
    if (name.find_first_of("/\\*?") != std::string::npos)
      throw UsageError("--include takes a DLL's name, not " + name, "name its folder with --add-path");
    for (const std::string& pattern : options.exclude) {
      if (glob_match(to_lower(pattern), to_lower(name)))
        throw UsageError("--include " + name + " contradicts --exclude " + pattern, "give one of them");
    }
  }
  Strings folders = add_path_;
  folders.push_back(search.ldpaths.value_or(search_variable("PATH", "", search)));
  options.search.folders = machine_folders(folders, search);
  options.windows = windows_;
  options.windows.no_mangle = no_mangle_all_ ? Strings{"*"} : list_items(windows_.no_mangle);
  options.windows.namespace_packages = list_items(windows_.namespace_packages);
  options.windows.keep_existing_needs = windows_.keep_existing_needs && !with_mangle_;
}

void WindowsMacosFlags::apply_macos(const SearchFlags& search, repair::Options& options) const {
  options.search.include.clear();
  options.search.folders =
      machine_folders({search.ldpaths.value_or(search_variable("DYLD_LIBRARY_PATH", "", search))}, search);
  options.search.fallback_folders =
      machine_folders({search_variable("DYLD_FALLBACK_LIBRARY_PATH", "/usr/local/lib", search)}, search);
  if (const Strings folders = machine_folders(executable_path_, search); !folders.empty()) {
    options.search.executable_path = folders.back();
  }
  if (!search.sysroot) options.search.current_folder = fs::current_path().generic_string();
  options.macos = macos_;
  options.macos.require_archs = arch_names(macos_.require_archs);
  options.macos.keep_search_paths = macos_.keep_search_paths && !sanitize_;
  const auto target = target_.empty() ? get_env("MACOSX_DEPLOYMENT_TARGET") : target_.back();
  if (!target) return;
  options.macos.target = audit::parse_macos_version(*target);
  if (!options.macos.target) {
    throw UsageError((target_.empty() ? "MACOSX_DEPLOYMENT_TARGET is '" : "--require-target-macos-version is '") +
                         *target + "', which is not a version of macOS",
                     "give one such as 11.0");
  }
}

void WindowsMacosFlags::apply(const std::string& wheel, const SearchFlags& search, repair::Options& options) const {
  const Format format = format_of_file(wheel);
  if (format == Format::elf) return;
  options.system = {search.machine_options().files};
  options.search = search_;
  if (format == Format::pe) {
    apply_windows(search, options);
  } else {
    apply_macos(search, options);
  }
}

}  // namespace wheelyard::cli
