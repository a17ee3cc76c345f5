#include "environment/machine/image_reference.hpp"

#include <map>

#include "base/error.hpp"
#include "base/os/platform.hpp"

namespace wheelyard::environment {

ImageReference ImageReference::parse(const std::string& name) {
  if (name.empty() || name.starts_with('-') || name.find_first_of(" \t\n") != std::string::npos) {
    throw UsageError("\"" + name + "\" is not the name of an image", "write it as [REGISTRY/]REPOSITORY[:TAG]");
  }
  ImageReference reference{.written = name.substr(0, name.find('@'))};
  if (reference.written != name) reference.digest = name.substr(reference.written.size() + 1);
  std::string& written = reference.written;
  if (const size_t colon = written.find_last_of(":/"); colon != std::string::npos && written[colon] == ':') {
    reference.tag = written.substr(colon + 1);
    written.erase(colon);
  }
  const std::string first = written.substr(0, written.find('/'));
  reference.names_registry =
      first != written && (first == "localhost" || first.find_first_of(".:") != std::string::npos);
  reference.registry = reference.names_registry ? first : "docker.io";
  reference.repository = written.substr(reference.names_registry ? first.size() + 1 : 0);
  if (reference.registry == "docker.io" && reference.repository.find('/') == std::string::npos) {
    reference.repository.insert(0, "library/");
  }
  return reference;
}

std::string ImageReference::qualified() const {
  return registry + "/" + repository + (!digest.empty() ? "@" + digest : ":" + (tag.empty() ? "latest" : tag));
}

std::string engine_platform(const std::string& arch) {
  static const std::map<std::string, std::string> names = {
      {"x86_64", "amd64"}, {"aarch64", "arm64"}, {"i686", "386"}, {"armv7l", "arm/v7"}, {"loongarch64", "loong64"}};
  const std::string& wanted = arch.empty() ? this_host().arch : arch;
  return "linux/" + value_or(names, wanted, wanted);
}

bool needs_emulation(const std::string& arch) {
  return engine_platform(arch) != engine_platform({});
}

}  // namespace wheelyard::environment
