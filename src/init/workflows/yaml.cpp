#include "init/workflows/yaml.hpp"

#include <yaml.h>

#include <map>
#include <utility>

#include "base/limit.hpp"
#include "base/text/json.hpp"

namespace wheelyard::init {
namespace {

// What is needed of one of libyaml's events.
struct YamlEvent {
  yaml_event_type_t type = YAML_NO_EVENT;
  uint32_t line = 0;
  std::string anchor;
  std::string text;
  bool is_plain = false;
};

class YamlReader {
 public:
  YamlReader(std::string_view text, std::string name) : name_(std::move(name)) {
    if (yaml_parser_initialize(&parser_) == 0) throw Error("there is not enough memory to read YAML");
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.empty() ? "" : text.data()),
                                 text.size());
  }
  ~YamlReader() { yaml_parser_delete(&parser_); }
  YamlReader(const YamlReader&) = delete;
  YamlReader& operator=(const YamlReader&) = delete;

  stack::Node read_document() {
    next();
    return next().type == YAML_DOCUMENT_START_EVENT ? read(next(), 0) : stack::Node();
  }

 private:
  struct Anchored {
    stack::Node node;
    size_t size = 0;
  };

  YamlEvent next() {
    yaml_event_t event;
    if (yaml_parser_parse(&parser_, &event) == 0) {
      throw Error("line " + std::to_string(parser_.problem_mark.line + 1) +
                  " is not YAML: " + (parser_.problem != nullptr ? parser_.problem : "it cannot be read"));
    }
    const auto text = [](const yaml_char_t* bytes) { return bytes ? reinterpret_cast<const char*>(bytes) : ""; };
    YamlEvent copy{event.type, static_cast<uint32_t>(event.start_mark.line + 1)};
    if (event.type == YAML_ALIAS_EVENT) copy.anchor = text(event.data.alias.anchor);
    if (event.type == YAML_SEQUENCE_START_EVENT) copy.anchor = text(event.data.sequence_start.anchor);
    if (event.type == YAML_MAPPING_START_EVENT) copy.anchor = text(event.data.mapping_start.anchor);
    if (event.type == YAML_SCALAR_EVENT) {
      copy.anchor = text(event.data.scalar.anchor);
      copy.text.assign(text(event.data.scalar.value), event.data.scalar.length);
      copy.is_plain = event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    }
    yaml_event_delete(&event);
    return copy;
  }

  // Aliases of aliases multiply.
  void count(size_t size) {
    constexpr size_t largest = 10'000'000;
    size_ += size;
    if (size_ > largest) throw limit_error("it takes more than " + human_size(largest) + " with its aliases");
  }

  static size_t depth_of(const stack::Node& node) {
    size_t deepest = 0;
    for (const stack::Node& child : node.children) deepest = std::max(deepest, depth_of(child) + 1);
    return deepest;
  }

  static void check_depth(size_t depth) {
    constexpr size_t deepest = 64;
    if (depth > deepest) throw limit_error("it is nested more than " + std::to_string(deepest) + " deep");
  }

  static void set_scalar(const YamlEvent& event, stack::Node& node) {
    node.kind = stack::Node::Kind::string;
    node.text = event.text;
    if (!event.is_plain) return;
    const std::string word = to_lower(event.text);
    if (word == "true" || word == "false") {
      node.kind = stack::Node::Kind::boolean;
      node.boolean = word == "true";
    } else if (word.empty() || word == "~" || word == "null") {
      node = {stack::Node::Kind::other, node.origin};
    } else if (json_or_null(word).is_number()) {
      node.kind = stack::Node::Kind::other;
    }
  }

  stack::Node read(const YamlEvent& event, size_t depth) {
    check_depth(depth);
    if (event.type == YAML_ALIAS_EVENT) {
      const auto found = anchors_.find(event.anchor);
      if (found == anchors_.end()) throw Error("the alias *" + event.anchor + " has no anchor");
      count(found->second.size);
      check_depth(depth + depth_of(found->second.node));
      return found->second.node;
    }
    const size_t before = size_;
    count(sizeof(stack::Node) + event.text.size());
    stack::Node node{stack::Node::Kind::table, {name_, event.line}};
    if (event.type == YAML_SCALAR_EVENT) {
      set_scalar(event, node);
    } else if (event.type == YAML_SEQUENCE_START_EVENT) {
      node.kind = stack::Node::Kind::array;
      for (YamlEvent item = next(); item.type != YAML_SEQUENCE_END_EVENT; item = next())
        node.children.push_back(read(item, depth + 1));
    } else {
      for (YamlEvent key = next(); key.type != YAML_MAPPING_END_EVENT; key = next()) {
        std::string name = read(key, depth + 1).text;
        stack::Node& child = node.children.emplace_back(read(next(), depth + 1));
        child.key = std::move(name);
        child.origin.line = key.line;
      }
    }
    if (event.anchor.empty()) return node;
    const size_t size = size_ - before;
    count(size);
    anchors_[event.anchor] = {node, size};
    return node;
  }

  std::string name_;
  yaml_parser_t parser_{};
  std::map<std::string, Anchored> anchors_;
  size_t size_ = 0;
};

}  // namespace

stack::Node parse_yaml(std::string_view text, const std::string& name) {
  return YamlReader(text, name).read_document();
}

}  // namespace wheelyard::init
