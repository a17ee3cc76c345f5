#include "base/error.hpp"
#include "base/io/log.hpp"
#include "base/os/interrupt.hpp"
#include "ci_host/ci_host.hpp"
#include "cli/stack_flags.hpp"
#include "report/terminal.hpp"
#include "run/run.hpp"

namespace wheelyard::cli {
namespace {

struct RunFlags {
  RequestFlags run;
  bool keep_going = false;
  bool incremental = false;
  unsigned respin = 0;
  bool json = false;
};

int run_and_report(const RunFlags& flags) try {
  stack::Request request = make_request(flags.run);
  request.keep_going = flags.keep_going;
  request.incremental = flags.incremental;
  request.respin = flags.respin;

  const InterruptScope interrupts;
  const report::RunRecord record = run::run_stack(request);
  console::print(flags.json ? report::to_json_text(record) : "\n" + report::summary_text(record));
  check_interrupt();
  if (!record.succeeded()) return 1;
  run::require_some_work(request, record);
  return 0;
} catch (const Error& error) {
  ci_host::CiHost::detect().annotate(ci_host::Severity::error, "wheelyard", error.what());
  throw Error(mask_secrets(error.what()), mask_secrets(error.hint()), error.exit_code());
}

}  // namespace

void add_run_command(Command& program) {
  Command command = program.subcommand("run", "Build, repair, check and test the stack");
  RunFlags& flags = command.action(run_and_report);
  add_request_flags(command, flags.run);
  command.flag("-k,--keep-going", flags.keep_going, "After a failure, go on with all that does not need it");
  command.flag("--incremental", flags.incremental, "Keep the build folders for the next run, and cache nothing");
  command.option("--respin N", flags.respin, "Give every built wheel this build tag, and so a new name");
  command.flag("--json", flags.json, "Print the run record in place of the table");
  command.examples({"wheelyard run", "wheelyard run --only 'cp312-*' --source torch=pull/1234 --keep-going",
                    "wheelyard run --lock wheelyard.lock --only cp312-manylinux_x86_64-xpu --stage test",
                    "wheelyard run --channel nightly --publish"});
}

}  // namespace wheelyard::cli
