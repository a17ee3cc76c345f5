#include "packaging/marker.hpp"

#include <algorithm>
#include <array>

#include "packaging/name.hpp"
#include "packaging/scanner.hpp"
#include "packaging/specifier.hpp"

namespace wheelyard::packaging {
namespace {

constexpr int max_marker_depth = 64;
constexpr std::array<std::string_view, 4> version_variables = {"python_version", "python_full_version",
                                                               "implementation_version", "platform_release"};
constexpr std::array<std::string_view, 8> text_variables = {"os_name",
                                                            "sys_platform",
                                                            "platform_system",
                                                            "platform_version",
                                                            "platform_machine",
                                                            "platform_python_implementation",
                                                            "extra",
                                                            "implementation_name"};

std::optional<bool> compare_values(std::string_view variable, const std::string& left, const std::string& op,
                                   const std::string& right) {
  if (op == "in" || op == "not in") return (right.find(left) != std::string::npos) == (op == "in");
  if (contains(version_variables, variable)) {
    if (const auto clause = Specifier::try_parse(op + right)) {
      if (op == "===") return to_lower(left) == to_lower(right);
      const auto version = Version::try_parse(left);
      return version && clause->contains(*version);
    }
  }
  // Strings that are not versions have no order, so "<=" and ">=" mean "==".
  if (op == "==" || op == "<=" || op == ">=") return left == right;
  if (op == "!=") return left != right;
  if (op == "<" || op == ">") return false;
  return std::nullopt;
}

void describe_python(const Tag& tag, MarkerEnvironment& environment) {
  const std::string_view python = tag.python;
  if (python.starts_with("cp") || python.starts_with("pp")) {
    environment["implementation_name"] = python.starts_with("cp") ? "cpython" : "pypy";
    environment["platform_python_implementation"] = python.starts_with("cp") ? "CPython" : "PyPy";
    if (python.size() > 3 && parse_unsigned(python.substr(2)) && !tag.abi.starts_with("abi3")) {
      const std::string version = std::string(python.substr(2, 1)) + "." + std::string(python.substr(3));
      environment["python_version"] = version;
      environment["python_full_version"] = version + ".*";
    }
  }
}

void describe_system(std::string_view platform, MarkerEnvironment& environment) {
  const auto system = [&](const char* os_name, const char* sys_platform, const char* platform_system) {
    environment["os_name"] = os_name;
    environment["sys_platform"] = sys_platform;
    environment["platform_system"] = platform_system;
  };
  if (platform.starts_with("win")) {
    system("nt", "win32", "Windows");
    // A 32-bit Python reports the processor of the system, which the tag does not tell.
    if (platform == "win_amd64") environment["platform_machine"] = "AMD64";
    if (platform == "win_arm64") environment["platform_machine"] = "ARM64";
    return;
  }
  if (platform.starts_with("macosx_")) {
    system("posix", "darwin", "Darwin");
  } else if (platform.starts_with("linux_") || platform.starts_with("manylinux") || platform.starts_with("musllinux")) {
    system("posix", "linux", "Linux");
  } else {
    return;
  }
  for (const std::string machine :
       {"x86_64", "i686", "aarch64", "arm64", "armv7l", "ppc64le", "ppc64", "s390x", "riscv64", "loongarch64"}) {
    if (platform.ends_with("_" + machine)) environment["platform_machine"] = machine;
  }
}

}  // namespace

class MarkerParser {
 public:
  explicit MarkerParser(std::string_view text) : in_(text, "marker") {}

  Marker parse() {
    Marker marker = chain("or", 0);
    if (!in_.at_end()) in_.fail("'and', 'or' or the end");
    return marker;
  }

 private:
  bool accept_word(std::string_view word) {
    in_.skip_space();
    Scanner ahead = in_;
    if (ahead.take_while([](char c) { return is_letter_or_digit(c) || c == '_'; }) != word) return false;
    in_ = ahead;
    return true;
  }

  Marker chain(std::string_view word, int depth) {
    Marker marker;
    marker.op_ = word;
    do {
      marker.terms_.push_back(word == "or" ? chain("and", depth) : term(depth));
    } while (accept_word(word));
    return marker.terms_.size() == 1 ? std::move(marker.terms_[0]) : std::move(marker);
  }

