#include "base/io/console.hpp"
#include "base/text/json.hpp"
#include "cli/command.hpp"
#include "packaging/name.hpp"
#include "publish/conda/conda.hpp"

namespace wheelyard::cli {
namespace {

struct CondaFlags {
  std::vector<fs::path> wheels;
  std::string folder;
  Strings mappings;
  unsigned build_number = 0;
  publish::CondaOptions options;
  bool json = false;
};

void make_conda_packages(CondaFlags& flags) {
  publish::CondaOptions& options = flags.options;
  options.build_number = flags.build_number;
  for (const std::string& mapping : flags.mappings) {
    const size_t equals = mapping.find('=');
    if (equals == std::string::npos || !packaging::is_valid_name(mapping.substr(0, equals))) {
      throw UsageError("--map " + mapping + " is not of the form PROJECT=NAME",
                       "as in --map torch=pytorch, or --map triton= to drop it");
    }
    options.names[mapping.substr(0, equals)] = mapping.substr(equals + 1);
  }
  const Strings written = mapped(publish::convert_to_conda(flags.wheels, flags.folder, options),
                                 [](const fs::path& path) { return path.string(); });
  console::print(flags.json ? dump_json({{"format", 1}, {"outputs", written}}) : join(written, "\n") + "\n");
}

}  // namespace

void add_conda_command(Command& program) {
  Command command = program.subcommand("conda", "Make conda packages from wheels");
  CondaFlags& flags = command.action(make_conda_packages);
  publish::CondaOptions& options = flags.options;
  command.option("WHEEL", flags.wheels, "The wheels to convert").required();
  command.option("-w,--wheel-dir DIR", flags.folder, "Where to write the packages, in a folder per platform")
      .required();
  command.option("--format", options.formats, "conda by default; repeatable").choices({"conda", "tar.bz2"});
  command.option("--map PROJECT=NAME", flags.mappings,
                 "A project's conda name or spec, or nothing to drop the dependency; repeatable");
  command.option("--variant NAME", options.variant, "A word for the build string, beside the wheel's local label");
  command.option("--build-number N", flags.build_number, "Added to the number of the wheel's build tag");
  command.option("--python VERSION", options.python, "Make the package for one Python only, such as 3.12 or 3.13t");
  command.option("--subdir PLATFORM", options.subdir, "Make the package for one platform only, such as linux-64");
  command.flag("--json", flags.json, "Print the result as JSON");
  command.examples({"wheelyard conda wheelhouse/*.whl -w conda --map torch=pytorch"});
}

}  // namespace wheelyard::cli
