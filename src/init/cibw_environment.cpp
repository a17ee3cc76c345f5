// Converts cibuildwheel's `environment` options. It evaluates the assignments in order, as a shell would. A stack
// file's variables have no order, so earlier values are substituted into later ones here.

#include <algorithm>

#include "base/io/log.hpp"
#include "base/net/url.hpp"
#include "init/cibw_converter.hpp"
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

// Adds to `variables`, and returns the names in the order of their first assignment.
Strings assign_all(const CibwConverter& converter, const CibwOption& option,
                   std::map<std::string, script::Word>& variables) {
  Strings names;
  size_t size = 0;
  for (const std::string& item : option.items) {
    try {
      for (const script::Words& command : script::split_commands(item, script::Dialect::posix)) {
        for (const script::Word& word : command) {
          const auto assignment = word.as_assignment();
          if (!assignment) throw Error("'" + word.to_string() + "' is not NAME=VALUE");
          const auto& [name, value] = *assignment;
          variables[name] = script::substitute_variables(value, variables, size);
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
      return name + " needs a shell for " + part.text + "; export it from a script that `activate` names";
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

void convert_variables(CibwConverter& converter, const CibwOption& option, const std::string& table,
                       std::map<std::string, script::Word>& variables, Strings& passed, Strings& secrets) {
  for (const std::string& name : assign_all(converter, option, variables)) {
    const script::Word& value = variables.at(name);
    const auto contains_secret = [&](const auto& other) {
      const std::string secret = other.second.to_string();
      return holds_secret(other.first, other.second) && secret.size() >= 8 &&
             value.to_string().find(secret) != std::string::npos;
    };
    if (holds_secret(name, value) || std::ranges::any_of(variables, contains_secret)) {
      add_unique(secrets, name);
      converter.note(option, name + " looks secret, so the file has only its name: set it where wheelyard runs");
    } else if (const std::string why = why_not_convertible(name, value, variables); !why.empty()) {
      converter.note(option, why);
    } else if (table != "env" || !convert_index_variable(converter, option, name, value)) {
      const std::string text = value_text(converter, value);
      if (text.find("/host/") != text.npos)
        converter.note(option, name + " names /host, which only build.mounts can bring");
      converter.set(option, table + "." + toml_key(name), toml_string(text));
      // Outside a container, cibuildwheel's builds see all of the caller's variables.
      for (const script::WordPart& part : converter.cell.is_linux() ? std::vector<script::WordPart>() : value.parts) {
        const bool is_inherited = contains(Strings{"PATH", "HOME", "USER", "TMPDIR", "PWD"}, part.text);
        if (part.kind == script::WordPart::Kind::variable && !is_inherited) add_unique(passed, part.text);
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
  convert_variables(converter, converter.get("environment"), "env", converter.variables, passed, secrets);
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
