// Converts `repair-wheel-command`. The command is not kept: its flags become settings of wheelyard's repair.

#include <algorithm>

#include "init/cibw_converter.hpp"
#include "script/placeholder.hpp"
#include "stack/path_text.hpp"

namespace wheelyard::init {
namespace {

// `unneeded` flags ask for what wheelyard does anyway. `other_with_value` flags have no equivalent, and get a note.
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
    const script::Dialect dialect = converter_.uses_cmd() ? script::Dialect::cmd : script::Dialect::posix;
    Strings others;
    for (const std::string& item : option_.items) {
      try {
        for (const script::Words& command : script::split_commands(item, dialect)) {
          if (!read_command(command)) others.push_back(text_of(command));
        }
      } catch (const Error& error) {
        converter_.note(option_, error.what());
      }
    }
    if (option_.items.empty() || (only_copies_ && !repairs_)) return converter_.set(option_, "repair.enabled", "false");
    for (const std::string& command : others) {
      converter_.note(option_, "`" + command + "` is not run: wheelyard repairs the wheel itself");
    }
    converter_.set_list(option_, "repair.exclude", lists_.at(FlagMeaning::exclude));
    converter_.set_list(option_, "repair.include", lists_.at(FlagMeaning::include));
    converter_.set_list(option_, "repair.no-mangle", lists_.at(FlagMeaning::no_mangle));
    converter_.set_list(option_, "library-paths", folders_);
  }

 private:
  static std::string text_of(const script::Words& words) { return join(mapped(words, &script::Word::to_string), " "); }

  // Returns false if the command has no equivalent in the stack file.
  bool read_command(const script::Words& command) {
    script::Words words;
    for (const script::Word& word : command)
      words.push_back(script::substitute_variables(word, converter_.variables, expanded_size_));
    if (matches_any({"cp {wheel} {dest_dir}*", "mv {wheel} {dest_dir}*", "copy {wheel} {dest_dir}*"}, text_of(words))) {
      return only_copies_ = true;
    }
    // The tool may come after assignments, `python -m`, `pipx run` and the like.
    for (size_t i = 0; i < words.size(); ++i) {
      const std::string word = words[i].to_string();
      if (const auto assignment = words[i].as_assignment()) {
        const auto& [name, value] = *assignment;
        if (name.ends_with("LD_LIBRARY_PATH")) add_folders(value);
        if (name == "AUDITWHEEL_PLAT") set_plat(value);
        if (i + 1 == words.size()) return name.ends_with("LD_LIBRARY_PATH") || name == "AUDITWHEEL_PLAT";
      }
      if (word == "install") return false;
      for (const RepairTool& tool : repair_tools()) {
        if (word == tool.program || word.ends_with("/" + tool.program)) return read_flags(tool, words, i + 1);
      }
    }
    return false;
  }

  bool read_flags(const RepairTool& tool, const script::Words& words, size_t at) {
    const auto is_verb = [&](const script::Word& word) { return word.to_string() == tool.verb; };
    if (!tool.verb.empty() && std::ranges::none_of(words, is_verb)) return false;
    for (; at < words.size(); ++at) {
      const std::string written = words[at].to_string();
      const std::string flag = written.substr(0, written.find('='));
      if (!flag.starts_with('-') || matches_any({"-v", "-vv*", "--verbose"}, flag)) continue;
      const auto* known = find_first(tool.flags, [&](const auto& row) { return contains(row.second, flag); });
      if (known == nullptr) {
        converter_.note(option_, "no key stands for " + tool.program + "'s " + written);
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
    return repairs_ = true;
  }

  void apply(const RepairTool& tool, const std::string& flag, FlagMeaning meaning, const script::Word& value) {
    if (meaning == FlagMeaning::plat) set_plat(value);
    if (meaning == FlagMeaning::folders) add_folders(value);
    if (meaning == FlagMeaning::strip) converter_.set(option_, "repair.strip", "true");
    if (meaning == FlagMeaning::other_with_value) {
      converter_.note(option_, "no key stands for " + tool.program + "'s " + flag + " " + value.to_string());
    }
    if (!lists_.contains(meaning) || !is_literal(value)) return;
    // delocate takes a part of a path, and delvewheel a list.
    const std::string text = script::escape_placeholders(value.to_string());
    for (const std::string& name : tool.program == "delvewheel" ? split(text, ';') : Strings{text}) {
      if (!name.empty()) add_unique(lists_.at(meaning), tool.program == "delocate-wheel" ? "*" + name + "*" : name);
    }
  }

  bool is_literal(const script::Word& value) const {
    const bool known = value.is_text() && (!converter_.uses_cmd() || !contains(value.to_string(), '%'));
    if (!known) converter_.note(option_, "only a shell can tell what " + value.to_string() + " is");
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
  bool repairs_ = false;
  size_t expanded_size_ = 0;
  bool only_copies_ = false;
};

}  // namespace

void convert_repair(CibwConverter& converter) {
  RepairCommandReader(converter).convert();
}

}  // namespace wheelyard::init
