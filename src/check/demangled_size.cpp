// Follows the grammar of the Itanium C++ ABI, section 5.1, and adds up sizes where a demangler would write text.

#include "check/demangled_size.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/text/text.hpp"

namespace wheelyard::check {
namespace {

// The size of a part of a name: some text, and some template parameters, whose arguments depend on where it is used.
// Doubles cannot overflow into a small number.
struct PartSize {
  double text = 0;
  double parameters = 0;

  PartSize& operator+=(const PartSize& other) {
    text += other.text;
    parameters += other.parameters;
    return *this;
  }
  PartSize times(double count) const { return {text * count, parameters * count}; }
  PartSize at_least(const PartSize& other) const {
    return {std::max(text, other.text), std::max(parameters, other.parameters)};
  }
  PartSize with_argument(const PartSize& argument) const {
    return {text + parameters * argument.text, parameters * argument.parameters};
  }
};

constexpr PartSize word_size{8, 0};  // of a built-in type, an operator or a qualifier

bool is_lower_case(char c) {
  return c >= 'a' && c <= 'z';
}

// Whether a two-letter code is in a list of codes with spaces between.
bool is_code_in(std::string_view code, std::string_view codes) {
  return code.size() == 2 && codes.find(code) != std::string_view::npos;
}

// Each function reads one production. After a fault there is no text left, so all loops end.
class MangledNameReader {
 public:
  // A pack expansion repeats its pattern `longest_pack` times. GCC before 11 wrote A::x in an expression as sr1A1x, and
  // others write sr1AE1x.
  MangledNameReader(std::string_view text, double longest_pack, bool has_old_scopes)
      : rest_(text), repeats_(longest_pack), has_old_scopes_(has_old_scopes) {}

  std::optional<double> read() {
    const PartSize size = encoding();
    if (failed_ || (!rest_.empty() && peek() != '.')) return std::nullopt;
    return size.text + size.parameters * largest_argument_ + static_cast<double>(rest_.size());
  }

  double longest_pack() const { return longest_pack_; }

 private:
  class Level {
   public:
    explicit Level(MangledNameReader& reader) : depth_(reader.depth_) {
      constexpr int max_depth = 512;
      if (++depth_ > max_depth) reader.fail();
    }
    ~Level() { --depth_; }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;

   private:
    int& depth_;
  };

  PartSize fail() {
    failed_ = true;
    rest_ = {};
    return {};
  }

  char peek(size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : '\0'; }
  bool next_is_in(std::string_view codes) const { return is_code_in(rest_.substr(0, 2), codes); }
  void skip(size_t count) { rest_.remove_prefix(std::min(count, rest_.size())); }

  bool accept(std::string_view prefix) {
    if (!rest_.starts_with(prefix)) return false;
    skip(prefix.size());
    return true;
  }

  void expect(std::string_view prefix) {
    if (!accept(prefix)) fail();
  }

  size_t number() {
    constexpr size_t large = size_t{1} << 24;
    size_t value = 0;
    for (; is_digit(peek()); skip(1)) value = std::min(large, value * 10 + (peek() - '0'));
    return value;
  }

  void number_and_underscore() {
    accept("n");
    number();
    expect("_");
  }

  // Reads items up to and including `end`.
  PartSize list(PartSize (MangledNameReader::*item)(), std::string_view end = "E") {
    PartSize size;
    while (!failed_ && !accept(end)) size += (this->*item)();
    return size;
  }

  // Later parts can refer to this one by its number.
  PartSize remember(const PartSize& size) { return substitutions_.emplace_back(size); }

  PartSize encoding() {
    const Level level(*this);
    if (peek() == 'T' || peek() == 'G') return special_name();
    last_argument_ = {};
    PartSize size = name();
    const PartSize argument = last_argument_;
    const bool is_template = ends_in_arguments_;
    PartSize signature;
    accept("J");
    while (!rest_.empty() && peek() != 'E' && peek() != '.') signature += accept("Q") ? expression() : type();
    return size += is_template ? signature.with_argument(argument) : signature;
  }

  void call_offset() {
    if (accept("v")) {
      number_and_underscore();
    } else {
      expect("h");
    }
    number_and_underscore();
  }

