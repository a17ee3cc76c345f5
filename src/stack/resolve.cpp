// Applies the layers that match one cell, which gives the settings of each package in it.

#include "packaging/requirement.hpp"
#include "packaging/tag.hpp"
#include "stack/layers.hpp"
#include "stack/source_spec.hpp"
#include "stack/targets.hpp"

namespace wheelyard::stack {
namespace {

// "build" or "test" for a key of that step; empty for a key of the whole package.
std::string_view step_of(const Key& key) {
  return key.path.starts_with("build.") ? "build" : key.path.starts_with("test.") ? "test" : "";
}

// A bare version would pass for the name of a project.
bool is_plain_requirement(const std::string& line) try {
  return !packaging::Requirement::parse(line).marker && !packaging::Version::try_parse(line);
} catch (const Error&) {
  return false;
}

class CellResolver {
 public:
  CellResolver(const Stack& stack, const Cell& cell) : stack_(stack), cell_(cell), values_(stack.placeholders(cell)) {
    for (const Layer& layer : stack.layers->layers) {
      const LayerFilter& filter = layer.filter;
      if (!filter.variant.empty() && filter.variant != cell.variant) continue;
      if (!filter.channels.empty() && !contains(filter.channels, stack.choices.channel)) continue;
      if (filter.select.matches(cell)) cell_layers_.push_back(&layer);
    }
  }

  ResolvedCell resolve() {
    ResolvedCell resolved{cell_};
    resolved.packages.reserve(stack_.packages.size());
    for (const std::string& name : stack_.packages) {
      values_["package"] = name;
      Draft draft;
      draft.name = name;
      if (cell_.system == System::windows) draft.shared.shell = script::Shell::cmd;
      apply_keys(name, "", {&draft});
      if (!draft.enabled || (!draft.python.empty() && !contains(draft.python, cell_.python))) continue;
      finish(draft);
      resolved.packages.push_back(std::move(static_cast<Settings&>(draft)));
    }
    order_packages(resolved, [&](const std::string& package, const Strings& keys) { return origin_of(package, keys); });
    for (const Settings& package : resolved.packages) check_replaced_needs(resolved, package);
    return resolved;
  }

 private:
  static bool applies_to(const Layer& layer, const std::string& package) {
    return layer.filter.packages.empty() || contains(layer.filter.packages, package);
  }

  Origin origin_of(const std::string& package, const Strings& keys) const {
    Origin origin;
    for (const Layer* layer : cell_layers_) {
      if (!applies_to(*layer, package)) continue;
      if (origin.name.empty() && layer->table.kind == "package") origin = layer->table.origin;
      for (const Assignment& assignment : layer->table.settings) {
        if (contains(keys, assignment.key->path)) origin = assignment.value.origin;
      }
    }
    return origin;
  }

  [[noreturn]] void fail(const Settings& draft, const Strings& keys, const std::string& what,
                         const std::string& hint) const {
    UsageError error(what, hint);
    error.add_context(origin_of(draft.name, keys).to_string() + ": package '" + draft.name + "' in " + cell_.id);
    throw error;
  }

  // The keys of a step are applied after those of the whole package, because it starts from their values. In the same
  // way, a named test starts from the values of `test`.
  void apply_keys(const std::string& package, std::string_view step, SettingSlot slot,
                  const std::string& test = {}) const {
    for (const Layer* layer : cell_layers_) {
      if (!applies_to(*layer, package)) continue;
      for (const Assignment& assignment : layer->table.settings) {
        const Key& key = *assignment.key;
        if (step_of(key) == step && assignment.test == test)
          key.apply(slot, {key, assignment.value, values_, stack_.root});
      }
    }
  }

  void finish(Draft& draft) const {
    finish_source(draft);
    for (const std::string& need : draft.needs) {
      add_unique(draft.build_needs, need);
      add_unique(draft.run_needs, need);
    }
    draft.publish = !draft.source_only && draft.publish_key.value_or(draft.source.kind != Source::Kind::wheel);
    finish_build(draft);
    if (!draft.source_only) finish_tests(draft);
    finish_image(draft.build);
    for (Test& test : draft.tests) finish_image(test);
    finish_toolchain(draft);
    finish_repair(draft);
    check_dependent_keys(draft);
    if (!draft.wheel_variant.empty() && !packaging::is_variant_label(draft.wheel_variant)) {
      fail(draft, {"wheel-variant"}, "wheel-variant '" + draft.wheel_variant + "' is not a valid label",
           "use lower-case letters, digits, _ and .");
    }
    if (!draft.conda.command.empty() && draft.conda.output.empty()) draft.conda.output = Template("{out}/*");
  }

