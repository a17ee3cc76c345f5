#include "publish/upload/upload.hpp"

#include "publish/dependency_levels.hpp"

namespace wheelyard::publish {

Url service_url(const std::string& text) {
  Url url;
  try {
    url = Url::parse(text);
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
  if (!url.credentials.empty())
    throw UsageError("the address " + redact_url(text) + " holds credentials", "pass them in variables");
  if (url.scheme != "https" && !url.is_loopback()) {
    throw UsageError(url.origin() + " is not encrypted, so a token sent there could be read on the way",
                     "use https://");
  }
  return url;
}

std::vector<size_t> upload_order(const std::vector<WheelFile>& wheels) {
  DependencyGraph graph;
  for (const WheelFile& wheel : wheels) add_to_graph(graph, wheel.entry);
  std::vector<size_t> order;
  for (const Strings& level : dependency_levels(graph)) {
    for (const bool sdists : {false, true}) {
      for (size_t i = 0; i < wheels.size(); ++i) {
        const IndexFile& file = wheels[i].entry;
        if (file.is_sdist() == sdists && contains(level, file.wheel.project())) order.push_back(i);
      }
    }
  }
  return order;
}

}  // namespace wheelyard::publish
