#pragma once

// The flags and the output that `wheelyard publish` and `wheelyard index` share.

#include "cli/command.hpp"
#include "publish/outcome.hpp"
#include "store/store.hpp"

namespace wheelyard::cli {

// Adds --endpoint and, for a command that writes, --acl.
void add_store_options(Command& command, store::StoreOptions& options, bool writes);
// Throws a UsageError if one of those is given for something that is not a bucket.
void check_store_options(const store::StoreOptions& options, const std::string& destination);

void print_publish_result(const publish::PublishResult& result, const std::string& destination, bool dry_run,
                          bool json);

}  // namespace wheelyard::cli