  PartSize special_name() {
    if (next_is_in("Th Tv Tc")) {
      skip(1);
      if (accept("c")) call_offset();
      call_offset();
      return encoding();
    }
    if (accept("GTt") || accept("GTn") || accept("GA")) return encoding();
    if (accept("TA")) return template_argument();
    if (accept("TH") || accept("TW") || accept("GV")) return name();
    if (accept("GR")) {
      const PartSize size = name();
      while (is_letter_or_digit(peek()) && peek() != 'E') skip(1);
      accept("_");
      return size;
    }
    if (!next_is_in("TV TT TI TS TF TJ TC")) return fail();
    const bool has_base = peek(1) == 'C';
    skip(2);
    PartSize size = type();
    if (!has_base) return size;
    number_and_underscore();
    return size += type();
  }

  PartSize name() {
    const Level level(*this);
    if (accept("N")) {
      while (accept("r") || accept("V") || accept("K") || accept("R") || accept("O") || accept("H")) continue;
      return scopes(true);
    }
    if (accept("Z")) return local_name();
    const bool is_reference = !accept("St") && peek() == 'S';
    PartSize size = is_reference ? substitution() : unqualified_name();
    ends_in_arguments_ = false;
    if (peek() != 'I') return size;
    if (!is_reference) remember(size);
    return size += template_arguments();
  }

  // The parts of a qualified name, up to and including its E.
  PartSize scopes(bool are_remembered) {
    PartSize size;
    while (!failed_ && !accept("E")) {
      if (accept("M")) continue;
      const char kind = peek();
      size += kind == 'S'           ? substitution()
              : kind == 'I'         ? template_arguments()
              : kind == 'T'         ? template_parameter()
              : next_is_in("DT Dt") ? type()
                                    : unqualified_name();
      ends_in_arguments_ = kind == 'I';
      if (are_remembered && kind != 'S' && peek() != 'E') remember(size);
    }
    return size;
  }

  PartSize local_name() {
    PartSize size = encoding();
    expect("E");
    ends_in_arguments_ = false;
    if (accept("d")) number_and_underscore();
    if (!accept("s")) size += name();
    discriminator();
    return size;
  }

  void discriminator() {
    if (!accept("_")) return;
    const bool is_long = accept("_");
    if (number() >= 10 && is_long) expect("_");
  }

  PartSize identifier() {
    const size_t length = number();
    if (length == 0 || length > rest_.size()) return fail();
    skip(length);
    longest_identifier_ = std::max(longest_identifier_, static_cast<double>(length));
    return {static_cast<double>(length) + 2, 0};
  }

  PartSize unqualified_name() {
    PartSize size = word_size;
    accept("F");
    if (is_digit(peek())) {
      size = identifier();
    } else if (accept("L")) {
      size = identifier();
      discriminator();
    } else if (accept("DC")) {
      size = list(&MangledNameReader::identifier);
    } else if (peek() == 'C' || peek() == 'D') {
      // A constructor repeats the name of its class.
      const bool is_inherited = peek(1) == 'I';
      skip(is_inherited ? 3 : 2);
      size.text += longest_identifier_;
      if (is_inherited) size += type();
    } else if (accept("Ut")) {
      number_and_underscore();
      remember(size);
    } else if (accept("Ul")) {
      // A lambda's template parameters are written as "auto".
      size += list(&MangledNameReader::lambda_parameter).with_argument(word_size);
      number_and_underscore();
    } else {
      accept("on");
      size += operator_name();
    }
    while (accept("B")) size += identifier();
    return size;
  }

  PartSize operator_name() {
    if (!is_lower_case(peek()) || !is_letter_or_digit(peek(1))) return fail();
    if (accept("cv")) {
      const bool outer = std::exchange(in_conversion_, true);
      const PartSize size = type();
      in_conversion_ = outer;
      return size;
    }
    const bool has_name = next_is_in("li") || (peek() == 'v' && is_digit(peek(1)));
    skip(2);
    return has_name ? identifier() : word_size;
  }

  PartSize lambda_parameter() { return next_is_in("Ty Tn Tt Tp Tk") ? parameter_declaration() : type(); }

  PartSize parameter_declaration() {
    const Level level(*this);
    if (accept("Ty")) return word_size;
    if (accept("Tn")) return type();
    if (accept("Tk")) return name();
    if (accept("Tp")) return parameter_declaration();
    return accept("Tt") ? list(&MangledNameReader::parameter_declaration) : fail();
  }

