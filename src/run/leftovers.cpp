#include "run/leftovers.hpp"

#include "base/io/console.hpp"
#include "base/io/file.hpp"
#include "base/os/interrupt.hpp"
#include "environment/machine/container.hpp"
#include "environment/machine/saved_image.hpp"

namespace wheelyard::run {
namespace {

constexpr const char* step_trace = "step";

// Steps can write to the journal, even from a container, so a path in it is checked before it is removed.
bool is_ours_to_remove(const Trace& trace, const stack::Workspace& workspace) {
  const fs::path path = trace.text;
  if (trace.kind == temporary_trace) return is_temporary_name(path.filename().string());
  std::error_code error;
  const fs::path inside =
      fs::weakly_canonical(path, error).lexically_relative(fs::weakly_canonical(workspace.work(), error));
  return trace.kind == step_trace && !inside.empty() && *inside.begin() != ".." &&
         !fs::exists(stack::build_stamp_in(path), error);
}

}  // namespace

TraceJournal clear_leftovers(const stack::Workspace& workspace) {
  const std::vector<Trace> traces = traces_left_in(workspace.traces());
  if (!traces.empty())
    console::message("clearing away what a killed run left in " + stack::path_for_user(workspace.folder()));
  const auto texts_of = [&](std::string_view kind) {
    return filtered(traces, [&](const Trace& trace) { return trace.kind == kind; }, &Trace::text);
  };
  // Processes and containers go first, because they could still write files.
  kill_marked_processes(texts_of(process_trace));
  for (const std::string& container : texts_of(environment::container_trace))
    environment::remove_left_container(container);
  for (const std::string& image : texts_of(environment::saved_image_trace)) environment::remove_left_image(image);
  for (const Trace& trace : traces) {
    check_interrupt();
    if (is_ours_to_remove(trace, workspace)) stack::discard_folder(trace.text);
  }
  return TraceJournal(workspace.traces());
}

void discard_if_killed(const fs::path& folder) {
  note_trace({step_trace, folder.string()});
}

}  // namespace wheelyard::run
