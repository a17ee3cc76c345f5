// A repair command is not run: its flags become settings of wheelyard's own repair.

#include <algorithm>

#include "init/cibw_converter.hpp"
#include "stack/template.hpp"

namespace wheelyard::init {
using namespace stack;  // SHIM
namespace {

// `unneeded` flags say what wheelyard does anyway.
enum class Meaning {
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
  std::map<std::string, Meaning> flags;
};

const std::vector<RepairTool>& repair_tools() {
  using enum Meaning;
  static const std::map<std::string, Meaning> auditwheel = {{"--exclude", exclude},
                                                            {"--plat", plat},
                                                            {"--strip", strip},
                                                            {"--ldpaths", folders},
                                                            {"-L", other_with_value},
                                                            {"--lib-sdir", other_with_value},
                                                            {"-z", other_with_value},
                                                            {"--zip-compression-level", other_with_value},
                                                            {"--patcher", unneeded_with_value}};
  static const std::vector<RepairTool> tools = {{"auditwheel", "repair", auditwheel},
                                                {"wheelyard", "repair", auditwheel},
                                                {"delocate-wheel",
                                                 "",
                                                 {{"-e", exclude},
                                                  {"--exclude", exclude},
                                                  {"--require-archs", unneeded_with_value},
                                                  {"--sanitize-rpaths", unneeded},
                                                  {"-L", other_with_value},
                                                  {"--lib-sdir", other_with_value},
                                                  {"--require-target-macos-version", other_with_value}}},
                                                {"delvewheel",
                                                 "repair",
                                                 {{"--exclude", exclude},
                                                  {"--no-dll", exclude},
                                                  {"--add-path", folders},
                                                  {"--strip", strip},
                                                  {"--include", include},
                                                  {"--add-dll", include},
                                                  {"--no-mangle", no_mangle},
                                                  {"--namespace-pkg", other_with_value},
                                                  {"-L", other_with_value},
                                                  {"--lib-sdir", other_with_value}}}};
  return tools;
}

class RepairReader {
 public:
  explicit RepairReader(CibwConverter& carrier) : carrier_(carrier), option_(carrier.get("repair-wheel-command")) {}

  void carry() {
    if (const auto plat = carrier_.variables.find("AUDITWHEEL_PLAT"); plat != carrier_.variables.end())
      set_plat(plat->second);
    const bool is_windows = carrier_.cell.system == System::windows;
    Strings others;
    for (const std::string& item : option_.items) {
      try {
        for (const Words& command : split_commands(item, is_windows ? Dialect::cmd : Dialect::posix)) {
          if (!read_command(command)) others.push_back(text_of(command));
        }
      } catch (const Error& error) {
        carrier_.note(option_, error.what());
      }
    }
    if (option_.items.empty() || (only_copies_ && !repairs_)) return carrier_.set(option_, "repair.enabled", "false");
    for (const std::string& command : others) {
      carrier_.note(option_, "`" + command + "` is not run: wheelyard repairs the wheel itself");
    }
    carrier_.set_list(option_, "repair.exclude", lists_.at(Meaning::exclude));
    carrier_.set_list(option_, "repair.include", lists_.at(Meaning::include));
    carrier_.set_list(option_, "repair.no-mangle", lists_.at(Meaning::no_mangle));
    carrier_.set_list(option_, "library-paths", folders_);
  }

 private:
  static std::string text_of(const Words& words) {
    Strings texts;
    for (const Word& word : words) texts.push_back(word.to_string());
    return join(texts, " ");
  }

