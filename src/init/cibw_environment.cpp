// Converts cibuildwheel's `environment` options. It evaluates the assignments in order, as a shell would. A stack
// file's variables have no order, so earlier values are substituted into later ones here.

#include <algorithm>

#include "base/io/log.hpp"
#include "base/net/url.hpp"
#include "init/cibw_converter.hpp"
#include "init/workflows/expression.hpp"
#include "script/placeholder.hpp"
#include "script/variables.hpp"

namespace wheelyard::init {
namespace {

std::string value_text(const CibwConverter& converter, const script::Word& value) {
  std::string text;
  for (size_t i = 0; i < value.parts.size(); ++i) {
    const script::WordPart& part = value.parts[i];
    if (part.is_working_folder()) {
      text += "{source}";
    } else if (part.kind == script::WordPart::Kind::variable && part.text == "AUDITWHEEL_ARCH" &&
               converter.cell.is_linux()) {
      text += "{arch}";  // the image sets it
    } else if (part.kind == script::WordPart::Kind::variable) {
      const char next = i + 1 < value.parts.size() ? value.parts[i + 1].text[0] : ' ';
      const bool needs_braces = is_letter_or_digit(next) || next == '_';
      text += needs_braces ? "${" + part.text + "}" : "$" + part.text;
    } else {
      // A slash after a variable continues its path, so "$HOME/project" must not be read as naming "/project".
      const size_t skipped = i > 0 && part.text.starts_with('/') ? 1 : 0;
      text += part.text.substr(0, skipped) +
              converter.with_source_folder(script::escape_dollars(part.text.substr(skipped)));
    }
  }
  return text;
}

// The text of $(COMMAND) or `COMMAND`; empty for any other part.
std::string command_in(const script::WordPart& part) {
  const std::string& text = part.text;
  if (part.kind != script::WordPart::Kind::computed || part.is_working_folder() || text.starts_with("$((")) return {};
  const size_t start = text.starts_with("$(") ? 2 : text.starts_with('`') ? 1 : 0;
  return start == 0 ? "" : std::string(trim(text.substr(start, text.size() - start - 1)));
}

// For cmd, or for the inside of double quotes in bash.
std::string shell_text(const CibwConverter& converter, const script::Word& word) {
  std::string text;
  for (const script::WordPart& part : word.parts) {
    if (part.kind == script::WordPart::Kind::variable) {
      text += converter.uses_cmd() ? "%" + part.text + "%" : "${" + part.text + "}";
    } else if (part.kind == script::WordPart::Kind::computed) {
      text += converter.uses_cmd() && part.is_working_folder() ? "%CD%" : part.text;
    } else if (converter.uses_cmd()) {
      text += replace_all(part.text, "%", "%%");
    } else {
      for (const char c : part.text) text += (contains(std::string_view("\"\\$`"), c) ? "\\" : "") + std::string(1, c);
    }
  }
  return text;
}

// cibuildwheel reads the command with bash's quotes, also on Windows, but it never splits a variable into words.
std::string script_for_command(const CibwConverter& converter, const std::string& command) {
  const bool has_operators = command.find_first_of("|&<>") != command.npos;
  if (!converter.uses_cmd() && (has_operators || !contains(command, '$'))) return converter.with_source_folder(command);
  const auto quoted = [&](const script::Word& word) {
    const std::string text = shell_text(converter, word);
    if (!converter.uses_cmd()) return word.is_text() ? shell_quote(word.to_string()) : "\"" + text + "\"";
    const bool is_plain = !text.empty() && text.find_first_of(" \t\"&|<>^()%;,") == text.npos;
    return is_plain ? text : "\"" + replace_all(text, "\"", "\"\"") + "\"";
  };
  Strings lines;
  for (const script::Words& words : script::split_commands(command, script::Dialect::posix))
    lines.push_back(join(mapped(words, quoted), " "));
  return converter.with_source_folder(join(lines, "\n"));
}

// Gives each command of the value to `env-from`, and puts its variable in its place.
script::Word without_commands(CibwConverter& converter, const CibwOption& option, const std::string& table,
                              const std::string& name, script::Word value,
                              const std::map<std::string, script::Word>& variables) {
  for (script::WordPart& part : value.parts) {
    const std::string command = command_in(part);
    // Its own variable would have its last value by then.
    const bool reads_itself = variables.contains(name) && contains(script::variables_in(command), name);
    if (command.empty() || reads_itself || mask_secrets(command) != command || has_unknown(command)) continue;
    const auto is_taken = [&](const std::string& other) {
      return variables.contains(other) ||
             find_by(converter.entries, &KeyValue::key, table + "-from." + other) != nullptr;
    };
    std::string holder = name;
    for (int i = 1; (holder == name && value.parts.size() > 1) || is_taken(holder); ++i)
      holder = name + "_" + std::to_string(i);
    const std::string script = script_for_command(converter, command);
    converter.set(option, table + "-from." + toml_key(holder), toml_string(script));
    if (table == "env" && !converter.uses_cmd())
      converter.exports_for_setup.push_back("export " + holder + "=\"$(" + script + ")\"");
    part = {script::WordPart::Kind::variable, holder};
  }
  return value;
}

// Adds to `variables`, and returns the names in the order of their first assignment.
Strings assign_all(CibwConverter& converter, const CibwOption& option, const std::string& table,
                   std::map<std::string, script::Word>& variables) {
  Strings names;
  Strings read_by_commands;
  size_t size = 0;
  for (const std::string& item : option.items) {
    try {
      for (const script::Words& command : script::split_commands(item, script::Dialect::posix)) {
        for (const script::Word& word : command) {
          const auto assignment = word.as_assignment();
          if (!assignment) throw Error("'" + word.to_string() + "' is not NAME=VALUE");
          const auto& [name, value] = *assignment;
          if (contains(read_by_commands, name))
            converter.note(option, "a command uses $" + name + " before that is set, and variables have no order here");
          for (const script::WordPart& part : value.parts)
            append(read_by_commands, script::variables_in(command_in(part)));
          variables[name] = script::substitute_variables(
              without_commands(converter, option, table, name, value, variables), variables, size);
          add_unique(names, name);
        }
      }
    } catch (const Error& error) {
      converter.note(option, error.what());
    }
  }
  return names;
}

// Why the stack file cannot give this value; empty if it can.
std::string why_not_convertible(const std::string& name, const script::Word& value,
                                const std::map<std::string, script::Word>& variables) {
  for (const script::WordPart& part : value.parts) {
    if (part.kind == script::WordPart::Kind::text || part.is_working_folder()) continue;
    if (part.kind == script::WordPart::Kind::computed) {
      return name + " needs a shell for " + part.text + "; give `env-from` a script that prints it";
    }
    const auto later = variables.find(part.text);
    if (later != variables.end() && later->second.is_text()) {
      return name + " uses $" + part.text + " before that is set, and variables have no order here";
    }
  }
  return {};
}

// Index variables become index keys, because the lock is resolved outside the step, and uv does not read pip's
// variables.
bool convert_index_variable(CibwConverter& converter, const CibwOption& option, const std::string& name,
                            const script::Word& value) {
  const Strings urls = script::split_words(script::escape_placeholders(value.to_string()));
  if (!value.is_text() || urls.empty() || !std::ranges::all_of(urls, is_web_url)) return false;
  if (name == "PIP_EXTRA_INDEX_URL" || name == "UV_EXTRA_INDEX_URL") {
    converter.set_list(option, "extra-index-urls", urls);
  } else if (name == "PIP_INDEX_URL" || name == "UV_INDEX_URL" || name == "UV_DEFAULT_INDEX") {
    converter.set(option, "index-url", toml_string(urls.front()));
  } else {
    return false;
  }
  return true;
}

bool looks_secret(const std::string& name) {
  const Strings words = {"*token", "*secret", "*password", "passwd", "pass", "pat", "auth", "credential*", "apikey"};
  const auto suggests_secret = [&](const std::string& word) { return matches_any(words, word); };
  return std::ranges::any_of(split(to_lower(name), '_'), suggests_secret) || matches_any({"*_KEY", "*_KEY_ID"}, name);
}

// A stack file is committed, so it must not get the value of a secret.
bool holds_secret(const std::string& name, const script::Word& value) {
  const auto has_credentials = [](const script::WordPart& part) { return mask_secrets(part.text) != part.text; };
  return (looks_secret(name) && value.is_text()) || std::ranges::any_of(value.parts, has_credentials);
}

bool is_from_script(const CibwConverter& converter, const std::string& table, const std::string& name) {
  return std::ranges::any_of(converter.entries, [&](const KeyValue& entry) {
    return entry.key == "env-from." + name || entry.key == table + "-from." + name;
  });
}

// `environment`, after the workflow's other variables that reach the build. In a container, those are the passed ones.
CibwOption with_inherited_variables(const CibwConverter& converter, Strings& passed) {
  static const Strings for_builds = {"MACOSX_DEPLOYMENT_TARGET", "*FLAGS", "CC", "CXX", "FC", "CMAKE_*", "SKBUILD_*"};
  CibwOption option = converter.get("environment");
  Strings assignments;
  for (const auto& [name, variable] : converter.call.variables) {
    const bool is_wanted = contains(passed, name) || (!converter.cell.is_linux() && !name.starts_with("CIBW_") &&
                                                      (variable.is_of_step || matches_any(for_builds, name)));
    if (!is_wanted || variable.value.empty() || !is_variable_name(name) || has_unknown(variable.value)) continue;
    assignments.push_back(name + "=" + shell_quote(variable.value));
    std::erase(passed, name);
    if (!option.is_set()) option.origin = variable.origin;
  }
  option.items.insert(option.items.begin(), assignments.begin(), assignments.end());
  return option;
}

void convert_variables(CibwConverter& converter, const CibwOption& option, const std::string& table,
                       std::map<std::string, script::Word>& variables, Strings& passed, Strings& secrets) {
  for (const std::string& name : assign_all(converter, option, table, variables)) {
    const script::Word& value = variables.at(name);
    const auto contains_secret = [&](const auto& other) {
      const std::string secret = other.second.to_string();
      return holds_secret(other.first, other.second) && secret.size() >= 8 &&
             value.to_string().find(secret) != std::string::npos;
    };
    if (is_from_script(converter, table, name) && value.to_string() == "$" + name) continue;
    if (has_unknown(value.to_string())) {
      add_unique(passed, name);
      converter.note(option, "only a run of the workflow can tell " + name + ": set it where wheelyard runs");
    } else if (holds_secret(name, value) || std::ranges::any_of(variables, contains_secret)) {
      add_unique(secrets, name);
      converter.note(option, name + " looks secret, so the file has only its name: set it where wheelyard runs");
    } else if (const std::string why = why_not_convertible(name, value, variables); !why.empty()) {
      converter.note(option, why);
    } else if (table != "env" || !convert_index_variable(converter, option, name, value)) {
      const std::string text = value_text(converter, value);
      if (text.find("/host/") != text.npos)
        converter.note(option, name + " names /host, which only build.mounts can bring");
      converter.set(option, table + "." + toml_key(name), toml_string(text));
      if (table == "env" && script::refers_to_variable(text)) {
        const std::string assignment =
            name + (converter.uses_cmd() ? "=" : "=\"") + shell_text(converter, value) + "\"";
        converter.exports_for_setup.push_back((converter.uses_cmd() ? "set \"" : "export ") +
                                              converter.with_source_folder(assignment));
      }
      // Outside a container, cibuildwheel's builds see all of the caller's variables.
      for (const script::WordPart& part : converter.cell.is_linux() ? std::vector<script::WordPart>() : value.parts) {
        const bool is_inherited = contains(Strings{"PATH", "HOME", "USER", "TMPDIR", "PWD"}, part.text);
        if (part.kind == script::WordPart::Kind::variable && !is_inherited &&
            !is_from_script(converter, table, part.text))
          add_unique(passed, part.text);
      }
    }
  }
}

}  // namespace

void convert_environment(CibwConverter& converter) {
  const CibwOption pass = converter.get("environment-pass");
  Strings passed;
  Strings secrets;
  for (const std::string& name : pass.items) add_unique(passed, name);
  converter.set({}, "env.CIBUILDWHEEL", toml_string("1"));
  convert_variables(converter, with_inherited_variables(converter, passed), "env", converter.variables, passed,
                    secrets);
  std::map<std::string, script::Word> in_test = converter.variables;
  convert_variables(converter, converter.get("test-environment"), "test.env", in_test, passed, secrets);

  for (const std::string& name : passed) {
    if (looks_secret(name)) add_unique(secrets, name);
  }
  std::erase_if(passed, [&](const std::string& name) { return contains(secrets, name); });
  converter.set_list(pass, "pass-env", passed);
  converter.set_list(pass, "secrets", secrets);
}

}  // namespace wheelyard::init
