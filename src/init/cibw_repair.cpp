// Converts `repair-wheel-command`. The flags of the usual tools become settings of wheelyard's repair, and the commands
// around them become scripts. Where that would change the meaning, the whole command is kept in its place.

#include <algorithm>

#include "base/process/process.hpp"
#include "init/cibw_converter.hpp"
#include "init/statements.hpp"
#include "script/placeholder.hpp"
#include "stack/path_text.hpp"

namespace wheelyard::init {
namespace {

// `unneeded` flags ask for what wheelyard does anyway. `other_with_value` flags have no equivalent.
enum class FlagMeaning {
  exclude,
  include,
  no_mangle,
  plat,
  strip,
  folders,
  unneeded,
  unneeded_with_value,
  other_with_value
};

struct RepairTool {
  std::string program;
  std::string verb;
  std::map<FlagMeaning, Strings> flags;
};

const std::vector<RepairTool>& repair_tools() {
  using enum FlagMeaning;
  static const std::map<FlagMeaning, Strings> auditwheel = {
      {exclude, {"--exclude"}},
      {plat, {"--plat"}},
      {strip, {"--strip"}},
      {folders, {"--ldpaths"}},
      {unneeded_with_value, {"-w", "--wheel-dir", "--patcher"}},
      {other_with_value, {"-L", "--lib-sdir", "-z", "--zip-compression-level"}}};
  static const std::map<FlagMeaning, Strings> delocate = {
      {exclude, {"-e", "--exclude"}},
      {unneeded, {"--sanitize-rpaths"}},
      {unneeded_with_value, {"-w", "--wheel-dir", "--require-archs"}},
      {other_with_value, {"-L", "--lib-sdir", "--require-target-macos-version"}}};
  static const std::map<FlagMeaning, Strings> delvewheel = {
      {exclude, {"--exclude", "--no-dll"}},
      {include, {"--include", "--add-dll"}},
      {no_mangle, {"--no-mangle"}},
      {strip, {"--strip"}},
      {folders, {"--add-path"}},
      {unneeded_with_value, {"-w", "--wheel-dir"}},
      {other_with_value, {"-L", "--lib-sdir", "--namespace-pkg"}}};
  static const std::vector<RepairTool> tools = {{"auditwheel", "repair", auditwheel},
                                                {"wheelyard", "repair", auditwheel},
                                                {"delocate-wheel", "", delocate},
                                                {"delvewheel", "repair", delvewheel}};
  return tools;
}

class RepairCommandReader {
 public:
  explicit RepairCommandReader(CibwConverter& converter)
      : converter_(converter), option_(converter.get("repair-wheel-command")) {}

  void convert() {
    if (const auto plat = converter_.variables.find("AUDITWHEEL_PLAT"); plat != converter_.variables.end())
      set_plat(plat->second);
    for (const std::string& item : option_.items) {
      if (has_control_flow(item, converter_.dialect())) keep_whole("");
      for (const std::string& statement : split_statements(item, converter_.dialect())) {
        try {
          read_statement(statement);
        } catch (const Error& error) {
          keep_whole(error.what());
        }
      }
    }
    if (!option_.items.empty() && repairs_ + copies_ != 1) keep_whole("");
    if (is_kept_whole_) {
      convert_whole();
    } else {
      if (repairs_ == 0) converter_.set(option_, "repair.enabled", "false");
      converter_.set_script(option_, "repair.before", before_, CibwConverter::TextKind::repair_command);
      converter_.set_script(option_, "repair.after", after_, CibwConverter::TextKind::repair_command);
      converter_.set_list(option_, "repair.include", lists_.at(FlagMeaning::include));
      converter_.set_list(option_, "repair.no-mangle", lists_.at(FlagMeaning::no_mangle));
      converter_.set_list(option_, "library-paths", folders_);
      require_tools(join(before_, " ") + " " + join(after_, " "), false);
    }
    // The check must know of these too.
    converter_.set_list(option_, "repair.exclude", lists_.at(FlagMeaning::exclude));
  }

 private:
  static std::string text_of(const script::Words& words) { return join(mapped(words, &script::Word::to_string), " "); }

  // `why` is for a command that would otherwise have become keys.
  void keep_whole(const std::string& why) {
    is_kept_whole_ = true;
    if (!why.empty())
      converter_.note(option_, why + ", so repair.command runs it in place of wheelyard's faster repair");
  }

  void convert_whole() {
    std::erase_if(converter_.entries, [](const KeyValue& entry) { return entry.key == "repair.strip"; });
    converter_.set_script(option_, "repair.command", option_.items, CibwConverter::TextKind::repair_command);
    require_tools(join(option_.items, " "), true);
  }

