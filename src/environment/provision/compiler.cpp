#include "environment/provision/compiler.hpp"

#include <array>

#include "base/memo.hpp"
#include "base/os/file_state.hpp"
#include "base/os/platform.hpp"
#include "binary/dispatch.hpp"
#include "environment/provision/visual_studio.hpp"
#include "script/words.hpp"
#include "zip/content_cache.hpp"

namespace wheelyard::environment {
namespace {

// A variable that names a compiler, and what build tools run if it is not set.
struct CompilerChoice {
  const char* variable;
  const char* programs;
};

constexpr std::array<CompilerChoice, 15> compiler_choices{{
    {"CC", "cc gcc"},
    {"CXX", "c++ g++"},
    {"FC", "gfortran flang ifx"},
    {"F77", ""},
    {"F90", ""},
    {"RUSTC", "rustc"},
    {"CUDACXX", "nvcc /usr/local/cuda/bin/nvcc"},
    {"CUDAHOSTCXX", ""},
    {"NVCC", ""},
    {"PYTORCH_NVCC", ""},
    {"HIPCC", ""},
    {"CARGO_BUILD_RUSTC", ""},
    {"HIPCXX", "hipcc /opt/rocm/bin/hipcc"},
    {"SYCLCXX", "icpx icx"},
    {"", "clang clang++"},
}};

// These shape the wheel too, and are not asked for their versions.
constexpr const char* other_tools = "as ld ar cmake ninja make cargo";

std::string program_stamp(const fs::path& program) {
  return program.string() + os::state_behind_links(program).stamp();
}

// Whether ccache runs the next program of its link's name on PATH.
bool follows_path(const fs::path& ccache, const Variables& variables) {
  const std::string settings = run_process({.argv = {ccache.string(), "--show-config"}, .variables = variables}).out;
  return glob_match("*) compiler = \n*) path = \n*", settings);
}

// What decides the answer of the compiler with this name, if files alone do: it is Clang itself, perhaps behind
// a link of ccache. Empty for anything else, because a wrapper may answer otherwise at any time.
std::string files_behind(const std::string& name, const Variables& variables, const zip::ContentCache& cache) {
  std::string files = "the version of " + name + value_of(variables, "LD_LIBRARY_PATH");
  for (const std::string& folder : split(value_of(variables, "PATH"), list_separator)) {
    const auto program = find_program(name, folder);
    if (!program) continue;
    std::error_code ignored;
    const fs::path real = fs::canonical(*program, ignored);
    const std::string identity = cache.identity_of(real);
    // Clang reads settings from files beside it.
    files += program->string() + identity + os::state_of(real.parent_path()).stamp();
    if (identity.empty()) break;
    if (real.filename() == "ccache" && follows_path(real, variables)) continue;
    const bool is_compiler =
        real.filename().string().starts_with("clang") && binary::has_binary_magic(InputFile(real), binary::Format::elf);
    return is_compiler ? files : "";
  }
  return {};
}

// `cache` may be null.
std::string ask_version(Strings argv, const fs::path& program, const Variables& variables, const fs::path& folder,
                        const zip::ContentCache* cache) try {
  const std::string key = cache != nullptr && argv.size() == 1 && argv[0].starts_with("clang")
                              ? files_behind(argv[0], variables, *cache)
                              : "";
  if (auto kept = key.empty() ? std::nullopt : cache->get(zip::ContentCache::Part::binaries, key)) return *kept;
  argv[0] = program.string();
  argv.emplace_back("--version");
  // rustup would otherwise download the toolchain that the folder asks for.
  const Variables quiet = overlay(variables, {{"LC_ALL", "C"}, {"RUSTUP_AUTO_INSTALL", "0"}});
  const ProcessResult result = run_process({.argv = argv, .variables = quiet, .folder = folder});
  if (!key.empty() && result.ok()) cache->put(zip::ContentCache::Part::binaries, key, result.out);
  return result.out;
} catch (const Error&) {
  return {};  // a build that uses it will fail, and say why
}

std::string version_line(const std::string& output) {
  const Strings lines = split_lines(output);
  for (const std::string& line : lines) {
    if (line.starts_with("Cuda compilation tools")) return line;
  }
  return lines.empty() ? "" : lines[0];
}

}  // namespace

std::string compiler_settings(const Variables& variables) {
  std::string text = value_of(variables, "PATH") + "\n" + value_of(variables, "RUSTUP_TOOLCHAIN");
  for (const CompilerChoice& choice : compiler_choices) text += "\n" + value_of(variables, choice.variable);
  return text;
}

Compilers find_compilers(const Variables& variables, const fs::path& folder, const std::string& visual_studio,
                         bool has_toolchain, const zip::ContentCache* cache) {
  static Memo<std::string> answers;
  const std::string search_path = value_of(variables, "PATH");
  Compilers compilers;
  Strings versions;
  const auto is_replaced = [&](const std::string& name) {
    return has_toolchain && matches_any({"cc", "gcc", "c++", "g++", "as", "ld", "ar", "*-linux-gnu-*"}, name) &&
           !contains(name, '/');
  };
  // A command may have several words, as in "ccache gcc -m32".
  const auto add = [&](const Strings& argv, bool is_shown) {
    const auto program = argv.empty() || is_replaced(argv[0]) ? std::nullopt : find_program(argv[0], search_path);
    if (!program) return false;
    std::string question = value_of(variables, "RUSTUP_TOOLCHAIN") + join(argv, " ");
    for (const std::string& word : argv) {
      const auto file = find_program(word, search_path);
      if (!file || is_replaced(word)) continue;
      add_unique(compilers.programs, file->string());
      question += program_stamp(*file);
    }
    const std::string& answer =
        answers.get(question, [&] { return ask_version(argv, *program, variables, folder, cache); });
    compilers.details += answer;
    if (is_shown && !answer.empty()) add_unique(versions, version_line(answer));
    return true;
  };
  for (const CompilerChoice& choice : compiler_choices) {
    // A build may pass over the variable, so the usual names count in any case.
    bool is_found = add(script::split_words(value_of(variables, choice.variable)), true) || *choice.variable == '\0';
    for (const std::string& name : split(choice.programs, ' ')) is_found = add({name}, !is_found) || is_found;
  }
  for (const std::string& name : split(other_tools, ' ')) {
    if (is_replaced(name)) continue;
    if (const auto file = find_program(name, search_path)) add_unique(compilers.programs, file->string());
  }
  // Unless one is chosen, build tools find the newest Visual Studio by themselves.
  if (const auto studio = try_find_visual_studio(visual_studio.empty() ? "latest" : visual_studio)) {
    versions.push_back("Visual Studio " + studio->version);
  }
  compilers.versions = versions.empty() ? "no compiler" : join(versions, "; ");
  return compilers;
}

}  // namespace wheelyard::environment
