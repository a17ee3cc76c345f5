#include "environment/tools/oldest_system.hpp"

#include "audit/policy.hpp"
#include "base/error.hpp"
#include "binary/elf/linking_edits.hpp"
#include "environment/tools/tool_store.hpp"

namespace wheelyard::environment {
namespace {

// An entry that `to` has already stays.
template <class Wanted>
void link_entries(const fs::path& from, const fs::path& to, const Wanted& is_wanted) {
  make_folders(to);
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(from, ignored)) {
    const fs::path name = entry.path().filename();
    if (is_wanted(name.string()) && !fs::is_symlink(to / name)) fs::create_symlink(entry.path(), to / name);
  }
}

}  // namespace

std::string describe_oldest_system(const ToolRequest& request) {
  return "glibc " + request.glibc() + ", libstdc++ of GCC 8";
}

void link_oldest_system(const ToolRequest& request, const fs::path& prefix, const fs::path& python_prefix,
                        const fs::path& root) {
  const audit::Policy policy =
      audit::policy_for_tag(audit::PlatformTag::parse(request.toolchain + "_" + request.arch()).value()).value();
  const auto is_allowed = [&](const std::string& name) { return policy.allows_library(name); };
  const fs::path sysroot = prefix / request.triple() / "sysroot";
  remove_tree(root);
  link_entries(sysroot / "lib64", root / "lib64", [](const std::string& name) { return glob_match("*.so*", name); });
  for (const fs::path& folder : {prefix / request.triple() / "lib", prefix / "lib", python_prefix / "lib"}) {
    link_entries(folder, root / "lib64", is_allowed);
  }
  link_entries(sysroot / "lib64", root / "lib", audit::is_dynamic_loader);
  link_entries(sysroot / "usr" / "lib64", root / "usr" / "lib64",
               [](const std::string& name) { return name == "gconv"; });
  // The host's may list libraries of the emulated architecture.
  write_file_atomic(root / "etc" / "ld.so.cache", "");
}

// glibc 2.17's loader cannot run Python when it is itself started as a program, so a copy of Python names it instead.
fs::path python_on_oldest_system(const fs::path& root, const fs::path& python_prefix, const fs::path& folder) {
  const fs::directory_iterator loader(root / "lib");
  if (loader == fs::directory_iterator()) throw Error("the oldest system has no dynamic loader");
  std::string program = read_file(python_in(python_prefix));
  binary::elf::set_interpreter(program, loader->path().string());
  remove_tree(folder);
  write_file_atomic(folder / "bin" / "python", program, 0777);
  fs::create_directory_symlink(python_prefix / "lib", folder / "lib");
  return folder / "bin" / "python";
}

}  // namespace wheelyard::environment
