#include "base/process/process.hpp"
#include "unit/stack/fixture.hpp"

namespace wheelyard::stack {
namespace {

std::string output_of(const std::string& shell, const std::string& script, const std::string& value) {
  const TempDir folder;
  write_file_atomic(folder.path() / "matches-a-glob", "");
  Process process;
  process.argv = {shell, "-ec",
                  Template(script).script(script::Shell::bash, {{"source", value}, {"source:a-b", value}}).text};
  process.folder = folder.path();
  return run_checked(process);
}

}  // namespace

TEST(Template, LeavesOtherBracesAlone) {
  const Placeholders values = {{"python", "3.12"}, {"source:a", "/a"}, {"root", "/r"}};
  EXPECT_EQ(Template("{python}{source:a}").text(values), "3.12/a");
  for (const char* same : {"${python}", "${{python}}", "${{ inputs.python }}", "{a,b}", "{}", "{ x; }", "{1}",
                           "{{.Id}}", "{python", "{print $1}", "{\"a\":1}"}) {
    EXPECT_EQ(Template(same).text(values), same);
  }
  EXPECT_EQ(Template("f'{{python}}'").text(values), "f'{python}'");
  EXPECT_THAT(Template("{b} {{c}} {source:a} {b}").names(), ElementsAre("b", "source:a"));
  EXPECT_EQ(Template("{python} {out} {{x}}").partial(values), "3.12 {out} {{x}}");
  EXPECT_EQ(Template("{a}").text({{"a", "{a}"}}), "{a}");
  EXPECT_THAT(test::error_of([&] { Template("{commit}").text(values); }), HasSubstr("only a git source"));
}

TEST(Template, RelativePathsAreUnderTheRoot) {
  const Placeholders values = {{"root", "/r"}, {"sdk", "/sdk"}};
  EXPECT_EQ(Template("env.sh").path(values), "/r/env.sh");
  EXPECT_EQ(Template("{sdk}/env.sh").path(values), "/sdk/env.sh");
  EXPECT_EQ(Template("C:\\env.bat").path(values), "C:\\env.bat");
}

TEST(Template, ValuesReachARealShellAsData) {
  const std::string value = "a  b 'c' \"d\" $(echo ran) `echo ran` $HOME \\n \\ * ; # & | é";
  const Strings scripts = {
      "printf '%s\\n' {source}",
      "printf '%s\\n' {source:a-b}",
      "printf '%s\\n' \"{source}\"",
      "printf '%s\\n' '{source}'",
      "printf '%s\\n' \"$(printf %s {source})\"",
      "printf '%s\\n' \"$(printf %s '{source}')\"",
      "printf '%s\\n' \"`printf %s {source}`\"",
      "# it's a comment\nprintf '%s\\n' {source}",
      ": \\' \"'\" '\"' a#b $((1 << (2))); (printf '%s\\n' {source})",
      "x={source}; printf '%s\\n' \"${x}\"",
      "cat <<END\n{source}\nEND",
      "cat <<'END'\n{source}\nEND",
      "cat <<-\\END\n\t{source}\n\tEND",
      ": <<A <<'B'\nit's\nA\n\"\nB\nprintf '%s\\n' {source}",
      "cat <<END\n$(printf %s {source})\nEND",
  };
  for (const std::string& script : scripts) {
    for (const char* shell : {"sh", "bash"})
      EXPECT_EQ(output_of(shell, script, value), value + "\n") << shell << ": " << script;
  }
  EXPECT_EQ(output_of("bash", "printf %s $'\\'{source}\\t'", value), "'" + value + "\t");
  EXPECT_EQ(output_of("bash", "cat <<< {source}", "a\nb"), "a\nb\n");
  EXPECT_EQ(output_of("sh", "printf '[%s]' {source} {source}/x", ""), "[][/x]");
  EXPECT_EQ(output_of("sh", "echo $(({source} + 1)) {{source}}", "2"), "3 {source}\n");
}

TEST(Template, RefusesWhatAShellCouldNotKeepAsData) {
  const auto fault = [](const char* script, const char* value) {
    return test::error_of([&] { Template(script).script(script::Shell::bash, {{"source", value}}); });
  };
  EXPECT_THAT(fault("cat <<'END'\n{source}\nEND", "a\nEND\nb"), HasSubstr("line break"));
  EXPECT_THAT(fault("cat <<'END'\n{source}\nEND", "END"), HasSubstr("would end"));
  EXPECT_THAT(fault("echo $(({source}))", "a[1]"), HasSubstr("not a number"));
}

}  // namespace wheelyard::stack
