// The INI reader, compared with Python's configparser.

#include "packaging/ini.hpp"

#include <gtest/gtest.h>

#include <random>

#include "base/process/process.hpp"
#include "base/text/json.hpp"

namespace wheelyard::packaging {
namespace {

// For each text its sections, or null if configparser refuses it.
Json read_with_configparser(const Strings& texts) {
  constexpr const char* script = R"(
import configparser, io, json, sys
def read(text):
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_file(io.StringIO(text, newline=None))
    except configparser.Error:
        return None
    return {name: dict(parser.items(name)) for name in parser.sections()}
json.dump([read(text) for text in json.load(sys.stdin.buffer)], sys.stdout)
)";
  return parse_json(run_checked({.argv = {python_program, "-c", script}, .input = dump_json(texts)}), "the output");
}

// Returns how many of the texts configparser accepts.
size_t expect_same_as_configparser(const Strings& texts) {
  const Json expected = read_with_configparser(texts);
  size_t accepted = 0;
  for (size_t i = 0; i < texts.size(); ++i) {
    const IniFile read = parse_ini(texts[i]);
    if (expected.at(i).is_null()) continue;
    EXPECT_EQ(read, expected[i].get<IniFile>()) << dump_json(texts[i]);
    ++accepted;
  }
  return accepted;
}

}  // namespace

TEST(Ini, AgreesWithConfigparserOnATable) {
  const Strings texts = {
      "",
      "[global]\n  index-url = https://a.invalid\n  timeout = 5\n",
      "  [global]\n\tKey: a = b\n\t\tmore\n\tother=c:d",
      "[a]\nlinks =\n  one\n\n  # a comment\n; another\n    two\n\n\nnext = 1\n",
      "[a]\nkey = value # is not a comment ; nor this\nempty =\n",
      "[a]\nkey = 1\n  [not a section]\n[b] trailing text\n  key = 2\n",
      "[a]\nkey = 1\nkey = 2\n[b]\n[a]\nother = 3\n",
      "[a]\nkey = own\n[DEFAULT]\nkey = shared\nother = shared\n[b]\n[default]\n",
      "[a]\r\nkey = 1\r\n  2\r[b]\rkey = caf\xc3\xa9 %(x)s\r",
      "[profile ci]\ns3 =\n  addressing_style = path\nrole_arn = arn:aws:iam::1:role/ci\n",
      "[ a ]\n[] = 1\n[b = 2\n[c]d]\n",
  };
  EXPECT_EQ(expect_same_as_configparser(texts), texts.size());
}

TEST(Ini, AgreesWithConfigparserOnRandomFiles) {
  std::mt19937 random(1);
  const auto pick = [&](const Strings& choices) { return choices[random() % choices.size()]; };
  Strings texts(3000);
  for (std::string& text : texts) {
    text = pick({"[a]\n", " [b]\n", "[DEFAULT]\n"});
    for (size_t lines = random() % 10; lines > 0; --lines) {
      text += pick({"", "", "", " ", "  ", "\t", "    "});
      text += pick({"", "# c", "; c", "[a]", "[b]", "[DEFAULT]", "k=", "k = v", "K: w", "a_b =x", "a b\t: c", "word"});
      text += pick({"", "", "", " ", "=", ":y", " # z", "]"});
      text += pick({"\n", "\n", "\r\n", "\r"});
    }
  }
  EXPECT_GT(expect_same_as_configparser(texts), texts.size() / 3);
}

TEST(Ini, SkipsWhatConfigparserRefuses) {
  EXPECT_EQ(parse_ini("early = 1\n[a]\nword\n= 2\nkey = 3"), (IniFile{{"a", {{"key", "3"}}}}));
  EXPECT_EQ(parse_ini("\xef\xbb\xbf[a]\nkey = 1"), (IniFile{{"a", {{"key", "1"}}}}));
}

TEST(Ini, DoesNotCopyManyDefaultsIntoManySections) {
  std::string text = "[DEFAULT]\n";
  for (int i = 0; i < 30'000; ++i) text += std::to_string(i) + "=\n";
  for (int i = 0; i < 30'000; ++i) text += "[" + std::to_string(i) + "]\n";
  EXPECT_THROW(parse_ini(text), Error);
}

TEST(Ini, ALaterOptionWinsHoweverItIsSpelt) {
  IniFile options;
  read_ini("[a]\nkept = 1\nfind-links = 1\n", options);
  read_ini("[a]\nFind_Links = 2\nindex_url = 1\nindex-url = 2\n", options);
  EXPECT_EQ(options, (IniFile{{"a", {{"kept", "1"}, {"find-links", "2"}, {"index-url", "2"}}}}));
}

}  // namespace wheelyard::packaging