  Marker term(int depth) {
    in_.skip_space();
    if (in_.accept("(")) {
      if (depth == max_marker_depth) in_.fail("fewer nested parentheses");
      Marker inner = chain("or", depth + 1);
      if (!in_.accept(")")) in_.fail("')'");
      return inner;
    }
    Marker marker;
    marker.left_ = operand();
    marker.op_ = comparison();
    marker.right_ = operand();
    if (marker.mentions("extra")) {
      for (Marker::Operand* side : {&marker.left_, &marker.right_}) {
        if (!side->is_variable) side->text = normalize_name(side->text);
      }
    }
    return marker;
  }

  std::string comparison() {
    in_.skip_space();
    for (const char* op : {"===", "~=", "==", "!=", "<=", ">=", "<", ">"}) {
      if (in_.accept(op)) return op;
    }
    if (accept_word("in")) return "in";
    if (accept_word("not") && accept_word("in")) return "not in";
    in_.fail("a comparison such as ==, >= or 'in'");
  }

  Marker::Operand operand() {
    in_.skip_space();
    for (const std::string_view quote : {"\"", "'"}) {
      if (!in_.accept(quote)) continue;
      const auto text = in_.take_while([&](char c) { return c != quote[0] && c != '\n' && c != '\r' && c != '\0'; });
      if (!in_.accept(quote)) in_.fail("a closing quote");
      return {std::string(text)};
    }
    const Scanner start = in_;
    // PEP 345 spelled the variables with dots.
    std::string name = replace_all(in_.take_while(is_name_character), ".", "_");
    if (name == "python_implementation") name = "platform_python_implementation";
    if (!contains(version_variables, name) && !contains(text_variables, name)) {
      start.fail("a marker variable or a quoted string");
    }
    return {name, true};
  }

  Scanner in_;
};

MarkerEnvironment marker_environment(const Tag& tag) {
  MarkerEnvironment environment = {{"extra", ""}};
  describe_python(tag, environment);
  describe_system(tag.platform, environment);
  return environment;
}

Marker Marker::parse(std::string_view text) {
  return MarkerParser(trim(text)).parse();
}

std::optional<bool> Marker::evaluate(const MarkerEnvironment& environment) const {
  if (terms_.empty()) return compare(environment);
  const bool decisive = op_ == "or";
  bool unknown = false;
  for (const Marker& term : terms_) {
    const std::optional<bool> value = term.evaluate(environment);
    if (value == decisive) return decisive;
    unknown |= !value.has_value();
  }
  return unknown ? std::nullopt : std::optional(!decisive);
}

std::optional<bool> Marker::compare(const MarkerEnvironment& environment) const {
  if (left_.is_variable == right_.is_variable) return std::nullopt;
  const std::string& variable = (left_.is_variable ? left_ : right_).text;
  const std::string& literal = (left_.is_variable ? right_ : left_).text;
  const auto found = environment.find(variable);
  if (found == environment.end()) return std::nullopt;
  const auto with = [&](const std::string& value) {
    return left_.is_variable ? compare_values(variable, value, op_, literal)
                             : compare_values(variable, literal, op_, value);
  };
  const std::string value = variable == "extra" ? normalize_name(found->second) : found->second;
  if (variable != "python_full_version" || !value.ends_with(".*")) return with(value);

  // The patch level is unknown. The result is certain if it is the same for the lowest one, the highest one and the one
  // that the marker names.
  const std::string series = value.substr(0, value.size() - 1);
  const auto named = Version::try_parse(literal);
  const uint64_t micro = named && named->release.size() > 2 ? named->release[2] : 0;
  const std::optional<bool> answer = with(series + "0");
  return answer == with(series + "999") && answer == with(series + std::to_string(micro)) ? answer : std::nullopt;
}

bool Marker::mentions(std::string_view variable) const {
  return (left_.is_variable && left_.text == variable) || (right_.is_variable && right_.text == variable) ||
         std::ranges::any_of(terms_, [&](const Marker& term) { return term.mentions(variable); });
}

std::string Marker::to_string() const {
  const auto spell = [](const Operand& operand) {
    const char* quote = operand.is_variable ? "" : contains(operand.text, '"') ? "'" : "\"";
    return quote + operand.text + quote;
  };
  if (terms_.empty()) return spell(left_) + " " + op_ + " " + spell(right_);
  const Strings parts = mapped(terms_, [&](const Marker& term) {
    return op_ == "and" && term.op_ == "or" ? "(" + term.to_string() + ")" : term.to_string();
  });
  return join(parts, " " + op_ + " ");
}

}  // namespace wheelyard::packaging
