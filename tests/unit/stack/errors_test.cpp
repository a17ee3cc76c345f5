#include "unit/stack/fixture.hpp"

namespace wheelyard::stack {
namespace {

struct BadFile {
  std::string text;
  std::string message;
  std::string hint;
};

void expect_faults(const std::string& before, const std::string& after, const std::vector<BadFile>& files) {
  for (const BadFile& file : files) {
    const std::string fault = fault_in(before + file.text + "\n" + after);
    EXPECT_THAT(fault, HasSubstr(file.message)) << file.text;
    EXPECT_THAT(fault.substr(std::min(fault.find("\nhint: "), fault.size())), HasSubstr(file.hint)) << file.text;
  }
}

}  // namespace

TEST(Errors, NameTheLineAndTheNearestKey) {
  expect_faults("", one_package,
                {
                    {"[matrix]\npyhton = ['3.12']", "/project/w.toml:3: unknown key 'matrix.pyhton'", "'python'"},
                    {"[matirx]", "w.toml:2: unknown key 'matirx'", "'matrix'"},
                    {"[packages.b]", "unknown key 'packages'", "'package'"},
                    {"[build]\ncompiler_cache = 'ccache'", "'build.compiler_cache'", "'compiler-cache'"},
                    {"[tests.x]\nimport = ['a']", "unknown key 'tests.x.import'", "'imports'"},
                    {"[[override]]\nselekt = '*'", "w.toml:3: unknown key 'override.selekt'", "'select'"},
                    {"[publish.x]\nto = 'o'\nwhen = { brunch = 'a' }", "'publish.x.when.brunch'", "'branch'"},
                    {"[package.b]\nimports = ['a']", "'package.b.imports'", "'test.imports'"},
                    {"[variant.rocm7.2]", "unknown key 'variant.rocm7.2'", "quoted"},
                    {"'build.image' = 'x'", "unknown key", ""},
                });
}

TEST(Errors, AnUnquotedPythonIsShownAsWritten) {
  expect_faults(
      "", one_package,
      {
          {"[matrix]\npython = [3.10]", "w.toml:3: matrix.python takes text, and 3.10 is", "quote it: \"3.10\""},
          {"[matrix]\npython = 3.10 # old", "3.10 is not quoted", "\"3.10\""},
          {"matrix = { exclude = 'é€', python = ['3.9', 3.10] }", "3.10 is not quoted", "\"3.10\""},
          {"env = { USE_XPU = 1 }", "1 is not quoted", "\"1\""},
      });
}

TEST(Errors, ValuesOfTheWrongTypeOrForm) {
  expect_faults(one_package, "",
                {
                    {"dated = 'no'", "w.toml:4: package.a.dated must be true or false", "quotes"},
                    {"build.timeout = 90", "duration", "\"90m\""},
                    {"build.timeout = '90'", "duration", "\"90m\""},
                    {"commit-label = 41", "from 0 to 40", ""},
                    {"pin-needs = 'exakt'", "not one of exact, public, none", "'exact'"},
                    {"build.command = ['a']", "not a list", "brackets"},
                    {"test = 'pytest'", "package.a.test must be a table", "test.command"},
                    {"repair = false", "must be a table", "repair.enabled"},
                    {"env = { 'A B' = '1' }", "'A B' is not the name of a variable", ""},
                    {"local-version = '+xpu'", "local version label", "without the +"},
                    {"version = 'one'", "'one'", ""},
                    {"add-requires = ['a b c']", "a b c", ""},
                    {"subdirectory = '../x'", "inside the source", ""},
                    {"build.mounts = ['a:b']", "not a mount", "HOST"},
                    {"activate = ['']", "empty string", ""},
                    {"sdk.sha256 = 'abc'", "SHA-256", ""},
                    {"[cache]\nmax-size = '20'", "size with its unit", "GiB"},
                    {"[ci]\nschedule = 'daily'", "cron", "five fields"},
                });
}

TEST(Errors, Placeholders) {
  expect_faults(
      one_package, "",
      {
          {"test.command = 'x {sorce}'", "w.toml:4: package.a.test.command: unknown placeholder {sorce}", "{source}"},
          {"test.command = \"awk '{print}'\"", "unknown placeholder {print}", "{{print}}"},
          {"test.command = '{source:b}'", "'b' is not a package of this stack", "'a'"},
          {"build.image = 'x:{commit}'", "{commit} has no value in this key", "{variant}"},
          {"build.command = '{wheel}'", "{wheel} has no value in this key", "{out}"},
      });
}

TEST(Errors, KeysThatDisagree) {
  expect_faults(one_package, "",
                {
                    {"git = 'x'", "w.toml:4: 'path' and 'git' are two sources", ""},
                    {"ref = 'main'", "'ref' does nothing for a 'path' source", "git"},
                    {"[package.b]", "w.toml:4: package 'b' in cp312-", "path, git, sdist"},
                    {"[package.A]\npath = '.'", "name the same project", ""},
                    {"[package.'../b']", "not a valid name", ""},
                    {"generated.command = 'x'", "w.toml:4: package 'a'", "generated.files"},
                    {"build.output = 'x'", "needs build.command", ""},
                    {"sdk.url = 'https://example.org/x'", "needs sdk.sha256", ""},
                    {"test.needs-hardware = true", "no probe", ""},
                    {"secrets = 'T'\npass-env = 'T'", "in both", ""},
                    {"[variant.xup]\n[matrix]\nvariant = ['xpu']", "w.toml:4: the variant 'xup'", "'xpu'"},
                    {"[matrix]\npython = ['3.9', '3.9']", "twice", ""},
                    {"[matrix]\npython = []", "is empty", ""},
                    {"[matrix]\nexclude = '*'", "leaves no cell", ""},
                    {"[override]\nselect = '*'", "list of tables", "[[override]]"},
                    {"[image.x]\npush = true", "no 'dockerfile'", ""},
                    {"[image.x]\ndockerfile = 'D'\npush = true", "no 'repository'", ""},
                    {"[publish.x]", "'to' is missing", "s3://"},
                    {"[publish]\nto = 'x'", "must be a table", "[publish.NAME]"},
                    {"[publish.x]\nto = 'https://example.org'", "no kind of destination", "pypi+URL"},
                    {"[publish.x]\nto = 'o'\non-existing = 'overwrite'", "only anaconda://", "--respin"},
                    {"[publish.x]\nto = 'pypi'\nkeep = 3", "'keep' is for", ""},
                    {"[publish.x]\nto = 'o'\nacl = 'private'", "are for s3://", ""},
                    {"[ci.inputs.x]\nset = 'sdk.ulr'", "w.toml:4: ci.inputs.x", "'url'"},
                    {"[[ci.before]]\nrun = 'echo ${{ github.head_ref }}'", "expression in 'run'", "env"},
                    {"[[ci.after]]\nname = 'x'", "either 'uses' or 'run'", ""},
                });
  expect_faults("", one_package,
                {{"needs = ['a']", "cannot stand at the top level", "[package.NAME]"},
                 {"python = ['3.12']", "cannot stand at the top level", "[matrix]"}});
}

TEST(Errors, SyntaxAndEncoding) {
  expect_faults(one_package, "",
                {
                    {"ref = main", "w.toml:4: not valid TOML", "quoted"},
                    {"ref = “main”", "w.toml:4: not valid TOML", "typographic"},
                    {R"(activate = ["C:\Program Files\x.bat"])", "not valid TOML", "single quotes"},
                    {"path = 'b'", "not valid TOML", "written once"},
                    {"# caf\xe9", "w.toml:4: this line is not UTF-8", "UTF-8"},
                });
  EXPECT_THAT(test::error_of([] {
                parse_stack(std::string("\xff\xfe"
                                        "f\0",
                                        4),
                            "w.toml");
              }),
              HasSubstr("UTF-16"));
}

TEST(Errors, TheFormatIsCheckedFirst) {
  const auto fault = [](const char* text) { return test::error_of([&] { parse_stack(text, "w.toml"); }); };
  EXPECT_THAT(fault(""), HasSubstr("w.toml: the key 'format' is missing"));
  EXPECT_THAT(fault("novelty = 1\nformat = 2"), AllOf(HasSubstr("w.toml:2: format 2 is newer"), HasSubstr("upgrade")));
  EXPECT_THAT(fault("format = '1'"), HasSubstr("must be the number 1"));
  EXPECT_THAT(fault("format = 1"), HasSubstr("no package"));
  EXPECT_THROW(load_stack("/no/such/wheelyard.toml"), UsageError);
}

TEST(Errors, AByteOrderMarkAndCrlfChangeNothing) {
  const std::string clean = "format = 1\n[package.a]\npath = '.'\nbuild.command = '''\none\ntwo\n'''\n";
  const std::string saved = "\xef\xbb\xbf" + replace_all(clean, "\n", "\r\n");
  const Stack stack = parse_stack(saved, "w.toml", {.python = "3.12"});
  EXPECT_EQ(stack.resolve(stack.cells[0]).at("a").build.command.written(), "one\ntwo\n");
  EXPECT_THAT(test::error_of([&] { parse_stack(saved + "python = [3.10]\r\n", "w.toml"); }),
              AllOf(HasSubstr("w.toml:8:"), HasSubstr("\"3.10\"")));
}

// Whatever is cut from a valid file, the result is a stack or an error of usage.
TEST(Errors, EveryTruncationIsHandled) {
  const std::string text = R"(format = 1
matrix = { python = ["3.12"], variant = ["x"] }
[package.a]
git = "https://example.org/a"
tests.t = { image = "i:{arch}", timeout = "1h", mounts = ["a:/b:ro"] }
[[override]]
select = "cp3{11,12}-*"
)";
  size_t loaded = 0;
  for (size_t length = 0; length <= text.size(); ++length) {
    try {
      const Stack stack = parse_stack(text.substr(0, length), "w.toml");
      loaded += stack.resolve(stack.cells[0]).packages.size();
    } catch (const UsageError& error) {
      EXPECT_THAT(error.what(), HasSubstr("w.toml"));
    }
  }
  EXPECT_GE(loaded, 4U);
}