  PartSize substitution() {
    expect("S");
    if (is_lower_case(peek())) {
      constexpr double longest_abbreviation = 70;  // std::basic_string<char, ...>
      PartSize size{peek() == 't' ? word_size.text : longest_abbreviation, 0};
      skip(1);
      if (peek() != 'B') return size;
      while (accept("B")) size += identifier();
      return remember(size);
    }
    size_t index = 0;
    const bool is_first = peek() == '_';
    for (; is_letter_or_digit(peek()) && index < substitutions_.size(); skip(1)) {
      index = index * 36 + (is_digit(peek()) ? peek() - '0' : peek() - 'A' + 10);
    }
    expect("_");
    if (!is_first) ++index;
    return index < substitutions_.size() ? substitutions_[index] : fail();
  }

  PartSize template_parameter() {
    expect("T");
    if (accept("L")) number_and_underscore();
    number_and_underscore();
    return {1, 1};
  }

  PartSize template_arguments() {
    expect("I");
    PartSize size{2, 0};
    PartSize largest;
    while (!failed_ && !accept("E")) {
      // A parameter stands for one element of a pack at a time.
      const bool is_pack = accept("J") || accept("I");
      double count = 0;
      for (; !failed_ && (is_pack ? !accept("E") : count == 0); ++count) {
        const PartSize element = template_argument();
        largest = largest.at_least(element);
        size += element;
      }
      longest_pack_ = std::max(longest_pack_, count);
    }
    largest_argument_ = std::max(largest_argument_, largest.text);
    last_argument_ = largest;
    ends_in_arguments_ = true;
    return size;
  }

  PartSize template_argument() {
    const Level level(*this);
    if (accept("J") || accept("I")) {
      const size_t length = rest_.size();
      const PartSize size = list(&MangledNameReader::template_argument);
      longest_pack_ = std::max(longest_pack_, static_cast<double>(length - rest_.size()));
      return size;
    }
    if (next_is_in("Ty Tn Tt Tp Tk")) return parameter_declaration();
    if (accept("Q") || peek() == 'L') return expression();
    if (!accept("X")) return type();
    const PartSize size = expression();
    expect("E");
    return size;
  }

  PartSize type() {
    const Level level(*this);
    const char kind = peek();
    if (kind == 'r' || kind == 'V' || kind == 'K' || kind == 'F' || next_is_in("Dx Do DO Dw")) return qualified_type();
    if (kind == 'D') return extended_type();
    if (kind == 'S' && peek(1) != 't') {
      PartSize size = substitution();
      return peek() == 'I' ? remember(size += template_arguments()) : size;
    }
    if (kind == 'T') return parameter_type();
    if (is_digit(kind) || kind == 'N' || kind == 'Z' || kind == 'S' || kind == 'L') return remember(name());
    skip(1);
    if (kind == 'u') return remember(identifier());
    if (is_lower_case(kind) && !contains(std::string_view("kpq"), kind)) return word_size;
    PartSize size{2, 0};
    if (kind == 'A') {
      size += dimension();
    } else if (kind == 'M') {
      size += type();
    } else if (kind == 'U') {
      size += identifier();
      if (peek() == 'I') size += template_arguments();
    } else if (!contains(std::string_view("PROCG"), kind)) {
      return fail();
    }
    return remember(size += type());
  }

  PartSize dimension() {
    const PartSize size = peek() == '_' || is_digit(peek()) ? word_size : expression();
    number_and_underscore();
    return size;
  }

  PartSize parameter_type() {
    PartSize size = template_parameter();
    if (peek() != 'I') return remember(size);
    // In `operator T<...>` the arguments are the operator's. The demangler reads them twice to find that out.
    constexpr int max_conversions = 4;
    if (in_conversion_) return ++conversions_ > max_conversions ? fail() : remember(size);
    remember(size);
    return remember(size += template_arguments());
  }

  // All the qualifiers of a type, and a function type after them, count as one part.
  PartSize qualified_type() {
    PartSize size = word_size;
    for (;;) {
      if (accept("DO")) {
        size += list(&MangledNameReader::expression);
      } else if (accept("Dw")) {
        size += list(&MangledNameReader::type);
      } else if (!accept("r") && !accept("V") && !accept("K") && !accept("Dx") && !accept("Do")) {
        break;
      }
    }
    if (!accept("F")) return remember(size += type());
    accept("Y");
    accept("J");
    while (!failed_ && !accept("E") && !accept("RE") && !accept("OE")) size += type();
    return remember(size);
  }

