#include "cli/publish_output.hpp"
#include "cli/size_flag.hpp"
#include "publish/publish.hpp"

namespace wheelyard::cli {
namespace {

struct PublishFlags {
  std::vector<fs::path> files;
  std::string destination;
  std::string on_existing = "refuse";
  std::optional<std::string> max_size;
  publish::PublishOptions options;
  bool json = false;
};

void publish_packages(const PublishFlags& flags) {
  publish::PublishOptions options = flags.options;
  check_store_options(options.store, flags.destination);
  if (publish::service_of(flags.destination) != publish::Service::pypi &&
      (flags.max_size || !options.index_url.empty())) {
    throw UsageError(std::string(flags.max_size ? "--max-size" : "--index-url") + " is only for pypi and pypi+URL");
  }
  if (options.attest && publish::service_of(flags.destination) != publish::Service::pypi)
    throw UsageError("--attestations is only for pypi and pypi+URL");
  if (flags.max_size) options.max_size = parse_max_size(*flags.max_size);
  options.on_existing = publish::on_existing_named(flags.on_existing);
  const auto result = publish::publish_files(flags.files, flags.destination, options);
  print_publish_result(result, flags.destination, options.dry_run, flags.json);
}

}  // namespace

void add_publish_command(Command& program) {
  Command command =
      program.subcommand("publish", "Publish wheels, sdists or conda packages to a folder, a bucket, PyPI or Anaconda");
  PublishFlags& flags = command.action(publish_packages);
  command.option("FILE", flags.files, "Wheels, sdists, .conda or .tar.bz2 files; for PyPI, also attestations")
      .required();
  command
      .option("--to DEST", flags.destination, "A folder, s3://BUCKET/PREFIX, pypi, pypi+URL or anaconda://OWNER/LABEL")
      .required();
  command
      .option("--on-existing", flags.on_existing,
              "For a name that is there with other content; overwrite is only for Anaconda")
      .choices({"refuse", "skip", "overwrite"});
  add_store_options(command, flags.options.store, true);
  command.option("--index-url URL", flags.options.index_url,
                 "Where a pypi+URL server lists its files, if not at URL/simple/");
  command.option("--max-size SIZE", flags.max_size, "The project's limit per file on PyPI, if not 100MiB");
  command.flag("--attestations", flags.options.attest, "Sign each file for PyPI, with pypi-attestations");
  command.flag("--dry-run", flags.options.dry_run, "Check everything and print the plan, but write nothing");
  command.flag("--json", flags.json, "Print the result as JSON");
  command.examples({"wheelyard publish wheelhouse/*.whl --to s3://example/whl/nightly/cpu",
                    "PYPI_TOKEN=... wheelyard publish dist/*.whl dist/*.tar.gz --to pypi",
                    "wheelyard publish conda/*/*.conda --to anaconda://example/nightly"});
}

}  // namespace wheelyard::cli
