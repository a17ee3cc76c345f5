#include <memory>

#include "cli/publish_output.hpp"
#include "publish/publish.hpp"
#include "stack/assign.hpp"

namespace wheelyard::cli {
namespace {

struct PublishArguments {
  Strings files;
  std::string destination;
  std::string on_existing = "refuse";
  std::optional<std::string> max_size;
  publish::PublishOptions options;
  bool json = false;
};

int publish_packages(const PublishArguments& arguments) {
  publish::PublishOptions options = arguments.options;
  check_store_options(options.store, arguments.destination);
  if (publish::service_of(arguments.destination) != publish::Service::pypi &&
      (arguments.max_size || !options.index_url.empty())) {
    throw UsageError(std::string(arguments.max_size ? "--max-size" : "--index-url") + " is only for pypi and pypi+URL");
  }
  if (arguments.max_size) {
    options.max_size = stack::parse_size(*arguments.max_size).value_or(0);
    if (options.max_size == 0)
      throw UsageError("--max-size: '" + *arguments.max_size + "' is not a size", "write it as 400MB or 1GiB");
  }
  options.on_existing = publish::on_existing_named(arguments.on_existing);
  const std::vector<fs::path> files(arguments.files.begin(), arguments.files.end());
  const auto result = publish::publish_files(files, arguments.destination, options);
  print_publish_result(result, arguments.destination, options.dry_run, arguments.json);
  return 0;
}

}  // namespace

void add_publish_command(Command& program) {
  const auto arguments = std::make_shared<PublishArguments>();
  Command command =
      program.subcommand("publish", "Publish wheels or conda packages to a folder, a bucket, PyPI or Anaconda");
  command.option("FILE", arguments->files, "Wheels, .conda or .tar.bz2 files").required();
  command
      .option("--to", arguments->destination, "A folder, s3://BUCKET/PREFIX, pypi, pypi+URL or anaconda://OWNER/LABEL")
      .value_name("DEST")
      .required();
  command
      .option("--on-existing", arguments->on_existing,
              "For a name that is there with other content; overwrite is only for Anaconda")
      .choices({"refuse", "skip", "overwrite"});
  add_store_options(command, arguments->options.store, true);
  command
      .option("--index-url", arguments->options.index_url,
              "Where a pypi+URL server lists its files, if not at URL/simple/")
      .value_name("URL");
  command.option("--max-size", arguments->max_size, "The project's limit per file on PyPI, if not 100MiB")
      .value_name("SIZE");
  command.flag("--dry-run", arguments->options.dry_run, "Check everything and print the plan, but write nothing");
  command.flag("--json", arguments->json, "Print the result as JSON");
  command.examples({"wheelyard publish wheelhouse/*.whl --to s3://example/whl/nightly/cpu",
                    "PYPI_TOKEN=... wheelyard publish dist/*.whl --to pypi",
                    "wheelyard publish conda/*/*.conda --to anaconda://example/nightly"});
  command.action([arguments] { return publish_packages(*arguments); });
}

}  // namespace wheelyard::cli