  // cibuildwheel supplies each system's tool, which a script of the project may well call.
  void require_tools(const std::string& script, bool is_the_repair) {
    const Strings tools = converter_.cell.is_linux() ? Strings{"auditwheel", "patchelf"}
                                                     : Strings{converter_.uses_cmd() ? "delvewheel" : "delocate"};
    if (is_the_repair || mentions_any(script, tools)) converter_.set_list(option_, "build.requires", tools);
  }

  // `repair.before` and `repair.after` each have a shell of their own, and only one wheel.
  void read_statement(const std::string& statement) {
    const script::Words words = words_of(statement, converter_.dialect());
    if (!words.empty() && read_command(words)) return;
    for (const script::Words& command : script::split_commands(statement, converter_.dialect())) {
      if (words.empty() && read_command(command)) keep_whole("");
    }
    const bool is_after = repairs_ + copies_ > 0;
    const bool changes_shell =
        !words.empty() &&
        (std::ranges::all_of(words, [](const script::Word& word) { return word.as_assignment().has_value(); }) ||
         contains(Strings{"cd", "pushd", "export", "set", "unset", "source", ".", "call"},
                  to_lower(words.front().to_string())));
    const bool uses_other_wheel =
        mentions_any(statement, {"{dest_dir}"}) && (!is_after || mentions_any(statement, {"{wheel}"}));
    if (uses_other_wheel || (changes_shell && !is_after)) keep_whole("");
    (is_after ? after_ : before_).push_back(statement);
  }

  // Returns false if no key stands for the command.
  bool read_command(const script::Words& command) {
    script::Words words;
    for (const script::Word& word : command)
      words.push_back(script::substitute_variables(word, converter_.variables, expanded_size_));
    const std::string text = text_of(words);
    if (matches_any({"cp {wheel} {dest_dir}*", "mv {wheel} {dest_dir}*", "copy {wheel} {dest_dir}*"}, text)) {
      ++copies_;
      return true;
    }
    if (matches_any({"*pip install delvewheel", "*pip install delocate", "*pip install auditwheel"}, text)) return true;
    // The tool may come after assignments, `python -m`, `pipx run` and the like.
    Strings unknown_variables;
    for (size_t i = 0; i < words.size(); ++i) {
      const std::string word = words[i].to_string();
      if (const auto assignment = words[i].as_assignment(); assignment && is_variable_name(assignment->first)) {
        if (!assignment->first.ends_with("LD_LIBRARY_PATH") && assignment->first != "AUDITWHEEL_PLAT")
          unknown_variables.push_back(assignment->first);
      }
      if (word == "install") return false;
      const RepairTool* tool = find_first(repair_tools(), [&](const RepairTool& each) {
        return word == each.program || word.ends_with("/" + each.program);
      });
      const bool only_assigns = i + 1 == words.size() && words[i].as_assignment() && unknown_variables.empty() &&
                                (i == 0 || words.front().to_string() == "export") && repairs_ + copies_ == 0;
      if (!only_assigns && (tool == nullptr || !read_flags(*tool, words, i + 1))) continue;
      if (!unknown_variables.empty()) keep_whole("no key stands for " + unknown_variables.front());
      read_assignments({words.begin(), words.begin() + i + 1});
      return true;
    }
    return false;
  }

  void read_assignments(const script::Words& words) {
    for (const script::Word& word : words) {
      const auto assignment = word.as_assignment();
      if (assignment && assignment->first.ends_with("LD_LIBRARY_PATH")) add_folders(assignment->second);
      if (assignment && assignment->first == "AUDITWHEEL_PLAT" && !has_plat_flag_) set_plat(assignment->second);
    }
  }

  bool read_flags(const RepairTool& tool, const script::Words& words, size_t at) {
    const auto is_verb = [&](const script::Word& word) { return word.to_string() == tool.verb; };
    if (!tool.verb.empty() && std::ranges::none_of(words, is_verb)) return false;
    for (; at < words.size(); ++at) {
      const std::string written = words[at].to_string();
      const std::string flag = written.substr(0, written.find('='));
      if (!flag.starts_with('-') && flag != tool.verb && written != "{wheel}") keep_whole("");
      if (!flag.starts_with('-') || matches_any({"-v", "-vv*", "--verbose"}, flag)) continue;
      const auto* known = find_first(tool.flags, [&](const auto& row) { return contains(row.second, flag); });
      if (known == nullptr) {
        keep_whole("no key stands for " + tool.program + "'s " + written);
        continue;
      }
      const FlagMeaning meaning = known->first;
      script::Word value;
      if (flag != written) {
        value = words[at];
        value.parts[0].text.erase(0, flag.size() + 1);
      } else if (meaning != FlagMeaning::strip && meaning != FlagMeaning::unneeded && at + 1 < words.size()) {
        value = words[++at];
      }
      apply(tool, flag, meaning, value);
    }
    ++repairs_;
    return true;
  }