TEST(Errors, ASetIsCheckedLikeTheFile) {
  EXPECT_THAT(fault_in(one_package + "[image.x]\ndockerfile = 'D'\npush = false", with_sets({"image.x.push=true"})),
              HasSubstr("no 'repository'"));
  EXPECT_THAT(fault_in(one_package, with_sets({"ci.install=echo ${{ inputs.x }}"})), HasSubstr("an expression"));
}

TEST(Errors, ASelectorForPyPyFitsAMatrixWithoutPythons) {
  EXPECT_EQ(stack_of(one_package + "[[override]]\nselect = 'pp311-*'\nenv.A = '1'").warnings, Strings{});
}

// `init` shows the cause alone, because the file and line are those of a trial file.
TEST(Errors, TheCauseHasNoPlace) {
  const std::pair<std::string, std::string> cases[] = {
      {"colour = 1", "unknown key 'package.a.colour'"},
      {"dated = 1", "package.a.dated must be true or false"},
      {"repair.plat = 'x'", "repair.plat 'x' is not a Linux platform tag"}};
  for (const auto& [line, cause] : cases) {
    try {
      first_cell(one_package + line);
      ADD_FAILURE() << line;
    } catch (const Error& error) {
      EXPECT_EQ(error.cause(), cause);
      EXPECT_THAT(error.what(), ::testing::StartsWith("/project/w.toml:4: "));
    }
  }
}

}  // namespace wheelyard::stack
