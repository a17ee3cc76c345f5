#include <memory>

#include "base/io/console.hpp"
#include "base/text/json.hpp"
#include "cli/command.hpp"
#include "packaging/name.hpp"
#include "publish/conda/convert.hpp"

namespace wheelyard::cli {
namespace {

struct CondaArguments {
  Strings wheels;
  std::string folder;
  Strings formats;
  Strings mappings;
  unsigned build_number = 0;
  publish::CondaOptions options;
  bool json = false;
};

int make_conda_packages(const CondaArguments& arguments) {
  publish::CondaOptions options = arguments.options;
  options.build_number = arguments.build_number;
  if (!arguments.formats.empty()) options.formats = arguments.formats;
  for (const std::string& mapping : arguments.mappings) {
    const size_t equals = mapping.find('=');
    if (equals == std::string::npos || !packaging::is_valid_name(mapping.substr(0, equals))) {
      throw UsageError("--map " + mapping + " is not of the form PROJECT=NAME",
                       "as in --map torch=pytorch, or --map triton= to drop it");
    }
    options.names[mapping.substr(0, equals)] = mapping.substr(equals + 1);
  }
  const std::vector<fs::path> wheels(arguments.wheels.begin(), arguments.wheels.end());
  Strings written;
  for (const fs::path& path : publish::convert_to_conda(wheels, arguments.folder, options))
    written.push_back(path.string());
  console::print(arguments.json ? dump_json({{"format", 1}, {"outputs", written}}) : join(written, "\n") + "\n");
  return 0;
}

}  // namespace

void add_conda_command(Command& program) {
  const auto arguments = std::make_shared<CondaArguments>();
  publish::CondaOptions& options = arguments->options;
  Command command = program.subcommand("conda", "Make conda packages from wheels");
  command.option("WHEEL", arguments->wheels, "The wheels to convert").required();
  command.option("-w,--wheel-dir", arguments->folder, "Where to write the packages, in a folder per platform")
      .value_name("DIR")
      .required();
  command.option("--format", arguments->formats, "conda by default; repeatable").choices({"conda", "tar.bz2"});
  command
      .option("--map", arguments->mappings,
              "A project's conda name or spec, or nothing to drop the dependency; repeatable")
      .value_name("PROJECT=NAME");
  command.option("--variant", options.variant, "A word for the build string, beside the wheel's local label")
      .value_name("NAME");
  command.option("--build-number", arguments->build_number, "Added to the number of the wheel's build tag")
      .value_name("N");
  command.option("--python", options.python, "Make the package for one Python only, such as 3.12 or 3.13t")
      .value_name("VERSION");
  command.option("--subdir", options.subdir, "Make the package for one platform only, such as linux-64")
      .value_name("PLATFORM");
  command.flag("--json", arguments->json, "Print the result as JSON");
  command.examples({"wheelyard conda wheelhouse/*.whl -w conda --map torch=pytorch"});
  command.action([arguments] { return make_conda_packages(*arguments); });
}

}  // namespace wheelyard::cli
