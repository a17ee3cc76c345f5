#include <fmt/core.h>

#include <map>
#include <memory>

#include "base/io/console.hpp"
#include "base/text/json.hpp"
#include "base/text/time.hpp"
#include "cli/publish_output.hpp"
#include "publish/index/add.hpp"
#include "publish/index/transaction.hpp"
#include "publish/index/upkeep.hpp"
#include "stack/units.hpp"

namespace wheelyard::cli {
namespace {

struct IndexFlags {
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
  void report(const std::vector<std::pair<std::string, Strings>>& lists, Json more = Json::object()) const {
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
  }
};

void print_history(const publish::IndexState& state, bool json) {
  Json changes = Json::array();
  std::string lines;
  for (const publish::Commit& commit : state.log) {
    changes.push_back({{"change", commit.serial},
                       {"time", format_utc(commit.time)},
                       {"action", commit.action},
                       {"summary", commit.summary},
                       {"lock", text_or_null(commit.lock)},
                       {"cell", text_or_null(commit.cell)}});
    lines +=
        fmt::format("{:>5}  {}  {:<8}  {}\n", commit.serial, format_utc(commit.time), commit.action, commit.summary);
  }
  console::print(json ? dump_json({{"format", 1}, {"changes", changes}}) : lines);
}

void print_index_files(const std::vector<const publish::IndexFile*>& files, uint64_t serial, bool json) {
  Json entries = Json::array();
  std::string lines;
  for (const publish::IndexFile* file : files) {
    if (json) {
      entries.push_back({{"name", file->name},
                         {"project", file->wheel.project()},
                         {"version", file->wheel.version.to_string()},
                         {"size", file->size},
                         {"sha256", file->sha256},
                         {"upload_time", format_utc(file->upload_time)},
                         {"yanked", or_null(file->yanked)},
                         {"lock", text_or_null(file->lock)}});
    } else {
      lines += fmt::format("{}  {:>9}  {}{}\n", format_utc(file->upload_time), human_size(file->size), file->name,
                           file->yanked ? "  (yanked)" : "");
    }
  }
  console::print(json ? dump_json({{"format", 1}, {"change", serial}, {"files", std::move(entries)}}) : lines);
}

void list_index(const IndexFlags& flags) {
  if (flags.history && !flags.selectors.empty()) throw UsageError("--history takes no selector");
  publish::read_index(*flags.open(), [&](publish::IndexSnapshot& index) {
    index.require_state();
    if (flags.history) return print_history(index.state(), flags.json);
    const Strings selectors = flags.selectors.empty() ? index.state().listed_projects() : flags.selectors;
    print_index_files(publish::select_files(index.all_projects(), selectors), index.state().serial(), flags.json);
  });
}

void verify_index(const IndexFlags& flags) {
  const auto store = flags.open();
  const publish::VerifyResult result = publish::verify(*store, flags.deep);
  std::string lines;
  for (const std::string& error : result.errors) lines += "error: " + error + "\n";
  for (const std::string& warning : result.warnings) lines += "warning: " + warning + "\n";
  console::print(flags.json ? dump_json({{"format", 1},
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
}

void rebuild_index(const IndexFlags& flags) {
  const publish::RebuildResult result = publish::rebuild(*flags.open(), flags.dry_run);
  const auto warn_and_list = [](const std::map<std::string, std::string>& reasons) {
    for (const auto& [name, reason] : reasons) console::warning(reason);
    return mapped(reasons, [](const auto& entry) { return entry.first; });
  };
  flags.report({{"adopted", result.adopted},
                {"restored", result.restored},
                {"unlisted", warn_and_list(result.unlisted)},
                {"ignored", warn_and_list(result.ignored)}});
}

void prune_index(const IndexFlags& flags) {
  if (flags.keep == 0) throw UsageError("--keep must be at least 1");
  publish::PruneOptions options{.keep = flags.keep, .dry_run = flags.dry_run};
  if (flags.grace) {
    const auto seconds = flags.grace == "0" ? 0 : stack::parse_duration(*flags.grace);
    if (!seconds)
      throw UsageError("--grace: '" + *flags.grace + "' is not a duration", "write it as 0, 90m, 12h or 7d");
    options.grace = *seconds;
  }
  const publish::PruneResult result = publish::prune(*flags.open(), options);
  if (result.aborted_uploads > 0) console::message("Freed " + count_of(result.aborted_uploads, "abandoned upload"));
  if (result.deleted_locks > 0) console::message("Deleted " + count_of(result.deleted_locks, "unused lock"));
  flags.report({{"unlisted", result.unlisted}, {"deleted", result.deleted}},
               {{"aborted_uploads", result.aborted_uploads}, {"deleted_locks", result.deleted_locks}});
}

void yank_files(const IndexFlags& flags) {
  if (flags.undo && flags.reason) throw UsageError("--undo takes no --reason");
  const auto reason = flags.undo ? std::nullopt : std::optional(flags.reason.value_or(""));
  if (reason && !is_utf8(*reason)) throw UsageError("--reason is not valid UTF-8");
  const publish::YankResult result = publish::yank(*flags.open(), flags.selectors, reason, flags.dry_run);
  if (!result.dependants.empty()) {
    console::warning("installers still take a yanked wheel that is pinned, as by " +
                     publish::summarize_files(result.dependants));
  }
  if (!result.stranded.empty()) {
    console::warning("the index offers no other torch that is new enough for " +
                     publish::summarize_files(result.stranded));
  }
  Strings dependants = result.dependants;
  for (const std::string& name : result.stranded) add_unique(dependants, name);
  flags.report({{flags.undo ? "unyanked" : "yanked", result.changed}}, {{"dependants", dependants}});
}

void promote_files(const IndexFlags& flags) {
  if (!flags.from_endpoint.empty()) check_store_options({flags.from_endpoint}, flags.location);
  const bool reads_by_endpoint = flags.from_endpoint.empty() && flags.location.starts_with("s3://");
  check_store_options({reads_by_endpoint ? "" : flags.store.endpoint, flags.store.acl}, flags.to);
  const auto from = store::open_store(flags.location, {reads_by_endpoint ? flags.store.endpoint : flags.from_endpoint});
  const auto on_existing = publish::on_existing_named(flags.on_existing);
  const auto result =
      publish::promote(*from, *store::open_store(flags.to, flags.store), flags.selectors, {on_existing, flags.dry_run});
  print_publish_result(result, flags.to, flags.dry_run, flags.json);
}

void roll_index_back(const IndexFlags& flags) {
  const publish::RollbackPlan done = publish::rollback(*flags.open(), flags.serial, flags.dry_run);
  flags.report({{"relisted", done.relist}, {"unlisted", done.unlist}});
}

}  // namespace

void add_index_command(Command& program) {
  const auto flags = std::make_shared<IndexFlags>();
  Command group = program.subcommand("index", "List, verify and maintain a published index");
  group.examples({"wheelyard index list s3://example/whl/nightly/cpu", "wheelyard index prune /srv/whl --keep 60"});
  const auto verb = [&](const char* name, const char* summary, bool writes, void (*body)(const IndexFlags&)) {
    Command command = group.subcommand(name, summary);
    command.option("INDEX", flags->location, "A folder or s3://BUCKET/PREFIX").required();
    add_store_options(command, flags->store, writes);
    if (writes) command.flag("--dry-run", flags->dry_run, "Print what would change, but write nothing");
    command.flag("--json", flags->json, "Print the result as JSON");
    command.action([flags, body] {
      body(*flags);
      return 0;
    });
    return command;
  };
  const auto selectors = [&](Command& command) {
    return command.option("SELECTOR", flags->selectors,
                          "A requirement such as torch==2.9.0, or a pattern that ends in .whl or .tar.gz");
  };

  Command list = verb("list", "Print the listed files, or the changes", false, list_index);
  selectors(list);
  list.flag("--history", flags->history, "Print the latest changes instead");
  list.examples(
      {"wheelyard index list s3://example/whl/nightly/cpu 'torch>=2.9'", "wheelyard index list /srv/whl --history"});

  Command verify = verb("verify", "Check that files, pins and pages agree with the index's state", false, verify_index);
  verify.flag("--deep", flags->deep, "Also read every file and compare its hash");
  verify.examples({"wheelyard index verify s3://example/whl/nightly/cpu", "wheelyard index verify /srv/whl --deep"});

  verb("rebuild", "Adopt the wheels that are there, unlist those that are gone, and write every page", true,
       rebuild_index)
      .examples({"wheelyard index rebuild /srv/whl --dry-run", "wheelyard index rebuild s3://example/whl/cpu"});

  Command prune = verb("prune", "Unlist old versions, and delete those unlisted for long enough", true, prune_index);
  prune.option("--keep N", flags->keep, "How many versions of each project stay").required();
  prune.option("--grace DURATION", flags->grace, "How long an unlisted file stays; 7d by default");
  prune.examples({"wheelyard index prune s3://example/whl/nightly/cpu --keep 60"});

  Command yank = verb("yank", "Keep installers from choosing wheels, unless pinned to them", true, yank_files);
  selectors(yank).required();
  yank.option("--reason TEXT", flags->reason, "What installers tell their users");
  yank.flag("--undo", flags->undo, "Take the yank back");
  yank.examples({"wheelyard index yank /srv/whl torch==2.9.0 --reason 'wrong results on XPU'",
                 "wheelyard index yank /srv/whl torch==2.9.0 --undo"});

  Command promote = verb("promote", "Copy wheels, and all that they pin, to another index", true, promote_files);
  selectors(promote).required();
  promote.option("--to DEST", flags->to, "The other index").required();
  promote.option("--from-endpoint URL", flags->from_endpoint, "The S3 server of INDEX, if not that of DEST");
  promote.option("--on-existing", flags->on_existing, "For a name that DEST has with other content")
      .choices({"refuse", "skip"});
  promote.examples({"wheelyard index promote s3://example/test torchvision==0.24.0 --to s3://example/stable"});

  Command rollback =
      verb("rollback", "List just the wheels that were listed after an earlier change", true, roll_index_back);
  rollback.option("CHANGE", flags->serial, "Its number, from `index list --history`").required();
  rollback.examples({"wheelyard index rollback s3://example/whl/nightly/cpu 41 --dry-run"});
}

}  // namespace wheelyard::cli
