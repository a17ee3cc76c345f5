#include "environment/machine/engine.hpp"

#include <fmt/core.h>

#include <mutex>

#include "base/net/retry.hpp"
#include "base/os/platform.hpp"
#include "base/os/system.hpp"
#include "base/text/json.hpp"
#include "environment/machine/image_reference.hpp"
#include "environment/machine/registry.hpp"

namespace wheelyard::environment {
namespace {

std::string last_message(const ProcessResult& result) {
  const Strings lines = split_lines(trim(result.err));
  return lines.empty() ? "it " + result.ending() : mask_secrets(lines.back());
}

// If the engine cannot be used, adds the reason to `faults`.
std::optional<Engine> try_engine(const std::string& name, Strings& faults) {
  const auto program = find_program(name);
  if (!program) {
    faults.push_back(name + " is not on PATH");
    return std::nullopt;
  }
  Engine engine{.name = name, .program = *program};
  const auto ask = [&](const Strings& arguments) {
    return run_process({.argv = engine.command(arguments), .time_limit = std::chrono::minutes(1)});
  };
  engine.is_podman = name == "podman" || to_lower(ask({"--version"}).out).starts_with("podman");
  if (engine.is_podman) {
    engine.rootless = this_host().user != 0;
    return engine;
  }
  // Some versions of docker exit with 0 even when no daemon answers.
  const ProcessResult info = ask({"info", "--format", "{{.ServerVersion}} {{.SecurityOptions}}"});
  if (!info.ok() || info.out.starts_with(' ')) {
    faults.push_back(fmt::format("{} does not answer: {}", name, last_message(info)));
    return std::nullopt;
  }
  engine.rootless = info.out.find("name=rootless") != std::string::npos;
  return engine;
}

std::optional<Json> inspect_image(const Engine& engine, const Strings& arguments) {
  Strings argv = engine.command({"image", "inspect"});
  append(argv, arguments);
  const ProcessResult result = run_process({.argv = argv});
  if (!result.ok()) return std::nullopt;
  return decode_json(result.out, engine.name + "'s description of an image", [](const Json& all) { return all.at(0); });
}

std::string pinned_name(const std::string& name, const Json& image) {
  const ImageReference reference = ImageReference::parse(name);
  const Json digests = image.value("RepoDigests", Json());
  // podman also has digests for images that never left the machine, under "localhost".
  if (!reference.digest.empty() || reference.registry == "localhost" || !digests.is_array()) return name;
  std::string digest;
  for (const Json& known : digests) {
    const ImageReference other = ImageReference::parse(known);
    if (other.registry != reference.registry || other.repository != reference.repository) continue;
    if (digest.empty() || other.digest == image.value("Digest", "")) digest = other.digest;
  }
  return digest.empty() ? name : reference.written + "@" + digest;
}

ProcessResult run_registry_command(const Strings& argv, Log* log, unsigned retries) {
  const auto is_permanent = [](const std::string& messages) {
    return mentions_any(to_lower(messages),
                        {"manifest unknown", "not found", "denied", "unauthorized", "invalid reference",
                         "no matching manifest", "no image found", "name unknown", "cannot overwrite digest"});
  };
  return run_with_retries({.argv = argv, .log = log}, command_line(argv),
                          {retries, std::chrono::seconds(1), is_permanent});
}

}  // namespace

Strings Engine::command(Strings arguments) const {
  arguments.insert(arguments.begin(), program.string());
  return arguments;
}

Engine find_engine(const std::string& name) {
  static std::mutex mutex;
  static std::map<std::string, Engine> found;
  const std::string wanted = name.empty() ? get_env("WHEELYARD_CONTAINER_ENGINE").value_or("") : name;
  if (!wanted.empty() && wanted != "docker" && wanted != "podman") {
    throw UsageError(fmt::format("\"{}\" is not a container engine", wanted), "choose docker or podman");
  }
  const std::lock_guard lock(mutex);
  if (found.contains(wanted)) return found.at(wanted);
  Strings faults;
  for (const std::string& candidate : wanted.empty() ? Strings{"docker", "podman"} : Strings{wanted}) {
    if (const auto engine = try_engine(candidate, faults)) return found[wanted] = *engine;
  }
  throw Error("no container engine:\n  " + join(faults, "\n  "),
              "install podman or start docker; or build on the host with --set container-engine=none, which with "
              "build.toolchain still gives manylinux wheels");
}

std::optional<Image> find_image(const Engine& engine, const std::string& name, const std::string& arch) {
  const std::string platform = engine_platform(arch);
  const auto fits = [&](const std::optional<Json>& image) {
    return image && image->value("Architecture", "") == split(platform, '/').at(1);
  };
  ImageReference::parse(name);  // throws for a name that the engine would take as a flag
  const std::optional<Json> image = inspect_image(engine, {name});
  if (!image) return std::nullopt;
  // Docker's containerd store keeps several architectures under one id.
  if (!fits(image) && (engine.is_podman || !fits(inspect_image(engine, {"--platform", platform, name})))) {
    return std::nullopt;
  }
  const std::string id = image->value("Id", "");
  return Image{.id = id.starts_with("sha256:") ? id : "sha256:" + id, .pinned = pinned_name(name, *image)};
}

Image pull_image(const Engine& engine, const std::string& name, const std::string& arch, Log* log, unsigned retries) {
  if (auto image = find_image(engine, name, arch)) return *image;
  // Pulls take turns, because a name only refers to the architecture that was pulled last.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (auto image = find_image(engine, name, arch)) return *image;
  std::string qualified = ImageReference::parse(name).qualified();
  const auto pull = [&] {
    return run_registry_command(engine.command({"pull", "--quiet", "--platform", engine_platform(arch), qualified}),
                                log, retries);
  };
  ProcessResult result = pull();
  // Docker's classic store keeps one architecture under a digest. A second goes under that of its own manifest.
  const bool is_taken = !result.ok() && mentions_any(result.err, {"cannot overwrite digest"});
  if (const auto own = is_taken ? pin_for_architecture(qualified, arch) : std::nullopt) {
    qualified = *own;
    result = pull();
  }
  if (!result.ok()) {
    throw Error(fmt::format("cannot pull the image {} for {}: {}", name, engine_platform(arch), last_message(result)),
                fmt::format("check its name and tag; a private one needs `{} login`", engine.name));
  }
  if (const auto image = find_image(engine, qualified, arch)) return {image->id, image->pinned, true};
  throw Error(fmt::format("the image {} is not for {}", name, engine_platform(arch)),
              "name one image per architecture with {arch}, or leave those cells out");
}

Image push_image(const Engine& engine, const std::string& name, const std::string& arch, Log* log, unsigned retries) {
  Strings argv = engine.command({"push", name});
  if (engine.is_podman) argv.push_back(ImageReference::parse(name).qualified());
  const ProcessResult result = run_registry_command(argv, log, retries);
  if (!result.ok()) {
    throw Error(fmt::format("cannot push the image {}: {}", name, last_message(result)),
                fmt::format("check `repository`, and log in with `{} login`", engine.name));
  }
  const Image image = pull_image(engine, name, arch, log, retries);
  return {image.id, pin_from_registry(name).value_or(image.pinned), true};
}

}  // namespace wheelyard::environment
