#include "environment/tools/cxx_runtime.hpp"

#include <fmt/core.h>

#include "audit/policy.hpp"
#include "base/process/process.hpp"
#include "binary/elf/linking_edits.hpp"

namespace wheelyard::environment {
namespace {

// Since GCC 13, <iostream> leaves it to the library to construct std::cout, and names this function to be sure of a
// library that does. An older library leaves that to its users.
constexpr const char* iostream_marker = "_ZSt21ios_base_library_initv";
constexpr const char* iostream_initializer = R"(#include <ios>
namespace std {
__attribute__((visibility("hidden"))) void ios_base_library_init() {}
}
static std::ios_base::Init streams __attribute__((init_priority(101)));
)";

class PolicyLibraries {
 public:
  PolicyLibraries(const ToolRequest& request, const fs::path& prefix)
      : request_(request),
        prefix_(prefix),
        folder_(policy_libraries_of(prefix)),
        policy_(audit::policy_for_tag(audit::PlatformTag::parse(request.toolchain + "_" + request.arch()).value())
                    .value()) {
    make_folders(folder_);
  }

  void remove_rpath_from_specs() const {
    const fs::path specs = file_of_gcc("specs");
    const std::string text = replace_all(read_file(specs), "%{!static:-rpath " + prefix_.string() + "/lib}", "");
    if (text.find(prefix_.string()) != std::string::npos) throw Error("GCC's specs name its prefix in an unknown way");
    write_file_atomic(specs, text);
  }

  void write_libgcc() const {
    write_limited_copy("libgcc_s.so.1", "libgcc_s-allowed.so");
    write_file_atomic(folder_ / "libgcc_s.so", "GROUP ( libgcc_s-allowed.so -lgcc )\n");
  }

  void write_libstdcxx() const {
    binary::elf::SymbolNames of_system;
    std::string parts = "libstdc++-rest.a";
    if (policy_.allows_version("GLIBCXX_3.4.21")) {
      of_system = write_limited_copy("libstdc++.so", "libstdc++-allowed.so");
      of_system.insert(iostream_marker);
      write_file_atomic(folder_ / "streams.cpp", iostream_initializer);
      run("g++", {"-O2", "-fPIC", "-c", "streams.cpp"});
      run("ar", {"rcsD", "libstdc++-streams.a", "streams.o"});
      parts = "libstdc++-allowed.so libstdc++-streams.a " + parts;
    }
    run("objcopy", {"--strip-debug", file_of_gcc("libstdc++.a").string(), "libstdc++-rest.a"});
    std::string archive = read_file(folder_ / "libstdc++-rest.a");
    with_context("libstdc++.a", [&] { binary::elf::import_or_hide_symbols(archive, of_system); });
    write_file_atomic(folder_ / "libstdc++-rest.a", archive);
    run("ranlib", {"-D", "libstdc++-rest.a"});
    write_file_atomic(folder_ / "libstdc++.so", fmt::format("GROUP ( {} )\n", parts));
  }

 private:
  std::string run(const std::string& tool, const Strings& arguments) const {
    Strings argv{(prefix_ / "bin" / (request_.triple() + "-" + tool)).string()};
    append(argv, arguments);
    return run_checked({.argv = argv, .variables = Variables{{"PATH", "/usr/bin:/bin"}}, .folder = folder_});
  }

  fs::path file_of_gcc(const std::string& name) const { return trim(run("g++", {"-print-file-name=" + name})); }

  binary::elf::SymbolNames write_limited_copy(const std::string& name, const std::string& copy) const {
    run("objcopy", {"--strip-debug", file_of_gcc(name).string(), copy});
    std::string library = read_file(folder_ / copy);
    const auto allows = [&](std::string_view version) { return policy_.allows_version(version); };
    auto offered = with_context(name, [&] { return binary::elf::limit_symbol_versions(library, allows); });
    write_file_atomic(folder_ / copy, library);
    return offered;
  }

  const ToolRequest& request_;
  fs::path prefix_;
  fs::path folder_;
  audit::Policy policy_;
};

}  // namespace

void limit_compilers_to_policy(const ToolRequest& request, const fs::path& prefix) {
  const PolicyLibraries libraries(request, prefix);
  libraries.remove_rpath_from_specs();
  libraries.write_libgcc();
  libraries.write_libstdcxx();
}

}  // namespace wheelyard::environment
