#include <optional>
#include <string>

#include "base/io/console.hpp"
#include "base/text/json.hpp"
#include "cache/cache_folder.hpp"
#include "check/check.hpp"
#include "check/layout/probe.hpp"
#include "cli/against_flag.hpp"
#include "cli/library_flags.hpp"
#include "cli/size_flag.hpp"
#include "packaging/name.hpp"

namespace wheelyard::cli {
namespace {

struct CheckFlags {
  std::vector<fs::path> wheels;
  check::CheckOptions options;
  std::optional<std::string> max_size;
  Strings layout_probes;
  bool json = false;
};

void add_layout_probe(const std::string& text, check::CheckOptions& options) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos)
    throw UsageError("--layout-probe " + text + " names no project", "write it as PROJECT=FILE");
  const std::string project = packaging::normalize_name(text.substr(0, equals));
  const fs::path file = text.substr(equals + 1);
  require_file(file);
  check::layout_probe_for(project, file);  // refuses a wrong setting before any wheel is read
  options.layout_probes[project] = file;
}

int check_all(CheckFlags& flags) {
  for (const std::string& text : flags.layout_probes) add_layout_probe(text, flags.options);
  flags.options.layout_cache = cache::cache_folder_if_any();
  if (flags.max_size) flags.options.max_size = parse_max_size(*flags.max_size);
  for (const fs::path& wheel : flags.wheels) require_file(wheel);
  flags.options.against = resolve_against(flags.options.against, flags.wheels);
  flags.options.cache = user_content_cache();
  const check::CheckResult result = check::check_wheels(flags.wheels, flags.options);
  console::print(flags.json ? dump_json(check::check_json(result, command_line_names()))
                            : check::check_text(result, command_line_names()));
  return result.ok() ? 0 : 1;
}

}  // namespace

void add_check_command(Command& program) {
  Command command = program.subcommand("check", "Prove that wheels are well formed and link, without running them");
  CheckFlags& flags = command.action(check_all);
  command.option("WHEEL", flags.wheels, "The wheels to judge; they also provide for each other").required();
  command.option("--against PATH", flags.options.against,
                 "A wheel, folder, environment or SDK that provides, or a requirement; repeatable");
  command.option("--provided GLOB", flags.options.provided,
                 "A library that users have, or sdk:cann, sdk:oneapi or sdk:rocm; repeatable");
  command.option("--allow RULE[:GLOB]", flags.options.allow,
                 "Accept a rule's findings, or those about matching files; repeatable");
  command.option("--target GPUS", flags.options.targets,
                 "GPUs that the wheels must run on, as sm_90,gfx942; repeatable");
  command.option("--max-size SIZE", flags.max_size, "Fail a wheel that is larger than this, such as 300MB");
  command.option("--layout-probe PROJECT=FILE", flags.layout_probes,
                 "A C++ source that includes a provider's headers; repeatable");
  command.flag("--strict", flags.options.strict, "Fail on warnings too");
  command.flag("--json", flags.json, "Print the result as JSON");
  command.examples({"wheelyard check wheelhouse/*.whl",
                    "wheelyard check dist/*.whl --target sm_80,sm_90 --max-size 300MB",
                    "wheelyard check torch_npu-*.whl --against torch==2.14.1 --provided sdk:cann"});
}

}  // namespace wheelyard::cli
