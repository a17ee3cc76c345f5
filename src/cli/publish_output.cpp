#include "cli/publish_output.hpp"

#include <fmt/core.h>

#include "base/io/console.hpp"
#include "base/net/url.hpp"
#include "base/text/json.hpp"

namespace wheelyard::cli {

void add_store_options(Command& command, store::StoreOptions& options, bool writes) {
  command.option("--endpoint URL", options.endpoint, "The S3 server, if not AWS or AWS_ENDPOINT_URL");
  if (writes) command.option("--acl ACL", options.acl, "A canned S3 ACL for all that is written, such as public-read");
}

void check_store_options(const store::StoreOptions& options, const std::string& destination) {
  if (destination.starts_with("s3://") || (options.endpoint.empty() && options.acl.empty())) return;
  throw UsageError(fmt::format("{} is for buckets, and {} is none", options.acl.empty() ? "--endpoint" : "--acl",
                               redact_url(destination)));
}

void print_publish_result(const publish::PublishResult& result, const std::string& destination, bool dry_run,
                          bool json) {
  using Status = publish::Outcome::Status;
  for (const std::string& warning : result.warnings) console::warning(warning);
  Json files = Json::array();
  std::string lines;
  for (const publish::Outcome& file : result.files) {
    files.push_back(
        {{"name", file.name}, {"status", file.status_name()}, {"size", file.size}, {"sha256", file.sha256}});
    if (!file.reason.empty()) {
      files.back()["reason"] = file.reason;
      console::warning(file.reason);
    }
    const char* status = !dry_run || !file.uploads()    ? file.status_name()
                         : file.status == Status::added ? "add"
                                                        : "replace";
    lines += fmt::format("{:<8} {} ({})\n", status, file.name, human_size(file.size));
  }
  const Json serial = result.serial == 0 ? Json() : Json(result.serial);
  console::print(json ? dump_json({{"format", 1},
                                   {"destination", redact_url(destination)},
                                   {"dry_run", dry_run},
                                   {"change", serial},
                                   {"files", files}})
                      : lines);
  const size_t count = result.count(Status::added) + result.count(Status::replaced);
  console::message(count == 0 ? "Nothing to publish to " + redact_url(destination)
                              : fmt::format("{} {} ({}) to {}{}", dry_run ? "Would publish" : "Published",
                                            count_of(count, "file"), human_size(result.bytes_to_upload()),
                                            redact_url(destination),
                                            result.serial == 0 ? "" : fmt::format(" as change {}", result.serial)));
}

}  // namespace wheelyard::cli
