#include "base/io/console.hpp"
#include "base/text/json.hpp"
#include "check/check.hpp"
#include "cli/library_flags.hpp"

namespace wheelyard::cli {
namespace {

struct CheckArguments {
  Strings wheels;
  Strings against;
  Strings provided;
  bool json = false;
};

int check_all(const CheckArguments& arguments) {
  for (const std::string& wheel : arguments.wheels) require_file(wheel);
  const check::CheckResult result =
      check::check_wheels({arguments.wheels.begin(), arguments.wheels.end()},
                          {{arguments.against.begin(), arguments.against.end()}, arguments.provided});
  console::print(arguments.json ? dump_json(check::check_json(result, command_line_names()))
                                : check::check_text(result, command_line_names()));
  return result.ok() ? 0 : 1;
}

}  // namespace

void add_check_command(Command& program) {
  const auto arguments = std::make_shared<CheckArguments>();
  Command command = program.subcommand("check", "Prove that wheels are well formed and link, without running them");
  command.option("WHEEL", arguments->wheels, "The wheels to judge; they also provide for each other").required();
  command
      .option("--against", arguments->against,
              "A wheel, folder of wheels, environment or SDK that provides; repeatable")
      .value_name("PATH");
  command.option("--provided", arguments->provided, "A library that users have and this machine may not; repeatable")
      .value_name("GLOB");
  command.flag("--json", arguments->json, "Print the result as JSON");
  command.examples({"wheelyard check wheelhouse/*.whl",
                    "wheelyard check torch_npu-*.whl --against torch-*.whl --provided 'libascend*'"});
  command.action(
      [arguments] { return audit::with_setting_names(command_line_names(), [&] { return check_all(*arguments); }); });
}

}  // namespace wheelyard::cli
