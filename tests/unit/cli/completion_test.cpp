#include "cli/completion.hpp"

#include "base/io/file.hpp"
#include "unit/cli/fixture.hpp"

namespace wheelyard::cli {
namespace {

std::string answer_to(const std::string& line) {
  SampleProgram sample;
  sample.run("--parse-only");
  return complete_line(sample.usage, "wheelyard " + line);
}

// The first word of each line of the answer.
std::string offers_for(const std::string& line) {
  Strings words;
  for (const std::string& each : split_lines(answer_to(line))) words.push_back(each.substr(0, each.find('\t')));
  return join(words, " ");
}

TEST(Completion, OffersWhatMayComeNext) {
  const std::pair<const char*, const char*> table[] = {
      {"", "words fix stack"},
      {"-v  st", "words stack"},
      {"stack ", "words list show"},
      {"--v", "words --version --verbose"},
      {"fix --v", "words --verbose"},
      {"fix --j", "words --jobs --json"},
      {"fix -w", "words -w"},
      {"fix ", "files"},
      {"fix a.whl --json ", "files"},
      {"fix -- --j", "files"},
      {"fix -w ", "folders"},
      {"fix --wheel-dir=o", "folders"},
      {"fix --mode ", "words fast full"},
      {"fix --mode=fu", "words full"},
      {"fix --mode 'fa", "words fast"},
      {"fix --mode=fast ", "files"},
      {"fix -j ", "words"},
      {"fix -w 'a b' ", "files"},
      {"fix -w a\\ b", "folders"},
      {"fix -w \"a --mode ", "folders"},
      {"stack list --lock ", "files last-green"},
      {"stack list --set ci.max-p", "words ci.max-parallel="},
      {"stack show x ", "words --help --verbose"},
  };
  for (const auto& [line, offers] : table) EXPECT_EQ(offers_for(line), offers) << line;
  EXPECT_EQ(answer_to("fix --js"), "words\n--json\tPrint JSON\n");
}

TEST(Completion, OffersTheCellsAndPackagesOfTheNamedStackFile) {
  const TempDir folder;
  const std::string file = (folder.path() / "my stack.toml").string();
  const std::string command = "stack list -f " + shell_quote(file);
  EXPECT_EQ(offers_for(command + " --only "), "words");
  write_file_atomic(file, R"(format = 1
matrix = { python = ["3.12", "3.13"], platform = ["win_amd64"] }
package = { core.path = ".", plugin.path = "." })");
  const std::pair<const char*, const char*> table[] = {
      {" --only ", "words cp312-win_amd64 cp313-win_amd64"},
      {" --only=cp313", "words cp313-win_amd64"},
      {" --source p", "words plugin="},
  };
  for (const auto& [rest, offers] : table) EXPECT_EQ(offers_for(command + rest), offers) << rest;
}

}  // namespace
}  // namespace wheelyard::cli
