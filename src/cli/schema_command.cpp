#include "base/io/console.hpp"
#include "cli/command.hpp"
#include "stack/keys.hpp"

namespace wheelyard::cli {

void add_schema_command(Command& program) {
  Command command = program.subcommand("schema", "Print the stack file's JSON Schema, for editors");
  command.examples({"wheelyard schema > wheelyard.schema.json"});
  command.action([] {
    console::print(stack::json_schema());
    return 0;
  });
}

}  // namespace wheelyard::cli
