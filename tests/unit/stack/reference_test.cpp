// docs/stack-file.md against the key table, and every stack file of the docs against the parser.

#include <set>

#include "base/io/file.hpp"
#include "stack/keys.hpp"
#include "unit/stack/fixture.hpp"

namespace wheelyard::stack {
namespace {

std::string type_name(const Key& key) {
  switch (key.type) {
    case Type::boolean:
      return "boolean";
    case Type::integer:
      return "integer";
    case Type::duration:
      return "duration";
    case Type::size:
      return "size";
    case Type::string:
      return "string";
    case Type::table:
      return "table";
    case Type::table_of_lists:
      return "table of lists";
    default:
      return "list";
  }
}

fs::path repository_root() {
  return fs::absolute(__FILE__).lexically_normal().parent_path().parent_path().parent_path().parent_path();
}

std::string reference_row(const Key& key) {
  std::string summary = key.summary;
  if (!key.choices.empty()) summary += " Values: `" + join(key.choices, "`, `") + "`.";
  const char* place = key.scope == Scope::package ? " ¹" : key.scope == Scope::nested ? " ²" : "";
  const std::string name = replace_all(replace_all(key.path, "*", "NAME"), "[]", "");
  return "| `" + name + "`" + place + " | " + type_name(key) + " | " + summary + " |";
}

// The page lists these once: `test` has the keys of `build`, and `ci.after` those of `ci.before`.
bool repeats_another(const Key& key) {
  const Key* twin = key.path.starts_with("test.") ? find_key("build." + key.path.substr(5), KeyKind::setting) : nullptr;
  return key.path.starts_with("ci.after") || (twin != nullptr && twin->summary == key.summary);
}

}  // namespace

TEST(Reference, HasExactlyTheKeysOfTheTable) {
  std::set<std::string> rows;
  bool in_key_table = false;
  for (const std::string& line : split_lines(read_file(repository_root() / "docs/stack-file.md"))) {
    in_key_table = line.starts_with("| Key | Type |") || (in_key_table && line.starts_with('|'));
    if (in_key_table && line.starts_with("| `")) rows.insert(line);
  }
  for (const Key& key : all_keys()) {
    if (!repeats_another(key) && rows.erase(reference_row(key)) == 0)
      ADD_FAILURE() << "missing:\n" << reference_row(key);
  }
  EXPECT_EQ(rows, std::set<std::string>());
}

TEST(Reference, NamesEveryPlaceholder) {
  const std::string page = read_file(repository_root() / "docs/stack-file.md");
  for (const Fill fill : {Fill::wheel, Fill::installer}) {
    for (const std::string& name : placeholders_of(fill)) {
      EXPECT_NE(page.find("`{" + name + (name.ends_with(':') ? "NAME" : "") + "}`"), page.npos) << name;
    }
  }
}

// A block without `format` is part of a file, and gets what it lacks.
TEST(Reference, EveryTomlBlockOfTheDocsIsValid) {
  std::vector<fs::path> pages = {repository_root() / "README.md"};
  for (const auto& entry : fs::recursive_directory_iterator(repository_root() / "docs")) pages.push_back(entry.path());
  size_t blocks = 0;
  for (const fs::path& page : pages) {
    if (page.extension() != ".md" || !fs::exists(page)) continue;
    const std::string text = read_file(page);
    for (size_t start = text.find("```toml\n"); start != text.npos; start = text.find("```toml\n", start + 1)) {
      std::string block = text.substr(start + 8, text.find("```", start + 8) - start - 8);
      if (block.find("[tool.") != block.npos || block.find("[build-system]") != block.npos) continue;
      if (block.find("package.") == block.npos) block += one_package;
      EXPECT_EQ(fault_in(replace_all(block, "format = 1", "")), "(no error)") << page << "\n" << block;
      ++blocks;
    }
  }
  EXPECT_GE(blocks, 5U);
}

}  // namespace wheelyard::stack