  void apply(const RepairTool& tool, const std::string& flag, FlagMeaning meaning, const script::Word& value) {
    if (meaning == FlagMeaning::plat) set_plat(value);
    has_plat_flag_ = has_plat_flag_ || meaning == FlagMeaning::plat;
    if ((flag == "-w" || flag == "--wheel-dir") && !matches_any({"{dest_dir}", "{dest_dir}/"}, value.to_string()))
      keep_whole("");
    if (meaning == FlagMeaning::folders) add_folders(value);
    if (meaning == FlagMeaning::strip) converter_.set(option_, "repair.strip", "true");
    if (meaning == FlagMeaning::other_with_value) {
      keep_whole("no key stands for " + tool.program + "'s " + flag + " " + value.to_string());
    }
    if (!lists_.contains(meaning) || !is_literal(value)) return;
    // delocate takes a part of a path, and delvewheel a list.
    const std::string text = script::escape_placeholders(value.to_string());
    for (const std::string& name : tool.program == "delvewheel" ? split(text, ';') : Strings{text}) {
      if (!name.empty()) add_unique(lists_.at(meaning), tool.program == "delocate-wheel" ? "*" + name + "*" : name);
    }
  }

  bool is_literal(const script::Word& value) {
    const bool known = value.is_text() && (!converter_.uses_cmd() || !contains(value.to_string(), '%'));
    if (!known) keep_whole("only a shell can tell what " + value.to_string() + " is");
    return known;
  }

  void set_plat(const script::Word& value) {
    // $AUDITWHEEL_PLAT is the image's policy. wheelyard's default is the best tag that the wheel allows, so it is no
    // worse.
    if (!converter_.cell.is_linux() || value.to_string() == "$AUDITWHEEL_PLAT") return;
    const script::Word plat = script::substitute_variables(
        value, {{"AUDITWHEEL_ARCH", script::Word{{script::WordPart{.text = converter_.cell.arch}}}}}, expanded_size_);
    if (!is_literal(plat)) return;
    std::string text = script::escape_placeholders(plat.to_string());
    if (const std::string ending = "_" + converter_.cell.arch; text.ends_with(ending))
      text.resize(text.size() - ending.size());
    converter_.set(option_, "repair.plat", toml_string(text));
  }

  void add_folders(const script::Word& value) {
    const char separator = converter_.uses_cmd() ? ';' : ':';
    script::Words folders(1);
    for (const script::WordPart& part : value.parts) {
      if (part.kind != script::WordPart::Kind::text) {
        folders.back().append(part.is_working_folder() ? script::WordPart{.text = "{project}"} : part);
        continue;
      }
      const Strings pieces = split(part.text, separator);
      for (size_t i = 0; i < pieces.size(); ++i) {
        if (i > 0) folders.emplace_back();
        folders.back().append({.text = pieces[i]});
      }
    }
    for (const script::Word& folder : folders) {
      const std::string text = folder.to_string();
      if (text.empty() || text.ends_with("LD_LIBRARY_PATH") || !is_literal(folder)) continue;
      const std::string path = converter_.with_placeholders(text, CibwConverter::TextKind::value);
      const bool is_relative = !path.starts_with("{source}") && stack::is_relative_on_every_system(path);
      add_unique(folders_, is_relative ? "{source}/" + path : path);
    }
  }

  CibwConverter& converter_;
  CibwOption option_;
  std::map<FlagMeaning, Strings> lists_ = {
      {FlagMeaning::exclude, {}}, {FlagMeaning::include, {}}, {FlagMeaning::no_mangle, {}}};
  Strings folders_;
  Strings before_;
  Strings after_;
  int repairs_ = 0;
  int copies_ = 0;  // commands that only put the wheel into {dest_dir}
  bool has_plat_flag_ = false;
  bool is_kept_whole_ = false;
  size_t expanded_size_ = 0;
};

}  // namespace

void convert_repair(CibwConverter& converter) {
  RepairCommandReader(converter).convert();
}

}  // namespace wheelyard::init
