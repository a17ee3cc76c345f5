// cibuildwheel evaluates assignments in order, as a shell would. A stack file's variables have no order, so each
// value gets the earlier ones put in.

#include <algorithm>
#include <cctype>

#include "base/io/log.hpp"
#include "base/net/url.hpp"
#include "init/cibw_converter.hpp"
#include "stack/template.hpp"

namespace wheelyard::init {
using namespace stack;  // SHIM
namespace {

std::string value_text(const CibwConverter& carrier, const Word& value) {
  std::string text;
  for (size_t i = 0; i < value.pieces.size(); ++i) {
    const Piece& piece = value.pieces[i];
    if (piece.is_working_folder()) {
      text += "{source}";
    } else if (piece.kind == Piece::Kind::variable) {
      const unsigned char next = i + 1 < value.pieces.size() ? value.pieces[i + 1].text[0] : ' ';
      const bool runs_on = std::isalnum(next) || next == '_';
      text += runs_on ? "${" + piece.text + "}" : "$" + piece.text;
    } else {
      // After a variable, a slash goes on with its path.
      const size_t glued = i > 0 && piece.text.starts_with('/') ? 1 : 0;
      text +=
          piece.text.substr(0, glued) + carrier.with_source_folder(replace_all(piece.text.substr(glued), "$", "$$"));
    }
  }
  return text;
}

// Adds to `variables`, and returns the names in the order of their first assignment.
Strings assign_all(const CibwConverter& carrier, const Option& option, std::map<std::string, Word>& variables) {
  Strings names;
  for (const std::string& item : option.items) {
    try {
      for (const Words& command : split_commands(item, Dialect::posix)) {
        for (const Word& word : command) {
          std::string name;
          Word value;
          if (!split_assignment(word, name, value)) throw Error("'" + word.to_string() + "' is not NAME=VALUE");
          variables[name] = expanded(value, variables);
          add_unique(names, name);
        }
      }
    } catch (const Error& error) {
      carrier.note(option, error.what());
    }
  }
  return names;
}

// Why the stack file cannot give this value; empty if it can.
std::string obstacle(const std::string& name, const Word& value, const std::map<std::string, Word>& variables) {
  for (const Piece& piece : value.pieces) {
    if (piece.kind == Piece::Kind::text || piece.is_working_folder()) continue;
    if (piece.kind == Piece::Kind::computed) {
      return name + " needs a shell for " + piece.text + "; export it from a script that `activate` names";
    }
    const auto later = variables.find(piece.text);
    if (later != variables.end() && later->second.is_text()) {
      return name + " uses $" + piece.text + " before that is set, and variables have no order here";
    }
  }
  return {};
}

// The lock is made outside the step, and uv does not read pip's variables.
bool carry_index(CibwConverter& carrier, const Option& option, const std::string& name, const Word& value) {
  const Strings urls = split_words(escape_placeholders(value.to_string()));
  if (!value.is_text() || urls.empty() || !std::ranges::all_of(urls, is_web_url)) return false;
  if (name == "PIP_EXTRA_INDEX_URL" || name == "UV_EXTRA_INDEX_URL") {
    carrier.set_list(option, "extra-index-urls", urls);
  } else if (name == "PIP_INDEX_URL" || name == "UV_INDEX_URL" || name == "UV_DEFAULT_INDEX") {
    carrier.set(option, "index-url", toml_string(urls.front()));
  } else {
    return false;
  }
  return true;
}

bool looks_secret(const std::string& name) {
  const Strings words = split(to_lower(name), '_');
  const auto is_telling = [](const std::string& word) {
    return matches_any({"*token", "*secret", "*password", "passwd", "pass", "pat", "auth", "credential*", "apikey"},
                       word);
  };
  return std::ranges::any_of(words, is_telling) || matches_any({"*_KEY", "*_KEY_ID"}, name);
}

// A stack file is committed, so it must not get the value of a secret.
bool holds_secret(const std::string& name, const Word& value) {
  const auto has_credentials = [](const Piece& piece) { return mask_secrets(piece.text) != piece.text; };
  return (looks_secret(name) && value.is_text()) || std::ranges::any_of(value.pieces, has_credentials);
}

void carry_variables(CibwConverter& carrier, const Option& option, const std::string& table,
                     std::map<std::string, Word>& variables, Strings& passed, Strings& secrets) {
  for (const std::string& name : assign_all(carrier, option, variables)) {
    const Word& value = variables.at(name);
    const auto quotes_secret = [&](const auto& other) {
      const std::string secret = other.second.to_string();
      return holds_secret(other.first, other.second) && secret.size() >= 8 &&
             value.to_string().find(secret) != std::string::npos;
    };
    if (holds_secret(name, value) || std::ranges::any_of(variables, quotes_secret)) {
      add_unique(secrets, name);
      carrier.note(option, name + " looks secret, so the file has only its name: set it where wheelyard runs");
    } else if (const std::string why = obstacle(name, value, variables); !why.empty()) {
      carrier.note(option, why);
    } else if (table != "env" || !carry_index(carrier, option, name, value)) {
      const std::string text = value_text(carrier, value);
      if (text.find("/host/") != text.npos)
        carrier.note(option, name + " names /host, which only build.mounts can bring");
      carrier.set(option, table + "." + toml_key(name), toml_string(text));
      // Outside a container, cibuildwheel's builds see all of the caller's variables.
      for (const Piece& piece : carrier.cell.is_linux() ? std::vector<Piece>() : value.pieces) {
        const bool always_enters = contains(Strings{"PATH", "HOME", "USER", "TMPDIR", "PWD"}, piece.text);
        if (piece.kind == Piece::Kind::variable && !always_enters) add_unique(passed, piece.text);
      }
    }
  }
}

}  // namespace

bool split_assignment(const Word& word, std::string& name, Word& value) {
  if (word.pieces.empty() || word.pieces[0].kind != Piece::Kind::text) return false;
  const std::string& first = word.pieces[0].text;
  const size_t equals = first.find('=');
  if (equals == 0 || equals == first.npos || first[0] == '-') return false;
  name = first.substr(0, equals);
  value = {};
  value.append({.text = first.substr(equals + 1)});
  for (size_t i = 1; i < word.pieces.size(); ++i) value.append(word.pieces[i]);
  return true;
}

Word expanded(const Word& word, const std::map<std::string, Word>& variables) {
  constexpr size_t longest = size_t{128} * 1024;  // Linux takes no longer variable
  Word result;
  for (const Piece& piece : word.pieces) {
    const auto known = piece.kind == Piece::Kind::variable ? variables.find(piece.text) : variables.end();
    for (const Piece& part : known == variables.end() ? std::vector{piece} : known->second.pieces) result.append(part);
  }
  if (result.to_string().size() > longest) throw Error("a value is too long");
  return result;
}

void carry_environment(CibwConverter& carrier) {
  const Option pass = carrier.get("environment-pass");
  Strings passed;
  Strings secrets;
  for (const std::string& name : pass.items) add_unique(passed, name);
  carrier.set({}, "env.CIBUILDWHEEL", toml_string("1"));
  carry_variables(carrier, carrier.get("environment"), "env", carrier.variables, passed, secrets);
  std::map<std::string, Word> in_test = carrier.variables;
  carry_variables(carrier, carrier.get("test-environment"), "test.env", in_test, passed, secrets);

  for (const std::string& name : passed) {
    if (looks_secret(name)) add_unique(secrets, name);
  }
  std::erase_if(passed, [&](const std::string& name) { return contains(secrets, name); });
  carrier.set_list(pass, "pass-env", passed);
  carrier.set_list(pass, "secrets", secrets);
}

}  // namespace wheelyard::init
