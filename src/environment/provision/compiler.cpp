#include "environment/provision/compiler.hpp"

#include <array>

#include "base/memo.hpp"
#include "base/os/file_state.hpp"
#include "environment/provision/visual_studio.hpp"
#include "script/words.hpp"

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
  std::error_code ignored;
  return program.string() + os::state_of(fs::canonical(program, ignored)).stamp();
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
                         bool has_toolchain) {
  static Memo<std::string> answers;
  const std::string search_path = value_of(variables, "PATH");
  Compilers compilers;
  Strings versions;
  const auto is_replaced = [&](const std::string& name) {
    return has_toolchain && matches_any({"cc", "gcc", "c++", "g++", "as", "ld", "ar", "*-linux-gnu-*"}, name) &&
           !contains(name, '/');
  };
  // A command may have several words, as in "ccache gcc -m32".
  const auto add = [&](Strings argv, bool is_shown) {
    const auto program = argv.empty() || is_replaced(argv[0]) ? std::nullopt : find_program(argv[0], search_path);
    if (!program) return false;
    std::string question = value_of(variables, "RUSTUP_TOOLCHAIN") + join(argv, " ");
    for (const std::string& word : argv) {
      const auto file = find_program(word, search_path);
      if (!file || is_replaced(word)) continue;
      add_unique(compilers.programs, file->string());
      question += program_stamp(*file);
    }
    argv[0] = program->string();
    argv.emplace_back("--version");
    const std::string& answer = answers.get(question, [&] {
      // rustup would otherwise download the toolchain that the folder asks for.
      const Variables quiet = overlay(variables, {{"LC_ALL", "C"}, {"RUSTUP_AUTO_INSTALL", "0"}});
      try {
        return run_process({.argv = argv, .variables = quiet, .folder = folder}).out;
      } catch (const Error&) {
        return std::string();  // a build that uses it will fail, and say why
      }
    });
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