  void finish_source(Draft& draft) const {
    const std::string spec = value_or(stack_.layers->sources, draft.name);
    if (spec.empty() && draft.source.location.empty()) {
      fail(draft, {}, "it has no source", "give it one of path, git, sdist and wheel");
    }
    resolve_source(draft, spec, stack_.root);
    if (!draft.place_in.empty()) draft.source_only = true;
    if (!draft.place_in.empty() && (draft.place_in.package.empty() || draft.place_in.package == draft.name)) {
      fail(draft, {"place-in"}, "place-in must name another package", "write it as PACKAGE:PATH");
    }
    if (draft.source_only && draft.source.kind == Source::Kind::wheel) {
      fail(draft, {"place-in", "source-only"}, "a source-only package cannot be a wheel", "take it from git or a path");
    }
    if (draft.versioning.version_file.package == draft.name) draft.versioning.version_file.package.clear();
  }

  void finish_build(Draft& draft) const {
    draft.build = {draft.shared};
    apply_keys(draft.name, "build", {&draft, &draft.build});
    fit_to_system(draft, draft.build, "build.shell");
    finish_windows_keys(draft);
    add_target_variables(draft);
    if (const auto& makers = stack_.layers->sdist_makers) draft.build.sdist = makers->contains({cell_.id, draft.name});
    if (!draft.build.command.empty() && draft.build.output.empty()) draft.build.output = Template("{out}/*.whl");
  }

  void finish_tests(Draft& draft) const {
    Test unnamed{std::move(draft.shared)};
    unnamed.image = draft.build.image;
    unnamed.runner = draft.build.runner;
    apply_keys(draft.name, "test", {.step = &unnamed, .test = &unnamed});
    Strings names;
    for (const Layer* layer : cell_layers_) {
      if (!applies_to(*layer, draft.name)) continue;
      for (const std::string& name : layer->table.tests) add_unique(names, name);
    }
    if (names.empty()) return add_test(draft, std::move(unnamed));
    for (const std::string& name : names) {
      Test test = unnamed;
      test.name = name;
      apply_keys(draft.name, "test", {.step = &test, .test = &test}, name);
      add_test(draft, std::move(test));
    }
  }

  void add_test(Draft& draft, Test test) const {
    if (!test.enabled) return;
    if (test.needs_hardware && test.probe.empty() && test.devices.empty()) {
      fail(draft, {"test.needs-hardware"}, "test.needs-hardware has no probe and no devices",
           "add test.probe, which fails without the device");
    }
    std::erase_if(test.replace_needs, [](const auto& replaced) { return replaced.second.empty(); });
    for (const auto& [name, line] : test.replace_needs) {
      if (is_plain_requirement(line)) continue;
      fail(draft, {"test.replace-needs"}, "test.replace-needs: '" + line + "' is not a requirement without a marker",
           "write it as in { " + name + " = \"" + name + "==2.10.*\" }; an [[override]] can change it for some cells");
    }
    fit_to_system(draft, test, "test.shell");
    draft.tests.push_back(std::move(test));
  }

  // Only Linux cells use an image, so that a matrix of several systems can share one default.
  void fit_to_system(const Draft& draft, Step& step, const char* shell_key) const {
    if (!cell_.is_linux()) step.image.clear();
    std::erase_if(step.env_from, [](const auto& variable) { return variable.second.empty(); });
    if (step.shell == script::Shell::cmd && cell_.system != System::windows) {
      fail(draft, {"shell", shell_key}, "only Windows has the shell cmd",
           "leave it out, since it is the default there");
    }
  }

  void finish_windows_keys(Draft& draft) const {
    Build& build = draft.build;
    const auto require_number = [&](const std::string& text, const std::string& key, const char* example) {
      if (text.find_first_not_of("0123456789.") == std::string::npos) return;
      fail(draft, {key}, key + " '" + text + "' is not a version", std::string("write it as in ") + example);
    };
    if (build.visual_studio != "latest") require_number(build.visual_studio, "build.visual-studio", "2022 or 17.9");
    require_number(build.msvc_toolset, "build.msvc-toolset", "14.29");
    if (build.visual_studio.empty() && !build.msvc_toolset.empty()) build.visual_studio = "latest";
    if (cell_.system == System::windows) return;
    build.visual_studio.clear();
    build.msvc_toolset.clear();
    draft.repair.include.clear();
    draft.repair.no_mangle.clear();
  }