  // False if nothing is made of it.
  bool read_command(const Words& command) {
    Words words;
    for (const Word& word : command) words.push_back(expanded(word, carrier_.variables));
    if (matches_any({"cp {wheel} {dest_dir}*", "mv {wheel} {dest_dir}*", "copy {wheel} {dest_dir}*"}, text_of(words))) {
      return only_copies_ = true;
    }
    // The tool may come after assignments, `python -m`, `pipx run` and the like.
    for (size_t i = 0; i < words.size(); ++i) {
      const std::string word = words[i].to_string();
      std::string name;
      if (Word value; split_assignment(words[i], name, value)) {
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

  bool read_flags(const RepairTool& tool, const Words& words, size_t at) {
    const auto is_verb = [&](const Word& word) { return word.to_string() == tool.verb; };
    if (!tool.verb.empty() && std::ranges::none_of(words, is_verb)) return false;
    for (; at < words.size(); ++at) {
      const std::string written = words[at].to_string();
      const std::string flag = written.substr(0, written.find('='));
      if (!flag.starts_with('-') || matches_any({"-v", "-vv*", "--verbose"}, flag)) continue;
      const auto known = tool.flags.find(flag);
      const bool is_output = flag == "-w" || flag == "--wheel-dir";
      if (known == tool.flags.end() && !is_output) {
        carrier_.note(option_, "no key stands for " + tool.program + "'s " + written);
        continue;
      }
      const Meaning meaning = is_output ? Meaning::unneeded_with_value : known->second;
      Word value;
      if (flag != written) {
        value = words[at];
        value.pieces[0].text.erase(0, flag.size() + 1);
      } else if (meaning != Meaning::strip && meaning != Meaning::unneeded && at + 1 < words.size()) {
        value = words[++at];
      }
      apply(tool, flag, meaning, value);
    }
    return repairs_ = true;
  }

  void apply(const RepairTool& tool, const std::string& flag, Meaning meaning, const Word& value) {
    if (meaning == Meaning::plat) set_plat(value);
    if (meaning == Meaning::folders) add_folders(value);
    if (meaning == Meaning::strip) carrier_.set(option_, "repair.strip", "true");
    if (meaning == Meaning::other_with_value) {
      carrier_.note(option_, "no key stands for " + tool.program + "'s " + flag + " " + value.to_string());
    }
    if (!lists_.contains(meaning) || !is_known(value)) return;
    // delocate takes a part of a path, and delvewheel a list.
    const std::string text = escape_placeholders(value.to_string());
    for (const std::string& name : tool.program == "delvewheel" ? split(text, ';') : Strings{text}) {
      if (!name.empty()) add_unique(lists_.at(meaning), tool.program == "delocate-wheel" ? "*" + name + "*" : name);
    }
  }

  bool is_known(const Word& value) const {
    const bool known =
        value.is_text() && (carrier_.cell.system != System::windows || !contains(value.to_string(), '%'));
    if (!known) carrier_.note(option_, "only a shell can tell what " + value.to_string() + " is");
    return known;
  }

  void set_plat(const Word& value) {
    // The image's own policy, which the default is at least as good as.
    if (!carrier_.cell.is_linux() || value.to_string() == "$AUDITWHEEL_PLAT") return;
    const Word plat = expanded(value, {{"AUDITWHEEL_ARCH", Word{{Piece{.text = carrier_.cell.arch}}}}});
    if (!is_known(plat)) return;
    std::string text = escape_placeholders(plat.to_string());
    if (const std::string ending = "_" + carrier_.cell.arch; text.ends_with(ending))
      text.resize(text.size() - ending.size());
    carrier_.set(option_, "repair.plat", toml_string(text));
  }

  void add_folders(const Word& value) {
    const char separator = carrier_.cell.system == System::windows ? ';' : ':';
    Words folders(1);
    for (const Piece& piece : value.pieces) {
      if (piece.is_working_folder()) {
        folders.back().append({.text = "{project}"});
        continue;
      }
      if (piece.kind != Piece::Kind::text) {
        folders.back().append(piece);
        continue;
      }
      for (const char c : piece.text) {
        if (c == separator) {
          folders.emplace_back();
        } else {
          folders.back().append({.text = std::string(1, c)});
        }
      }
    }
    for (const Word& folder : folders) {
      const std::string text = folder.to_string();
      if (text.empty() || text.ends_with("LD_LIBRARY_PATH") || !is_known(folder)) continue;
      const std::string path = carrier_.with_placeholders(text, CibwConverter::Use::value);
      const bool is_relative = !matches_any({"/*", "{source}*", "?:*"}, path);
      add_unique(folders_, is_relative ? "{source}/" + path : path);
    }
  }

  CibwConverter& carrier_;
  Option option_;
  std::map<Meaning, Strings> lists_ = {{Meaning::exclude, {}}, {Meaning::include, {}}, {Meaning::no_mangle, {}}};
  Strings folders_;
  bool repairs_ = false;
  bool only_copies_ = false;
};

}  // namespace

void carry_repair(CibwConverter& carrier) {
  RepairReader(carrier).carry();
}

}  // namespace wheelyard::init