  PartSize extended_type() {
    if (accept("DT") || accept("Dt")) return remember(list(&MangledNameReader::expression));
    if (accept("Dp")) return remember(type().times(repeats_));
    if (accept("Dv")) {
      if (peek() == '_') skip(1);
      PartSize size = dimension();
      return remember(size += type());
    }
    if (!next_is_in("Da Dc Dd De Df Dh Di Dn Ds Du DF")) return fail();
    const bool has_width = peek(1) == 'F';
    skip(2);
    if (has_width) {
      number();
      skip(1);
    }
    return word_size;
  }

  PartSize literal() {
    PartSize size;
    if (accept("_Z") || accept("Z")) {
      size = encoding();
    } else {
      size = type();
      const size_t length = std::min(rest_.find('E'), rest_.size());
      size.text += static_cast<double>(length);
      skip(length);
    }
    expect("E");
    return size;
  }

  PartSize name_in_expression() {
    PartSize size = unqualified_name();
    return peek() == 'I' ? size += template_arguments() : size;
  }

  PartSize expression() {
    const Level level(*this);
    const bool outer = std::exchange(in_conversion_, false);
    PartSize size = word_size;
    size += expression_parts();
    in_conversion_ = outer;
    return size;
  }

  PartSize expression_parts() {
    if (accept("L")) return literal();
    if (peek() == 'T') return template_parameter();
    if (is_digit(peek()) || next_is_in("on")) return name_in_expression();
    if (accept("sr")) {
      const bool is_list = !has_old_scopes_ && (is_digit(peek()) || is_lower_case(peek()));
      PartSize size = is_list ? scopes(false) : type();
      return size += name_in_expression();
    }
    if (peek() == 'f' && (peek(1) == 'p' || (peek(1) == 'L' && is_digit(peek(2))))) {
      if (accept("fpT")) return {};
      skip(rest_.find('_'));
      expect("_");
      return {};
    }
    if (accept("u")) {
      PartSize size = identifier();
      return size += list(&MangledNameReader::template_argument);
    }
    const std::string_view code = rest_.substr(0, 2);
    if (!is_lower_case(peek()) || !is_letter_or_digit(peek(1))) return fail();
    skip(2);
    return operands(code);
  }

  PartSize operands(std::string_view code) {
    if (code == "tr") return {};
    if (code == "sp") return expression().times(repeats_);
    if (code == "sP") return list(&MangledNameReader::template_argument);
    if (code == "st" || code == "ti") return type();
    if (code == "il" || code == "cl") return list(&MangledNameReader::expression);
    PartSize size;
    if (code == "nw" || code == "na") {
      size = list(&MangledNameReader::expression, "_");
      size += type();
      if (accept("E")) return size;
      return size += accept("pi") ? list(&MangledNameReader::expression) : expression();
    }
    if (is_code_in(code, "tl cv dc sc cc rc")) {
      size = type();
      return size +=
             code == "tl" || (code == "cv" && accept("_")) ? list(&MangledNameReader::expression) : expression();
    }
    if (is_code_in(code, "fl fr fL fR")) {
      skip(2);
      size = expression();
      if (code == "fL" || code == "fR") size += expression();
      return size.times(repeats_);
    }
    if (code == "pp" || code == "mm") accept("_");
    size = expression();
    if (is_code_in(code, "ad at aw az co da de dl gs mm ng nt nx pp ps sZ sz te tw")) return size;
    size += expression();
    return code == "qu" || code == "dX" ? size += expression() : size;
  }

  std::string_view rest_;
  double repeats_;
  bool has_old_scopes_;
  bool failed_ = false;
  bool in_conversion_ = false;
  bool ends_in_arguments_ = false;  // of the name that was read last
  int depth_ = 0;
  int conversions_ = 0;
  std::vector<PartSize> substitutions_;
  PartSize last_argument_;       // the largest of the list that was read last
  double largest_argument_ = 0;  // of any list
  double longest_identifier_ = 0;
  double longest_pack_ = 1;
};

}  // namespace

std::optional<uint64_t> demangled_size(std::string_view symbol) {
  if (!symbol.starts_with("_Z")) return std::nullopt;
  for (const bool has_old_scopes : {false, true}) {
    MangledNameReader first(symbol.substr(2), 1, has_old_scopes);
    std::optional<double> size = first.read();
    if (!size) continue;
    if (first.longest_pack() > 1)
      size = MangledNameReader(symbol.substr(2), first.longest_pack(), has_old_scopes).read();
    // This is false too if the arithmetic has left the range of a double.
    constexpr double huge = 1e18;
    return static_cast<uint64_t>(size && *size < huge ? *size : huge);
  }
  return std::nullopt;
}

}  // namespace wheelyard::check
