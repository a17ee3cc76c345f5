#include "run/session.hpp"

#include "base/io/known_digests.hpp"
#include "plan/facts.hpp"
#include "plan/host.hpp"
#include "run/folder_names.hpp"
#include "run/freeze.hpp"
#include "run/leftovers.hpp"

namespace wheelyard::run {
namespace {

lock::LookUpOptions options_with_snapshots(const stack::Request& request, const stack::Workspace& workspace) {
  lock::LookUpOptions options = plan::look_up_options(request.stack);
  options.snapshots = {.folder = workspace.snapshots(), .may_write = true, .is_trusted = !request.fresh};
  return options;
}

}  // namespace

Session::Session(const stack::Request& asked)
    : request(asked),
      workspace(request.stack, request.trial),
      handover(workspace.handover()),
      claim_(workspace.claim()),
      traces_(clear_leftovers(workspace)),
      plan(plan::plan_for_host(request)),
      resolver(request, options_with_snapshots(request, workspace)),
      surroundings(resolver, request.jobs),
      caches(request.stack.cache, !request.incremental, request.fresh) {
  check_folder_names(plan, workspace.root(), resolver.sources().fetch_options().cache);
  if (request.fresh) stack::discard_folder(resolver.sources().fetch_options().cache / known_digests_part);
}

void Session::lock_and_forecast() {
  lock_is_complete = freeze_for_run(request, plan, resolver);
  const stack::Lock made = resolver.lock();
  // Each job of a CI run adds what its machine had to look up. Its wheels still belong to the lock that all were given.
  const bool keeps_given =
      request.lock && request.lock->sources == made.sources && request.lock->choices == made.choices;
  const stack::Lock& lock = keeps_given ? *request.lock : made;
  lock_id = stack::lock_id(lock);
  if (request.stages.build) handover.put_lock(lock);
  plan::forecast(plan, request, resolver, surroundings, caches);
}

}  // namespace wheelyard::run
