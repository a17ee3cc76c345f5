#include "ci/github/program_steps.hpp"

#include "ci/github/expression.hpp"
#include "ci/github/steps.hpp"

namespace wheelyard::ci::github {
namespace {

Yaml program_step(const std::string& program) {
  if (program == "micromamba") {
    return Yaml()
        .set("uses", Yaml("mamba-org/setup-micromamba@f457c30a868e4760d3a6fcea5f25dc655b8edf39").comment("v3"))
        .set("with", Yaml().set("init-shell", "none").set("generate-run-shell", Yaml::boolean(false)).compact());
  }
  if (program == "uv") {
    return Yaml()
        .set("uses", Yaml("astral-sh/setup-uv@61cb8a9741eeb8a550a1b8544337180c0fc8476b").comment("v7.2.0"))
        .set("with", Yaml().set("enable-cache", Yaml::boolean(false)).compact());
  }
  return script_step(
      "Install the emulator", {},
      "if [[ $RUNNER_ARCH == ARM64 ]] || command -v qemu-aarch64-static qemu-aarch64 qemu-execve-aarch64; "
      "then exit; fi\n"
      "micromamba create -y -p \"$RUNNER_TEMP/qemu\" --override-channels -c conda-forge qemu-execve-aarch64\n"
      "mkdir \"$RUNNER_TEMP/emulator\"\n"
      "ln -s \"$RUNNER_TEMP/qemu/bin/qemu-execve-aarch64\" \"$RUNNER_TEMP/emulator\"\n"
      "echo \"$RUNNER_TEMP/emulator\" >> \"$GITHUB_PATH\"\n");
}

}  // namespace

std::vector<Yaml> program_steps(const Strings& programs, const std::string& row) {
  std::vector<Yaml> steps;
  for (const char* program : {"micromamba", "uv", "qemu"}) {
    if (!contains(programs, program)) continue;
    steps.push_back(
        program_step(program).set("if", "contains(" + row + ".programs, " + expression_string(program) + ")"));
  }
  return steps;
}

std::vector<Yaml> program_steps_for_lock(const Project& project) {
  Strings programs;
  for (const Job& job : project.jobs) append(programs, job.programs);
  std::vector<Yaml> steps;
  for (const char* program : {"micromamba", "uv"}) {
    if (contains(programs, program)) steps.push_back(program_step(program));
  }
  return steps;
}

}  // namespace wheelyard::ci::github
