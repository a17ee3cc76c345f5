#include "bisect/journal.hpp"

#include "base/text/json.hpp"
#include "stack/workspace.hpp"

namespace wheelyard::bisect {
namespace {

constexpr int journal_format = 1;

Json encode_trial(const Trial& trial) {
  return {{"point", trial.point},
          {"result", name_of(trial.mark)},
          {"reason", trial.reason},
          {"seconds", trial.seconds},
          {"failure", trial.failure ? parse_json(to_json_text(*trial.failure), "a step") : Json()}};
}

Trial decode_trial(const Json& json, const std::string& what) {
  Trial trial{.point = json.at("point"), .reason = json.at("reason"), .seconds = json.at("seconds")};
  for (const Mark mark : {Mark::good, Mark::bad, Mark::skipped}) {
    if (json.at("result").get<std::string>() == name_of(mark)) trial.mark = mark;
  }
  if (!json.at("failure").is_null()) trial.failure = report::parse_step(dump_json(json.at("failure")), what);
  if (trial.mark == Mark::untried || (trial.mark == Mark::bad && !trial.failure))
    throw Error(what + " has a trial without a result");
  return trial;
}

}  // namespace

void save_journal(const fs::path& path, const Journal& journal) {
  write_file_atomic(path, dump_json({{"format", journal_format},
                                     {"question", journal.question},
                                     {"started", journal.started},
                                     {"good", journal.good},
                                     {"bad", journal.bad},
                                     {"lock", parse_json(stack::format_lock(journal.lock), "a lock")},
                                     {"trials", mapped(journal.trials, encode_trial)}}));
}

std::optional<Journal> load_journal(const fs::path& path) {
  if (!fs::exists(path)) return std::nullopt;
  const std::string what = stack::path_for_user(path);
  const auto decode = [&](const Json& json) {
    if (json.at("format").get<int>() > journal_format) throw Error(what + " was written by a newer wheelyard");
    Journal journal{.question = json.at("question"),
                    .started = json.at("started"),
                    .good = json.at("good"),
                    .bad = json.at("bad"),
                    .lock = stack::parse_lock(dump_json(json.at("lock")), what)};
    for (const Json& trial : json.at("trials")) journal.trials.push_back(decode_trial(trial, what));
    return journal;
  };
  try {
    return decode_json(read_file(path), what, decode);
  } catch (const Error& error) {
    throw Error(std::string("cannot resume the search: ") + error.what(), "start it anew with --restart");
  }
}

}  // namespace wheelyard::bisect
