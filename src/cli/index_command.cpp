#include <fmt/core.h>

#include <map>
#include <memory>

#include "base/io/console.hpp"
#include "base/text/json.hpp"
#include "cli/publish_output.hpp"
#include "publish/index/add.hpp"
#include "publish/index/rebuild.hpp"
#include "publish/index/transaction.hpp"
#include "publish/index/upkeep.hpp"
#include "publish/index/verify.hpp"
#include "stack/assign.hpp"

namespace wheelyard::cli {
namespace {

struct IndexArguments {
  std::string location;
  store::StoreOptions store;
  Strings selectors;
  std::string to;
  std::string from_endpoint;
  std::string on_existing = "refuse";
  std::optional<std::string> reason;
  std::optional<std::string> grace;
  unsigned keep = 0;
  unsigned serial = 0;
  bool history = false;
  bool deep = false;
  bool undo = false;
  bool dry_run = false;
  bool json = false;

  std::unique_ptr<store::Store> open() const {
    check_store_options(store, location);
    return store::open_store(location, store);
  }

  // Prints named lists of files, as JSON or as a line for each file, and then a summary. `more` adds keys to the JSON.
  int report(const std::vector<std::pair<std::string, Strings>>& lists, Json more = Json::object()) const {
    Json document = {{"format", 1}, {"dry_run", dry_run}};
    std::string lines;
    Strings counts;
    for (const auto& [key, names] : lists) {
      document[key] = names;
      for (const std::string& name : names) lines += fmt::format("{:<9} {}\n", key, name);
      if (!names.empty()) counts.push_back(count_of(names.size(), "file") + " " + key);
    }
    document.update(more);
    console::print(json ? dump_json(document) : lines);
    console::message((dry_run ? "Dry run: " : "Done: ") + (counts.empty() ? "no file changed" : join(counts, ", ")));
    return 0;
  }
};

int list_index(const IndexArguments& arguments) {
  if (arguments.history && !arguments.selectors.empty()) throw UsageError("--history takes no selector");
  publish::read_index(*arguments.open(), [&](publish::IndexSnapshot& index) {
    index.require_state();
    if (arguments.history) return print_history(index.state(), arguments.json);
    const bool is_empty = arguments.selectors.empty() && index.state().listed_projects().empty();
    const Strings selectors = is_empty || !arguments.selectors.empty() ? arguments.selectors : Strings{"*.whl"};
    print_index_files(publish::select_files(index.all_projects(), selectors), index.state().serial(), arguments.json);
  });
  return 0;
}

int verify_index(const IndexArguments& arguments) {
  const auto store = arguments.open();
  const publish::VerifyResult result = publish::verify(*store, arguments.deep);
  std::string lines;
  for (const std::string& error : result.errors) lines += "error: " + error + "\n";
  for (const std::string& warning : result.warnings) lines += "warning: " + warning + "\n";
  console::print(arguments.json ? dump_json({{"format", 1},
                                             {"change", result.serial},
                                             {"files", result.files},
                                             {"errors", result.errors},
                                             {"warnings", result.warnings}})
                                : lines);
  if (!result.errors.empty()) {
    throw Error(
        store->locate() + " has " + count_of(result.errors.size(), "fault"),
        "publishing a missing file again restores it; `wheelyard index rebuild` unlists it, and rewrites the pages");
  }
  console::message(
      fmt::format("{} is sound: {} as of change {}", store->locate(), count_of(result.files, "file"), result.serial));
  return 0;
}

int rebuild_index(const IndexArguments& arguments) {
  const publish::RebuildResult result = publish::rebuild(*arguments.open(), arguments.dry_run);
  const auto warn_and_list = [](const std::map<std::string, std::string>& reasons) {
    Strings names;
    for (const auto& [name, reason] : reasons) {
      names.push_back(name);
      console::warning(reason);
    }
    return names;
  };
  return arguments.report({{"adopted", result.adopted},
                           {"restored", result.restored},
                           {"unlisted", warn_and_list(result.unlisted)},
                           {"ignored", warn_and_list(result.ignored)}});
}

int prune_index(const IndexArguments& arguments) {
  if (arguments.keep == 0) throw UsageError("--keep must be at least 1");
  publish::PruneOptions options{.keep = arguments.keep, .dry_run = arguments.dry_run};
  if (arguments.grace) {
    const auto seconds = arguments.grace == "0" ? 0 : stack::parse_duration(*arguments.grace);
    if (!seconds)
      throw UsageError("--grace: '" + *arguments.grace + "' is not a duration", "write it as 0, 90m, 12h or 7d");
    options.grace = *seconds;
  }
  const publish::PruneResult result = publish::prune(*arguments.open(), options);
  if (result.aborted_uploads > 0) console::message("Freed " + count_of(result.aborted_uploads, "abandoned upload"));
  if (result.deleted_locks > 0) console::message("Deleted " + count_of(result.deleted_locks, "unused lock"));
  return arguments.report({{"unlisted", result.unlisted}, {"deleted", result.deleted}},
                          {{"aborted_uploads", result.aborted_uploads}, {"deleted_locks", result.deleted_locks}});
}

int yank_files(const IndexArguments& arguments) {
  if (arguments.undo && arguments.reason) throw UsageError("--undo takes no --reason");
  const auto reason = arguments.undo ? std::nullopt : std::optional(arguments.reason.value_or(""));
  if (reason && !is_utf8(*reason)) throw UsageError("--reason is not valid UTF-8");
  const publish::YankResult result = publish::yank(*arguments.open(), arguments.selectors, reason, arguments.dry_run);
  if (!result.dependants.empty()) {
    console::warning("installers still take a yanked wheel that is pinned, as by " +
                     publish::summarize_files(result.dependants));
  }
  return arguments.report({{arguments.undo ? "unyanked" : "yanked", result.changed}},
                          {{"dependants", result.dependants}});
}

int promote_files(const IndexArguments& arguments) {
  if (!arguments.from_endpoint.empty()) check_store_options({arguments.from_endpoint}, arguments.location);
  const bool reads_by_endpoint = arguments.from_endpoint.empty() && arguments.location.starts_with("s3://");
  check_store_options({reads_by_endpoint ? "" : arguments.store.endpoint, arguments.store.acl}, arguments.to);
  const auto from =
      store::open_store(arguments.location, {reads_by_endpoint ? arguments.store.endpoint : arguments.from_endpoint});
  const auto on_existing = publish::on_existing_named(arguments.on_existing);
  const auto result = publish::promote(*from, *store::open_store(arguments.to, arguments.store), arguments.selectors,
                                       {on_existing, arguments.dry_run});
  print_publish_result(result, arguments.to, arguments.dry_run, arguments.json);
  return 0;
}

int roll_index_back(const IndexArguments& arguments) {
  const publish::RollbackPlan done = publish::rollback(*arguments.open(), arguments.serial, arguments.dry_run);
  return arguments.report({{"relisted", done.relist}, {"unlisted", done.unlist}});
}

}  // namespace

void add_index_command(Command& program) {
  const auto arguments = std::make_shared<IndexArguments>();
  Command group = program.subcommand("index", "List, verify and maintain a published index");
  group.examples({"wheelyard index list s3://example/whl/nightly/cpu", "wheelyard index prune /srv/whl --keep 60"});
  const auto verb = [&](const char* name, const char* summary, bool writes, int (*body)(const IndexArguments&)) {
    Command command = group.subcommand(name, summary);
    command.option("INDEX", arguments->location, "A folder or s3://BUCKET/PREFIX").required();
    add_store_options(command, arguments->store, writes);
    if (writes) command.flag("--dry-run", arguments->dry_run, "Print what would change, but write nothing");
    command.flag("--json", arguments->json, "Print the result as JSON");
    command.action([arguments, body] { return body(*arguments); });
    return command;
  };
  const auto selectors = [&](Command& command) {
    return command.option("SELECTOR", arguments->selectors,
                          "A requirement such as torch==2.9.0, or a pattern that ends in .whl");
  };

  Command list = verb("list", "Print the listed wheels, or the changes", false, list_index);
  selectors(list);
  list.flag("--history", arguments->history, "Print the latest changes instead");
  list.examples(
      {"wheelyard index list s3://example/whl/nightly/cpu 'torch>=2.9'", "wheelyard index list /srv/whl --history"});

  Command verify = verb("verify", "Check that files, pins and pages agree with the index's state", false, verify_index);
  verify.flag("--deep", arguments->deep, "Also read every file and compare its hash");
  verify.examples({"wheelyard index verify s3://example/whl/nightly/cpu", "wheelyard index verify /srv/whl --deep"});

  verb("rebuild", "Adopt the wheels that are there, unlist those that are gone, and write every page", true,
       rebuild_index)
      .examples({"wheelyard index rebuild /srv/whl --dry-run", "wheelyard index rebuild s3://example/whl/cpu"});

  Command prune = verb("prune", "Unlist old versions, and delete those unlisted for long enough", true, prune_index);
  prune.option("--keep", arguments->keep, "How many versions of each project stay").value_name("N").required();
  prune.option("--grace", arguments->grace, "How long an unlisted file stays; 7d by default").value_name("DURATION");
  prune.examples({"wheelyard index prune s3://example/whl/nightly/cpu --keep 60"});

  Command yank = verb("yank", "Keep installers from choosing wheels, unless pinned to them", true, yank_files);
  selectors(yank).required();
  yank.option("--reason", arguments->reason, "What installers tell their users").value_name("TEXT");
  yank.flag("--undo", arguments->undo, "Take the yank back");
  yank.examples({"wheelyard index yank /srv/whl torch==2.9.0 --reason 'wrong results on XPU'",
                 "wheelyard index yank /srv/whl torch==2.9.0 --undo"});

  Command promote = verb("promote", "Copy wheels, and all that they pin, to another index", true, promote_files);
  selectors(promote).required();
  promote.option("--to", arguments->to, "The other index").value_name("DEST").required();
  promote.option("--from-endpoint", arguments->from_endpoint, "The S3 server of INDEX, if not that of DEST")
      .value_name("URL");
  promote.option("--on-existing", arguments->on_existing, "For a name that DEST has with other content")
      .choices({"refuse", "skip"});
  promote.examples({"wheelyard index promote s3://example/test torchvision==0.24.0 --to s3://example/stable"});

  Command rollback =
      verb("rollback", "List just the wheels that were listed after an earlier change", true, roll_index_back);
  rollback.option("CHANGE", arguments->serial, "Its number, from `index list --history`").required();
  rollback.examples({"wheelyard index rollback s3://example/whl/nightly/cpu 41 --dry-run"});
}

}  // namespace wheelyard::cli
