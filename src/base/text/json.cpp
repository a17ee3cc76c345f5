#include "base/text/json.hpp"

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "base/limit.hpp"

namespace wheelyard {
namespace {

constexpr int max_json_depth = 100;

// Builds a value in linear time. Json::parse searches an object for each new key, and copies its members as it grows.
class JsonBuilder final : public nlohmann::json_sax<Json> {
 public:
  explicit JsonBuilder(std::string_view what) : what_(what) {}

  Json result() { return std::move(open_.front().values.front()); }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
  bool string(string_t& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }  // JSON text has none
  bool start_object(size_t /*size*/) override { return start(); }
  bool start_array(size_t /*size*/) override { return start(); }

  bool key(string_t& name) override {
    open_.back().keys.push_back(std::move(name));
    return true;
  }

  bool end_array() override { return add(finish().values); }

  // A repeated key keeps its first place and takes its last value.
  bool end_object() override {
    Container read = finish();
    Json::object_t members;
    members.reserve(read.keys.size());
    std::map<std::string_view, Json*> places;
    for (size_t i = 0; i < read.keys.size(); ++i) {
      Json*& place = places[read.keys[i]];
      if (place == nullptr) place = &members.emplace_back(read.keys[i], nullptr).second;
      *place = std::move(read.values[i]);
    }
    return add(std::move(members));
  }

  bool parse_error(size_t /*offset*/, const std::string& /*token*/, const Json::exception& error) override {
    constexpr size_t longest = 400;  // the message quotes the last token, which can be the whole text
    throw Error(std::string(what_) +
                " is not valid JSON: " + std::string(std::string_view(error.what()).substr(0, longest)));
  }

 private:
  struct Container {
    std::vector<std::string> keys;
    Json::array_t values;
  };

  bool add(Json value) {
    open_.back().values.push_back(std::move(value));
    return true;
  }

  bool start() {
    open_.emplace_back();
    return true;
  }

  Container finish() {
    Container last = std::move(open_.back());
    open_.pop_back();
    return last;
  }

  std::string_view what_;
  std::vector<Container> open_ = std::vector<Container>(1);  // the first receives the whole value
};

}  // namespace

void check_json_depth(std::string_view text, std::string_view what) {
  int64_t depth = 0;
  bool in_string = false;
  bool escaped = false;
  for (const char c : text) {
    if (in_string) {
      in_string = escaped || c != '"';
      escaped = !escaped && c == '\\';
    } else if (c == '"') {
      in_string = true;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if ((c == '[' || c == '{') && ++depth > max_json_depth) {
      throw limit_error(std::string(what) + " is nested more than " + std::to_string(max_json_depth) + " deep");
    }
  }
}

Json parse_json(std::string_view text, std::string_view what) {
  check_json_depth(text, what);
  JsonBuilder builder(what);
  Json::sax_parse(text, &builder);
  return builder.result();
}

Json json_or_null(std::string_view text) {
  try {
    return parse_json(text, "it");
  } catch (const Error&) {
    return nullptr;
  }
}

std::string dump_json(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace) + (indent < 0 ? "" : "\n");
}

}  // namespace wheelyard
