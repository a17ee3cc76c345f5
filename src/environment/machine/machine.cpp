#include "environment/machine/machine.hpp"

namespace wheelyard::environment {

std::optional<std::string> find_program_in(const FileSystem& files, const Variables& variables,
                                           const std::string& name) {
  if (on_windows) {
    const auto found = find_program(name, value_of(variables, "PATH"));
    return found ? std::optional(found->string()) : std::nullopt;
  }
  for (const std::string& folder : split(value_of(variables, "PATH"), ':')) {
    const auto real = folder.starts_with('/') ? files.real_path(folder + "/" + name) : std::nullopt;
    if (!real) continue;
    const FileSystem::Node node = files.node(*real);
    if (node.kind == FileSystem::Node::Kind::file && (node.mode & 0111) != 0) return folder + "/" + name;
  }
  return std::nullopt;
}

}  // namespace wheelyard::environment
