#include "publish/publish.hpp"

#include <algorithm>
#include <functional>
#include <future>
#include <set>

#include "base/net/url.hpp"
#include "publish/conda/conda.hpp"
#include "publish/release_warnings.hpp"
#include "publish/upload/attestations.hpp"
#include "publish/upload/upload.hpp"

namespace wheelyard::publish {
namespace {

struct Packages {
  std::vector<WheelFile> wheels;
  std::vector<CondaPackage> conda;
};

void require_known_kinds(const std::vector<fs::path>& files, Service service) {
  for (const fs::path& path : files) {
    if (is_index_file_name(path.filename().string()) || (is_conda_file(path) && service != Service::pypi)) continue;
    throw UsageError(path.string() + (service == Service::pypi ? " is not a wheel or an sdist"
                                                               : " is not a wheel, an sdist or a conda package"),
                     path.extension() == ".zip" ? "an sdist must be a .tar.gz"
                                                : "name the files themselves, as in dist/*.whl dist/*.tar.gz");
  }
}

void require_subjects(const std::vector<fs::path>& attestations, const std::vector<fs::path>& files) {
  for (const fs::path& attestation : attestations) {
    const auto is_its_subject = [&](const fs::path& file) {
      return attestation.filename().string().starts_with(file.filename().string() + ".");
    };
    if (std::ranges::none_of(files, is_its_subject))
      throw UsageError(attestation.string() + " belongs to none of the files", "name its wheel or sdist too");
  }
}

// An upload has no way to send the variants file, without which installers ignore the variants. PyPI refuses their
// names.
void refuse_variants(const std::vector<fs::path>& files, const std::string& destination) {
  Strings faults;
  for (const fs::path& path : files) {
    const auto name = packaging::WheelName::try_parse(path.filename().string());
    if (name && !name->variant.empty()) faults.push_back(path.filename().string() + " is a wheel variant");
  }
  refuse_if_any(redact_url(destination) + " takes no wheel variants, so nothing was uploaded", faults,
                "send only the plain wheels there, and publish the variants to a folder or to S3");
}

// Reads the metadata of each file, and drops duplicates. With `uploads_while_checking`, large wheels are not hashed
// yet.
Packages read_packages(const std::vector<fs::path>& files, bool uploads_while_checking) {
  Packages packages;
  std::multiset<fs::path> names;
  for (const fs::path& path : files) names.insert(path.filename());
  std::map<std::string, std::string> hashes;
  const auto is_first = [&](const std::string& name, const std::string& sha256) {
    const auto [seen, is_new] = hashes.emplace(name, sha256);
    if (seen->second != sha256) throw Error("two different files are both named " + name, "publish only one of them");
    return is_new;
  };
  for (const fs::path& path : files) {
    if (is_conda_file(path)) {
      CondaPackage package = read_conda_package(path);
      if (is_first(package.key(), package.sha256)) packages.conda.push_back(std::move(package));
    } else {
      WheelFile wheel = describe_wheel_unhashed(path);
      const bool name_is_repeated = names.count(path.filename()) > 1;
      if (!uploads_while_checking || wheel.entry.size <= large_wheel_size || name_is_repeated)
        wheel.entry.sha256 = wheel.hash();
      if (is_first(wheel.entry.name, wheel.entry.sha256)) packages.wheels.push_back(std::move(wheel));
    }
  }
  return packages;
}

PublishResult publish_to_store(store::Store& store, const Packages& packages, const AddOptions& options) {
  std::vector<IncomingWheel> wheels;
  for (const WheelFile& wheel : packages.wheels) {
    wheels.push_back({wheel.entry, [&wheel](const fs::path&) { return wheel; }});
    wheels.back().entry.origin = options.origin_of(wheel.entry.name).stored;
  }
  if (packages.conda.empty()) return add_to_index(store, wheels, options);
  if (wheels.empty()) return add_to_channel(store, packages.conda, options);
  // A dry run of the channel comes first, so that nothing is written to the index if the conda packages are refused.
  AddOptions dry_options = options;
  dry_options.dry_run = true;
  add_to_channel(store, packages.conda, dry_options);
  PublishResult result = add_to_index(store, wheels, options);
  const PublishResult of_channel = add_to_channel(store, packages.conda, options);
  append(result.files, of_channel.files);
  for (const std::string& warning : of_channel.warnings) add_unique(result.warnings, warning);
  return result;
}

PublishResult publish_packages(const std::vector<fs::path>& files, const std::string& destination,
                               const PublishOptions& options) {
  const Service service = service_of(destination);
  if (options.on_existing == OnExisting::overwrite && service != Service::anaconda) {
    throw UsageError("only Anaconda allows overwriting", "publish under a new version or build tag");
  }
  const auto store =
      service == Service::folder || service == Service::s3 ? store::open_store(destination, options.store) : nullptr;
  require_known_kinds(files, service);
  if (!store) refuse_variants(files, destination);
  const std::vector<FileStamp> stamps(files.begin(), files.end());
  const std::shared_future<void> checked = std::async(std::launch::async, [&] {
    for (const fs::path& path : files) {
      if (!is_conda_file(path)) require_sound_wheel(path);
    }
  });
  // Checking and hashing a large wheel take about as long as uploading it, so they overlap. That is safe only with a
  // store, where an upload stays invisible until it is committed.
  const bool uploads_while_checking = store && !options.dry_run;
  const Packages packages = read_packages(files, uploads_while_checking);
  for (const FileStamp& stamp : stamps) stamp.require_unchanged();

  const auto is_large = [](const WheelFile& wheel) { return wheel.entry.size > large_wheel_size; };
  AddOptions adding = options;
  adding.throw_if_check_failed = [checked](bool wait) {
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): each thread must wait on its own copy
    const std::shared_future own = checked;
    if (wait || own.wait_for(std::chrono::seconds(0)) == std::future_status::ready) own.get();
  };
  if (!uploads_while_checking || std::ranges::none_of(packages.wheels, is_large)) checked.get();
  if (store) return publish_to_store(*store, packages, adding);
  PublishResult result = service == Service::anaconda
                             ? upload_to_anaconda(packages.wheels, packages.conda, destination, options)
                             : upload_to_pypi(packages.wheels, destination, options);
  const auto entries = mapped(packages.wheels, [](const WheelFile& wheel) { return &wheel.entry; });
  for (const IndexFile* entry : entries) warn_of_other_metadata(result.warnings, *entry, entries);
  return result;
}

}  // namespace

Service service_of(const std::string& destination) {
  if (destination == "pypi" || destination.starts_with("pypi+")) return Service::pypi;
  if (destination.starts_with("anaconda://")) return Service::anaconda;
  if (destination.starts_with("s3://")) return Service::s3;
  if (store::is_folder_name(destination) || destination.starts_with("file:///")) return Service::folder;
  throw UsageError("cannot publish to '" + redact_url(destination) + "'",
                   "give a folder, s3://BUCKET/PREFIX, pypi, pypi+URL or anaconda://OWNER/LABEL; a folder whose name "
                   "looks like one of those starts with ./");
}

PublishResult publish_files(const std::vector<fs::path>& files, const std::string& destination,
                            const PublishOptions& options) {
  const std::vector<fs::path> packages = filtered(files, std::not_fn(is_attestation_file));
  PublishOptions with_attestations = options;
  with_attestations.attestation_files = filtered(files, is_attestation_file);
  require_subjects(with_attestations.attestation_files, packages);
  PublishResult result = publish_packages(packages, destination, with_attestations);
  if (packages.size() < files.size() && service_of(destination) != Service::pypi)
    result.warnings.emplace_back("the attestations are left out, because only PyPI's API takes them");
  return result;
}

}  // namespace wheelyard::publish
