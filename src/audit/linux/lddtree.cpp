#include <fmt/core.h>

#include <map>
#include <optional>
#include <string>

#include "audit/linux/auditwheel_loader.hpp"
#include "audit/linux/libc.hpp"
#include "audit/linux/show.hpp"
#include "base/text/json.hpp"
#include "base/text/posix_path.hpp"
#include "binary/dispatch.hpp"

namespace wheelyard::audit {
namespace {

// auditwheel prints Python's repr of its enumerations, and pyelftools' names for the header's fields.
Json architecture_repr(const std::string& name) {
  return name.empty() ? Json() : Json(fmt::format("<Architecture.{0}: '{0}'>", name));
}

Json name_or_number(const std::map<unsigned, const char*>& names, unsigned value) {
  return names.contains(value) ? Json(names.at(value)) : Json(value);
}

Json platform_json(const binary::Platform& platform) {
  const std::map<unsigned, const char*> abis = {{0, "ELFOSABI_SYSV"}, {3, "ELFOSABI_LINUX"}};
  const std::map<unsigned, const char*> machines = {{3, "EM_386"},     {21, "EM_PPC64"},     {22, "EM_S390"},
                                                    {40, "EM_ARM"},    {62, "EM_X86_64"},    {183, "EM_AARCH64"},
                                                    {243, "EM_RISCV"}, {258, "EM_LOONGARCH"}};
  return {{"_elf_osabi", name_or_number(abis, platform.os_abi)},
          {"_elf_class", platform.bits},
          {"_elf_little_endian", platform.endian == Endian::little},
          {"_elf_machine", name_or_number(machines, platform.machine)},
          {"_base_arch", architecture_repr(platform.arch)},
          {"_ext_arch", architecture_repr(platform.isa_level > 1 ? fmt::format("x86_64_v{}", platform.isa_level) : "")},
          {"_error_msg", text_or_null(platform.arch_fault)}};
}

Json library_json(const std::string& name, const Json& path, const Json& real_path, const Json& platform,
                  const Strings& needed) {
  return {{"soname", name}, {"path", path}, {"realpath", real_path}, {"platform", platform}, {"needed", needed}};
}

Json libraries_json(const Graph& graph, BuildMachine& machine) {
  Json libraries = Json::object();
  if (const auto& path = graph.root().binary->interpreter) {
    const Library* loader = machine.library_at(*path);
    libraries[posix::name_of(*path)] =
        library_json(posix::name_of(*path), *path, loader != nullptr ? loader->name : *path,
                     platform_json(graph.root().binary->platform), {});
  }
  for (const Need& need : graph.needs()) {
    if (libraries.contains(need.name)) continue;
    const Library* library = need.library;
    libraries[need.name] = library == nullptr
                               ? library_json(need.name, {}, {}, {}, {})
                               : library_json(need.name, need.path, library->name,
                                              platform_json(library->binary->platform), library->binary->needed);
  }
  return libraries;
}

}  // namespace

Json lddtree(const fs::path& file, BuildMachine& machine) {
  const InputFile input(file);
  const binary::Binary binary = with_context(
      file.string(), [&] { return binary::read_binary(input, binary::Exports::python_entry_points); },
      "give an ELF library or program");
  const std::optional<Libc> libc = libc_of(binary, file.filename().string());
  const std::string path = fs::absolute(file).lexically_normal().string();
  const Library root{Library::Home::build_machine, path, path, &binary};
  AuditwheelLoader loader({}, machine, libc.value_or(Libc::glibc), std::nullopt, {});

  const Strings folders =
      filtered(search_folders(root), [&](const auto& path) { return machine.files().is_folder(path); });
  const std::string libc_enum = libc == Libc::musl ? "MUSL" : "GLIBC";
  return {{"interpreter", or_null(binary.interpreter)},
          {"libc", libc ? Json(fmt::format("<Libc.{}: '{}'>", libc_enum, libc_name(*libc))) : Json()},
          {"path", file.string()},
          {"realpath", file.string()},
          {"platform", platform_json(binary.platform)},
          {"needed", binary.needed},
          {"rpath", binary.runpath ? Strings{} : folders},
          {"runpath", binary.runpath ? folders : Strings{}},
          {"libraries", libraries_json(loader.trace_process(root), machine)}};
}

}  // namespace wheelyard::audit
