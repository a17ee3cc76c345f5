#include "cli/completion.hpp"

#include "base/error.hpp"
#include "stack/keys.hpp"
#include "stack/stack.hpp"

namespace wheelyard::cli {
namespace {

// Splits a line as a shell would. The last word is the one under the cursor: it may be empty, or have an open quote.
Strings shell_words(const std::string& line) {
  Strings words = {""};
  char quote = 0;
  bool started = false;
  for (size_t i = 0; i < line.size(); ++i) {
    const char next = line[i];
    const bool separates = quote == 0 && (next == ' ' || next == '\t' || next == '\n');
    if (separates) {
      if (started) words.emplace_back();
    } else if (next == '\\' && quote != '\'') {
      if (++i < line.size()) words.back() += line[i];
    } else if (quote == 0 ? next == '\'' || next == '"' : next == quote) {
      quote = quote == 0 ? next : '\0';
    } else {
      words.back() += next;
    }
    started = !separates;
  }
  return words;
}

class Completer {
 public:
  Completer(const Usage& program, Strings words) : program_(program), command_(&program), current_word_(words.back()) {
    for (size_t i = 1; i + 1 < words.size(); ++i) consume_word(words[i]);
    if (pending_option_ == nullptr && is_flag(current_word_) && contains(current_word_, '=')) {
      pending_option_ = find_option(current_word_.substr(0, current_word_.find('=')));
      current_word_.erase(0, current_word_.find('=') + 1);
    }
  }

  std::string answer() {
    if (pending_option_ != nullptr) {
      offer_values(*pending_option_);
    } else if (!is_flag(current_word_) && !command_->commands.empty()) {
      for (const Usage& command : command_->commands) offer(command.name, command.summary);
    } else if (const OptionUsage* argument = is_flag(current_word_) ? nullptr : next_argument()) {
      offer_values(*argument);
    } else {
      offer_flags();
    }
    return shell_offers_ + "\n" + offers_;
  }

 private:
  bool is_flag(const std::string& word) const { return !after_double_dash_ && word.starts_with('-'); }

  const OptionUsage* find_option(const std::string& flag) const {
    return find_first(command_->options, [&](const OptionUsage& each) { return contains(each.flags, flag); });
  }

  const OptionUsage* next_argument() const {
    const std::vector<OptionUsage>& arguments = command_->arguments;
    if (arguments_given_ < arguments.size()) return &arguments[arguments_given_];
    return !arguments.empty() && arguments.back().takes_rest ? &arguments.back() : nullptr;
  }

  void consume_word(const std::string& word) {
    if (pending_option_ != nullptr) {
      if (contains(pending_option_->flags, "--file")) stack_file_ = word;
      pending_option_ = nullptr;
    } else if (word == "--") {
      after_double_dash_ = true;
    } else if (is_flag(word)) {
      const size_t equals = word.find('=');
      const OptionUsage* option = find_option(word.substr(0, equals));
      if (option == nullptr || option->value.empty()) return;
      pending_option_ = option;
      if (equals != std::string::npos) consume_word(word.substr(equals + 1));
    } else if (const Usage* command = find_by(command_->commands, &Usage::name, word)) {
      command_ = command;
    } else {
      ++arguments_given_;
    }
  }

  void offer(const std::string& word, const std::string& description = {}) {
    if (word.starts_with(current_word_)) offers_ += word + "\t" + description + "\n";
  }

  void offer_flags() {
    for (const OptionUsage& option : command_->options) {
      for (const std::string& flag : option.flags) {
        if (flag.starts_with("--") || flag == current_word_) offer(flag, option.help);
      }
    }
    for (const OptionUsage& option : program_.options) {
      const std::string& flag = option.flags.back();
      if (command_ != &program_ && flag != "--version") offer(flag, option.help);
    }
  }

  // An empty stack if the file is bad. Completion stays silent, and running the command will report what is wrong.
  stack::Stack read_stack() const {
    try {
      return stack::load_stack(stack_file_);
    } catch (const Error&) {
      return {};
    }
  }

  void offer_all(const Strings& words, const std::string& suffix = {}) {
    for (const std::string& word : words) offer(word + suffix);
  }

  void offer_keys() {
    for (const stack::Key& key : stack::all_keys()) {
      if (key.path == "format" || key.path.find_first_of("*[") != std::string::npos) continue;
      offer(key.path + (key.type == stack::Type::table ? "." : "="), key.summary);
    }
  }

  void offer_values(const OptionUsage& option) {
    const std::string name = option.flags.empty() ? option.value : option.flags.back();
    if (name == "--only" || name == "CELL") return offer_all(mapped(read_stack().cells, &stack::Cell::id));
    if (name == "--package" || name == "PACKAGE") return offer_all(read_stack().packages);
    if (name == "--source") return offer_all(read_stack().packages, "=");
    if (name == "--set") return offer_keys();
    for (const std::string& value : split(option.value, '|')) {
      if (contains(Strings{"DIR", "DEST", "INDEX"}, value)) shell_offers_ = "folders";
      if (contains(Strings{"FILE", "PATH", "WHEEL", "OLD", "NEW"}, value)) shell_offers_ = "files";
      if (glob_match("[a-z]*", value)) offer(value);
    }
  }

  const Usage& program_;
  const Usage* command_;
  std::string current_word_;
  const OptionUsage* pending_option_ = nullptr;  // the flag whose value comes next
  size_t arguments_given_ = 0;
  bool after_double_dash_ = false;
  std::string stack_file_ = "wheelyard.toml";
  std::string shell_offers_ = "words";
  std::string offers_;
};

}  // namespace

std::string complete_line(const Usage& program, const std::string& line) {
  return Completer(program, shell_words(line)).answer();
}

}  // namespace wheelyard::cli
