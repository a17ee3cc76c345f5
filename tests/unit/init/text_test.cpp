#include <gtest/gtest.h>

#include "init/project.hpp"
#include "init/toml_text.hpp"

namespace wheelyard::init {

TEST(SetupPy, GivesAnArgumentOnlyIfItIsCertain) {
  const std::pair<const char*, const char*> cases[] = {
      {"setup(name='a')", "a"},
      {"NAME = \"a\"\nsetuptools.setup(\n  version='1',  # name='b'\n  name=NAME,\n)", "a"},
      {"setup(ext_modules=[Extension(name='b')], name='a')", "a"},
      {"'''setup(name='b')'''\nsetup(name='a')", "a"},
      {"setup(name='a' + suffix)", ""},
      {"setup(name=name_of())", ""},
      {"other(name='a')", ""},
      {"setup(name='a", ""},
  };
  for (const auto& [script, name] : cases) EXPECT_EQ(setup_argument(script, "name"), name) << script;
}

TEST(TomlText, IsReadBackUnchanged) {
  for (const char* text :
       {"", "a.b", "a\\b", "\"", "'\"", "a'''\"b", "\na\n\tb\n", "a\nb'", "\x01\x7f\r\n", "\xc3\xa9"}) {
    const stack::Node table = stack::parse_document(toml_key(text) + " = " + toml_string(text), "f");
    EXPECT_EQ(table.children.at(0).key, text);
    EXPECT_EQ(table.children.at(0).text, text);
  }
  const Strings long_list(30, "an item");
  EXPECT_EQ(stack::parse_document("a = " + toml_list(long_list), "f").child("a")->strings(), long_list);
}

}  // namespace wheelyard::init
