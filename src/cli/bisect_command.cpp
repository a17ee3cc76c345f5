#include "base/error.hpp"
#include "base/io/console.hpp"
#include "base/io/log.hpp"
#include "base/os/interrupt.hpp"
#include "bisect/output.hpp"
#include "cli/stack_flags.hpp"

namespace wheelyard::cli {
namespace {

struct BisectFlags {
  StackFlags stack;
  bisect::Question question;
  std::string last_stage = "test";
  Strings tests;
  bool json = false;
};

int bisect_and_print(const BisectFlags& flags) try {
  if (!flags.tests.empty() && flags.last_stage != "test") {
    throw UsageError("--test does nothing with --until " + flags.last_stage, "leave out one of them");
  }
  stack::Request request = make_request(flags.stack);
  request.stages = {.check = flags.last_stage != "build", .test = flags.last_stage == "test", .conda = false};
  request.tests = flags.tests;

  const InterruptScope interrupts;
  const bisect::Answer answer = bisect::find_break(std::move(request), flags.question);
  console::print(flags.json ? answer_json(answer) : "\n" + answer_text(answer));
  return answer.is_exact() ? 0 : 1;
} catch (const Interrupted&) {
  console::message("the same command resumes the search");
  throw;
} catch (const Error& error) {
  throw Error(mask_secrets(error.what()), mask_secrets(error.hint()), error.exit_code());
}

}  // namespace

void add_bisect_command(Command& program) {
  Command command = program.subcommand("bisect", "Find the upstream commit or version that broke the stack");
  BisectFlags& flags = command.action(bisect_and_print);
  command.option("PACKAGE", flags.question.package, "The upstream package, from git or an index").required();
  command.option("--good REF", flags.question.good, "A ref or version that works (default: the last green lock's)");
  command.option("--bad REF", flags.question.bad, "One that does not (default: what the stack asks for now)");
  command.option("--until", flags.last_stage, "The last stage to try at each point (default: test)")
      .choices({"build", "check", "test"});
  command.option("--test NAME", flags.tests, "Only this one of the named tests");
  command.flag("--restart", flags.question.restart, "Forget an interrupted search");
  add_stack_flags(command, flags.stack);
  command.flag("--json", flags.json, "Print the result as JSON");
  command.examples({"wheelyard bisect torch",
                    "wheelyard bisect torch --good v2.9.0 --bad main --only 'cp312-*-xpu' --until check",
                    "wheelyard bisect torch --source torch=wheel --good 2.9.1 --bad 2.14.1"});
}

}  // namespace wheelyard::cli
