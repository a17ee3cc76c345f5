#include "cli/init_output.hpp"

#include "base/text/json.hpp"
#include "environment/provision/python.hpp"

namespace wheelyard::cli {

namespace {

// A cell for this machine, preferably one whose Python is installed.
std::optional<stack::Cell> cell_to_try(const stack::Stack& stack) {
  std::vector<stack::Cell> cells = stack.cells;
  std::erase_if(cells, [](const stack::Cell& cell) { return cell.platform != stack::host_platform(); });
  const auto default_python = environment::try_find_host_python("");
  for (const stack::Cell& cell : cells) {
    if (default_python && default_python->name == cell.python) return cell;
  }
  for (const stack::Cell& cell : cells) {
    if (environment::try_find_host_python(cell.python)) return cell;
  }
  return cells.empty() ? std::nullopt : std::optional(cells.front());
}

}  // namespace

std::string next_commands(const stack::Stack& stack, const std::string& file) {
  const std::string flag = file == "wheelyard.toml" ? "" : " -f " + shell_quote(file);
  const auto cell = cell_to_try(stack);
  if (!cell) return "no cell is for this machine; list them with:\n  wheelyard plan" + flag;
  const std::string command = "\n  wheelyard run" + flag + (stack.cells.size() > 1 ? " --only " + cell->id : "");
  const stack::Settings settings = stack.resolve(*cell).packages.front();
  if (settings.build.image.empty()) return "next:" + command;
  return "next, with docker or podman:" + command +
         "\nor without, with this machine's compilers and libraries:" + command + " --set container-engine=none" +
         (settings.repair.plat.empty() ? "" : " --set repair.plat=auto");
}

Json init_json(const init::Proposal& proposal, bool written) {
  Json result = {{"format", 1},
                 {"file", proposal.stack.file.string()},
                 {"written", written},
                 {"package", proposal.stack.packages.front()},
                 {"cells", Json::array()},
                 {"notes", Json::array()},
                 {"text", proposal.text}};
  for (const stack::Cell& cell : proposal.stack.cells) result["cells"].push_back(cell.id);
  for (const auto& note : proposal.notes) {
    result["notes"].push_back({{"where", note.where}, {"option", note.option}, {"text", note.text}});
  }
  return result;
}

}  // namespace wheelyard::cli