  void finish_image(Step& step) const {
    if (stack_.container_engine == "none" && !step.image.empty()) {
      step.image.clear();
      step.has_unused_setup = !step.setup.empty();
      step.setup.clear();  // it is written for root in that image, and must not run on the host
    }
    const auto declared = stack_.layers->images.find(step.image);
    if (declared == stack_.layers->images.end()) return;
    Image image{.name = step.image, .repository = "wheelyard/" + to_lower(step.image)};
    apply_all(declared->second, {.image = &image}, stack_.root, values_);
    if (image.context.empty()) image.context = image.dockerfile.parent_path();
    step.recipe = std::move(image);
  }

  // It only applies to manylinux cells, so that a matrix of several systems can share one default.
  void finish_toolchain(Draft& draft) const {
    std::string& toolchain = draft.build.toolchain;
    if (toolchain == "none" || cell_.system != System::linux_glibc) toolchain.clear();
    if (toolchain.empty()) return;
    if (!draft.build.image.empty()) {
      fail(draft, {"build.toolchain", "build.image"}, "it has both build.toolchain and build.image",
           R"(set build.toolchain = "none" or build.image = "" for these cells)");
    }
    if (cell_.arch != "x86_64" && cell_.arch != "aarch64") {
      fail(draft, {"build.toolchain"}, "build.toolchain has no compilers for " + cell_.arch,
           R"(give these cells an [[override]] with an image and build.toolchain = "none")");
    }
    if (draft.repair.plat.empty() || draft.repair.plat.starts_with("musllinux")) draft.repair.plat = toolchain;
  }

  void finish_repair(Draft& draft) const {
    if (!draft.repair.enabled) draft.repair.command = {};
    std::string& plat = draft.repair.plat;
    if (plat == "auto") plat.clear();
    if (plat.empty()) return;
    if (!plat.starts_with("manylinux") && !plat.starts_with("musllinux") && !plat.starts_with("linux")) {
      fail(draft, {"repair.plat"}, "repair.plat '" + plat + "' is not a Linux platform tag",
           "write it as in manylinux_2_28");
    }
    // The tag only applies to cells of its system, so that a matrix of several systems can share one default.
    if (!cell_.is_linux() || plat.starts_with(cell_.system == System::linux_musl ? "manylinux" : "musllinux")) {
      plat.clear();
    } else if (!plat.ends_with("_" + cell_.arch)) {
      if (plat.find_first_not_of("0123456789_", plat.find("linux") + 5) != plat.npos) {
        fail(draft, {"repair.plat"}, "repair.plat '" + plat + "' is not for " + cell_.arch,
             "leave the architecture out, as in manylinux_2_28");
      }
      plat += "_" + cell_.arch;
    }
  }

  void check_replaced_needs(const ResolvedCell& resolved, const Settings& package) const {
    for (const Test& test : package.tests) {
      for (const auto& [name, line] : test.replace_needs) {
        if (contains(resolved.run_closure(package.name), name)) continue;
        fail(package, {"test.replace-needs"}, "test.replace-needs names '" + name + "', which it does not need to run",
             "set the key only for the packages that need '" + name + "'");
      }
    }
  }

  void check_dependent_keys(const Draft& draft) const {
    const auto needs = [&](bool has, const char* key, bool has_other, const char* other) {
      if (!has || has_other) return;
      fail(draft, {key}, std::string(key) + " needs " + other, "add " + std::string(other) + ", or remove " + key);
    };
    const Generated& generated = draft.generated;
    needs(!generated.command.empty(), "generated.command", !generated.files.empty(), "generated.files");
    needs(!generated.files.empty(), "generated.files", !generated.command.empty(), "generated.command");
    needs(!draft.build.output.empty(), "build.output", !draft.build.command.empty(), "build.command");
    needs(!draft.conda.output.empty(), "conda.output", !draft.conda.command.empty(), "conda.command");
    needs(!draft.sdk.url.empty(), "sdk.url", !draft.sdk.sha256.empty(), "sdk.sha256");
    for (const std::string& secret : draft.secrets) {
      if (!contains(draft.pass_env, secret)) continue;
      fail(draft, {"pass-env"}, secret + " is in both secrets and pass-env",
           "remove it from pass-env, whose values are stored");
    }
  }

  const Stack& stack_;
  const Cell& cell_;
  Placeholders values_;
  std::vector<const Layer*> cell_layers_;
};

}  // namespace

void apply_all(const std::vector<Assignment>& assignments, SettingSlot slot, const fs::path& root,
               const Placeholders& placeholders) {
  for (const Assignment& assignment : assignments) {
    const Key& key = *assignment.key;
    if (key.apply != nullptr) key.apply(slot, {key, assignment.value, placeholders, root});
  }
}

ResolvedCell Stack::resolve(const Cell& cell) const {
  return CellResolver(*this, cell).resolve();
}

}  // namespace wheelyard::stack
