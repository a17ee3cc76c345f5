#include "check/layout/type_sources.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <set>

#include "base/io/console.hpp"
#include "base/io/file_lock.hpp"
#include "base/io/hash.hpp"
#include "base/os/system.hpp"
#include "base/process/process.hpp"
#include "base/text/posix_path.hpp"
#include "base/version.hpp"
#include "binary/dispatch.hpp"
#include "check/layout/dwarf.hpp"
#include "check/layout/preprocessed.hpp"
#include "check/layout/type_names.hpp"

namespace wheelyard::check {
namespace {

// Part of every key. Raise it when the stored form changes, or what is read into it.
constexpr const char* type_table_format = "1";

// A cache that is damaged or cannot be written only costs time.
template <class Make>
TypeTable cached_type_table(const fs::path& cache, Strings key, const Make& make) {
  if (cache.empty()) return make();
  append(key, {type_table_format, std::string(program_version())});
  const fs::path file = cache / "layouts" / sha256_hex(join(key, std::string(1, '\0')));
  const auto load = [&]() -> std::optional<TypeTable> {
    try {
      return parse_type_table(try_read_file(file).value_or(""));
    } catch (const Error&) {
      return std::nullopt;
    }
  };
  if (auto table = load()) return std::move(*table);
  std::optional<FileLock> only_maker;
  try {
    only_maker.emplace(file.string() + ".lock");
  } catch (const Error&) {
    return make();
  }
  if (auto table = load()) return std::move(*table);
  TypeTable table = make();
  try {
    write_file_atomic(file, format_type_table(table));
    remove_tree(file.string() + ".lock");
  } catch (const Error& error) {
    console::detail(std::string("cannot keep the layouts: ") + error.what());
  }
  return table;
}

std::string source_including_all(const std::vector<PackageFile>& headers) {
  constexpr size_t most_headers = 500;
  const Strings paths = filtered(
      headers, [](const PackageFile& file) { return matches_any({"*.h", "*.hh", "*.hpp", "*.hxx"}, file.path); },
      &PackageFile::path);
  if (paths.size() > most_headers)
    throw Error(
        fmt::format("it has {} headers, and without a layout probe the limit is {}", paths.size(), most_headers));
  return join(mapped(paths, [](const std::string& path) { return "#include \"" + path + "\"\n"; }), "");
}

// Writes the headers out, and returns the flags that find them: each folder named `include`, then the top of the wheel
// and the folders there.
Strings write_probe_headers(const std::vector<PackageFile>& headers, const fs::path& root) {
  std::set<std::string> folders;
  for (const PackageFile& header : headers) {
    for (std::string folder = posix::folder_of(header.path); !folder.empty() && folders.insert(folder).second;
         folder = posix::folder_of(folder)) {
      make_folders(root / folder);
    }
    header.write_to(root / header.path);
  }
  const auto as_flag = [](const std::string& folder) { return "-I./" + folder; };
  const auto is_for_headers = [](const std::string& folder) {
    return posix::name_of(folder) == "include" || folder == ".data/headers";
  };
  Strings flags = filtered(folders, is_for_headers, as_flag);
  flags.emplace_back("-I.");
  append(flags, filtered(folders, [](const std::string& folder) { return !contains(folder, '/'); }, as_flag));
  return flags;
}

// Nothing if it succeeds, or else its first error.
std::optional<std::string> run_probe_compiler(Strings command, const Strings& more, const fs::path& folder) {
  append(command, more);
  console::detail(command_line(command));
  const ProcessResult result = run_process({.argv = command,
                                            .variables = overlay(current_variables(), {{"LC_ALL", "C"}}),
                                            .folder = folder,
                                            .time_limit = std::chrono::minutes(15)});
  if (result.ok()) return std::nullopt;
  const Strings lines = split_lines(result.err);
  const std::string* error = find_first(lines, [](const std::string& line) { return mentions_any(line, {"error:"}); });
  return error != nullptr ? error->substr(0, 300) : "the compiler " + result.ending();
}

// Looks up the names that each declaration mentions: from its namespace outwards, or failing that, as a `using` may
// have brought it in, wherever one type has that name.
void add_skimmed_declarations(const std::vector<SkimmedDeclaration>& skimmed, TypeTable& table) {
  std::map<std::string, Strings> by_last_name;
  for (const auto& [name, type] : table.types) {
    if (const size_t last = name.rfind("::"); last != std::string::npos && !contains(name, '<'))
      by_last_name[name.substr(last + 2)].push_back(name);
  }
  const auto look_up = [&](Strings scopes, const std::string& mention) -> Strings {
    for (;; scopes.pop_back()) {
      const std::string name = scopes.empty() ? mention : join(scopes, "::") + "::" + mention;
      if (table.types.contains(name)) return {name};
      if (const auto alias = table.declarations.find(name); alias != table.declarations.end())
        return alias->second.types;
      if (scopes.empty()) break;
    }
    const Strings named = value_or(by_last_name, mention.substr(mention.rfind(':') + 1));
    return named.size() == 1 && !mention.starts_with("std::") ? named : Strings{};
  };
  std::map<std::string, Declaration> found;
  for (const SkimmedDeclaration& one : skimmed) {
    Declaration& declaration = found[one.is_c ? one.name : join(one.scopes, "::") + "::" + one.name];
    declaration.header = one.header;
    for (const std::string& mention : one.mentions) {
      for (const std::string& type : look_up(one.scopes, mention)) add_unique(declaration.types, type);
    }
  }
  for (auto& [name, declaration] : found) {
    Declaration& known = table.declarations[name];
    known.header = declaration.header;
    for (const std::string& type : declaration.types) add_unique(known.types, type);
  }
}

TypeTable compile_probe(const std::vector<PackageFile>& headers, const LayoutProbe& probe,
                        const ProbeCompiler& compiler) {
  const std::string source = probe.source.empty() ? source_including_all(headers) : probe.source;
  const TempDir scratch;
  const fs::path folder = fs::canonical(scratch.path());
  Strings command = compiler.command;
  append(command, {"-std=c++20", "-w"});
  append(command, write_probe_headers(headers, folder));
  append(command, probe.flags);
  write_file_atomic(folder / "layout-probe.cpp", source);
  const auto fail = [&](const std::string& error) {
    return Error((probe.source.empty() ? "its headers do not compile together, and no layout probe chooses among them: "
                                       : "the layout probe does not compile: ") +
                 error);
  };
  if (const auto error = run_probe_compiler(command, {"-E", "layout-probe.cpp", "-o", "whole.ii"}, folder))
    throw fail(*error);
  const SkimmedSource skimmed = skim_preprocessed(read_file(folder / "whole.ii"));

  append(command, {"-c", "-o", "probe.o", "-g", "-fno-lto", "-fno-eliminate-unused-debug-types",
                   compiler.is_clang ? "-fstandalone-debug" : "-femit-class-debug-always",
                   "-fdebug-prefix-map=" + folder.string() + "=."});
  if (probe.skips_bodies) write_file_atomic(folder / "short.ii", skimmed.without_bodies);
  // If a body was needed after all, the whole text is compiled.
  if (!probe.skips_bodies || run_probe_compiler(command, {"short.ii"}, folder)) {
    if (const auto error = run_probe_compiler(command, {"whole.ii"}, folder)) throw fail(*error);
  }
  TypeTable table = read_dwarf_types(folder / "probe.o", DwarfOrigin::probe);
  add_skimmed_declarations(skimmed.declarations, table);
  return table;
}

}  // namespace

ProbeCompiler find_probe_compiler() {
  ProbeCompiler compiler{.command = split(get_env("CXX").value_or(""), ' ')};
  std::erase(compiler.command, "");
  for (const char* name : {"c++", "g++", "clang++"}) {
    if (compiler.command.empty() && find_program(name)) compiler.command = {name};
  }
  if (compiler.command.empty()) throw Error("there is no C++ compiler on PATH, and CXX is not set");
  if (!find_program(compiler.command.front()))
    throw Error("there is no C++ compiler: CXX names " + compiler.command.front() + ", which was not found");
  const auto ask = [&](const char* question) {
    Strings command = compiler.command;
    command.emplace_back(question);
    const Process process{.argv = command};
    const ProcessResult result = run_process(process);
    if (!result.ok()) throw Error("`" + command_line(command) + "` " + result.ending());
    return result.out.substr(0, result.out.find('\n'));
  };
  compiler.name = ask("--version");
  compiler.is_clang = mentions_any(compiler.name, {"clang", "DPC++"});
  compiler.identity = join(Strings{command_line(compiler.command), compiler.name, ask("-dumpmachine"),
                                   get_env("CPATH").value_or(""), get_env("CPLUS_INCLUDE_PATH").value_or("")},
                           "\n");
  return compiler;
}

TypeTable types_of_headers(const std::vector<PackageFile>& headers, const LayoutProbe& probe,
                           const ProbeCompiler& compiler, const fs::path& cache) {
  // The probe's source holds its flags.
  return cached_type_table(cache, {"headers", digest_of_files(headers), compiler.identity, probe.source},
                           [&] { return compile_probe(headers, probe, compiler); });
}

TypeTable types_of_libraries(const std::vector<PackageFile>& libraries, const fs::path& cache) {
  if (libraries.empty()) return {};
  return cached_type_table(cache, {"libraries", digest_of_files(libraries)}, [&] {
    const TempDir scratch;
    const fs::path file = scratch.path() / "library";
    TypeTable table;
    for (const PackageFile& library : libraries) {
      library.write_to(file);
      if (!binary::has_binary_magic(InputFile(file), binary::Format::elf)) continue;
      TypeTable more = with_context(library.path, [&] { return read_dwarf_types(file, DwarfOrigin::library); });
      table.types.merge(more.types);
      table.declarations.merge(more.declarations);
    }
    return table;
  });
}

}  // namespace wheelyard::check
