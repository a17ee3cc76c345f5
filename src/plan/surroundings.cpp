#include "plan/surroundings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/io/hash.hpp"
#include "base/net/url.hpp"
#include "base/os/file_state.hpp"
#include "base/os/system.hpp"
#include "environment/install/requirement_lines.hpp"
#include "environment/provision/compiler.hpp"
#include "packaging/name.hpp"
#include "plan/step_spec.hpp"
#include "plan/watches.hpp"
#include "script/variables.hpp"
#include "source/distribution.hpp"
#include "source/git.hpp"
#include "source/repository.hpp"
#include "zip/content_cache.hpp"

namespace wheelyard::plan {
namespace {

// They differ from run to run, and do not change a wheel.
const Strings job_variables{"MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL"};

// Puts placeholders back in place of the folders that differ between checkouts.
std::string with_placeholders(std::string text, const stack::Placeholders& values) {
  std::vector<std::pair<std::string, std::string>> folders{{fs::path(values.at("out")).parent_path().string(), "work"}};
  for (const auto& [name, value] : values) {
    if (name.starts_with("source") || name == "out" || name == "root" || name == "sdk")
      folders.emplace_back(value, name);
  }
  std::ranges::stable_sort(folders, std::greater(), [](const auto& folder) { return folder.first.size(); });
  for (const auto& [path, name] : folders) {
    std::string marked;
    size_t done = 0;
    for (size_t at = 0; (at = text.find(path, at)) != std::string::npos; at += path.size()) {
      // "/work/stack" is not in "/work/stack-sdk".
      const char next = text.c_str()[at + path.size()];
      if (is_letter_or_digit(next) || next == '-' || next == '_' || next == '.') continue;
      marked += text.substr(done, at - done) + "{" + name + "}";
      done = at + path.size();
    }
    text = marked + text.substr(done);
  }
  return text;
}

// A branch or a tag may move at any time.
bool names_moving_commit(const std::string& line) {
  const size_t at = line.find("git+");
  if (at == std::string::npos || !has_scheme(line)) return false;
  const std::string url = line.substr(at, line.find_first_of("# ;", at) - at);
  return !source::is_full_commit(url.substr(url.rfind('@') + 1));
}

void search_settings(PathSearch& search, const stack::Settings& settings, const stack::Placeholders& values) {
  const stack::Build& build = settings.build;
  for (const stack::Template& script : build.setup) search.add_setup_script(script.partial(values));
  for (const stack::Template* script : {&build.probe, &build.before, &build.command, &settings.generated.command}) {
    search.add_text(script->partial(values));
  }
  for (const stack::Template& script : settings.repair.scripts()) search.add_text(script.partial(values));
  for (const stack::Template& line : build.requirements) search.add_text(line.partial(values), Reading::project);
  for (const auto& [name, items] : build.config_settings) {
    for (const stack::Template& item : items) search.add_setting(name, item.partial(values));
  }
  for (const stack::Templates* list : {&settings.library_paths, &settings.stub_paths}) {
    for (const stack::Template& written : *list) {
      const std::string path = written.partial(values);
      const bool is_relative = !path.starts_with('{') && !fs::path(path).has_root_path();
      search.add_text(is_relative ? "{root}/" + path : path, Reading::libraries);
    }
  }
}

void search_activation_scripts(PathSearch& search, const stack::Build& build, const stack::Placeholders& values,
                               const fs::path& root) {
  for (const stack::Template& written : build.activate) {
    const std::string path = replace_all(written.partial(values), "{root}", root.string());
    const fs::path script = host_path_of(build, (root / path).lexically_normal().string(), root);
    const bool is_in_root = source::is_within(script, root);
    if (path.starts_with('{') || script.empty() || (is_in_root && !build.inputs.empty())) continue;
    // On the host, the variables after the activation show what a script does.
    if (!build.image.empty()) {
      search.add_path(script);
    } else if (is_in_root) {
      search.add_siblings_of(script);
    }
  }
}

// The inherited variables that say who builds and where count only for a script that names them.
void add_session_variables(cache::Inputs& inputs, const stack::Build& build, const Variables& all,
                           const Variables& own) {
  for (const std::string& name : script::variables_in(build.before.written() + "\n" + build.command.written())) {
    if (own.contains(name) || !matches_any({"USER", "LOGNAME", "TZ", "LANG", "LC_*"}, name)) continue;
    inputs.add_opaque("inherited variable " + name, value_of(all, name));
  }
}

// Empty unless the folder is in a repository.
std::string commit_and_tag_of(const fs::path& folder) {
  const auto repository = source::enclosing_repository(folder);
  return repository ? source::RepositoryState(repository->top).description() : "";
}

// Equal for two builds that have the same surroundings.
std::string settings_text(const stack::PackageInCell& package, const stack::Placeholders& values) {
  const stack::Settings& settings = *package.settings;
  const stack::Build& build = settings.build;
  Strings parts{settings.name,
                build.image.empty() ? "host" : "image",
                build.activate.empty() && build.visual_studio.empty() ? "" : package.cell().plain_id,
                build.visual_studio + " " + build.msvc_toolset,
                build.toolchain.empty() ? build.python_from : build.python_from + build.toolchain + package.cell().arch,
                settings.sdk.sha256,
                settings.sdk.install.partial(values),
                join(settings.pass_env, " "),
                join(settings.secrets, " "),
                fmt::format("{} {} {} {}", build.setup.size(), build.activate.size(), settings.library_paths.size(),
                            build.inputs.size())};
  for (const stack::Template& text : build_templates(settings)) parts.push_back(text.partial(values));
  for (const stack::Template& text : build.inputs) parts.push_back(text.partial(values));
  for (const auto& [name, value] : build.env) parts.push_back(name);
  for (const auto& [name, script] : build.env_from) parts.push_back(name);
  for (const auto& [name, items] : build.config_settings) parts.push_back(name);
  for (const stack::Mount& mount : build.mounts) parts.push_back(mount.host + ":" + mount.target);
  return join(parts, std::string_view("\0", 1));
}

}  // namespace

SurroundingsFinder::Activation SurroundingsFinder::summarize(const environment::Spec& spec,
                                                             const environment::Activated& activated,
                                                             const stack::Placeholders& values) {
  Activation summary;
  for (const auto& [name, value] : activated.after) {
    if (contains(spec.secrets, name) || contains(job_variables, name)) continue;
    std::string& portable = summary.all[name] = with_placeholders(value, values);
    const auto declared = spec.declared.find(name);
    const bool is_declared = declared != spec.declared.end();
    const bool is_inherited = activated.before.contains(name) && activated.before.at(name) == value;
    if (is_inherited && !is_declared && !contains(spec.pass_env, name)) continue;
    std::string& changed = summary.changed[name] = portable;
    if (is_declared && mentions_any(declared->second, job_variables)) {
      const auto with_others = [&](const std::string& used) {
        return contains(job_variables, used) || used == name ? "" : value_of(activated.after, used);
      };
      changed = with_placeholders(
          declared->second + join(mapped(script::variables_in(declared->second), with_others), " "), values);
    }
    // The caller's own search paths are in no key.
    if (const std::string inherited = value_of(activated.before, name); name.ends_with("PATH") && !inherited.empty()) {
      changed = replace_all(changed, with_placeholders(inherited, values), "$" + name);
    }
    // The stack file's text and the passed values are inputs of their own.
    const bool is_as_given = is_declared ? !script::refers_to_variable(declared->second) &&
                                               script::expand_variables(declared->second, {}) == value
                                         : contains(spec.pass_env, name) && get_env(name).value_or("") == value;
    if (!is_as_given) summary.inputs.add_opaque("activated variable " + name, "=" + mask_secrets(changed));
  }
  for (const auto& [name, value] : spec.declared) {
    if (!activated.after.contains(name)) summary.inputs.add("activated variable " + name, "unset");
  }
  return summary;
}

std::optional<SurroundingsFinder::Activation> SurroundingsFinder::try_activation(const stack::PackageInCell& package) {
  const stack::Build& build = package.settings->build;
  // The scripts of `env-from` may give another answer outside the build's environment.
  if (!build.image.empty() || !build.env_from.empty()) return std::nullopt;
  std::optional<TempDir> scratch;
  if (!build.activate.empty() || !build.visual_studio.empty()) scratch.emplace();
  const fs::path folder = scratch ? fs::canonical(scratch->path()) : fs::absolute("/wheelyard-work");
  const OfferedVersion offered = offered_version(resolver_, package);
  stack::Placeholders values = resolver_.stack().placeholders(package.cell(), package.name());
  values.insert(offered.values.begin(), offered.values.end());
  values.insert({{"root", resolver_.stack().root.string()},
                 {"date", resolver_.date()},
                 {"out", (folder / "out").string()},
                 {"source", (folder / "source").string()}});
  for (const std::string& name : stack::placeholder_names(build_templates(*package.settings))) {
    if (name == "commit") values[name] = resolver_.sources().commit(package).value_or("");
    if (name.starts_with("source:")) values[name] = (folder / "sources" / name.substr(name.find(':') + 1)).string();
  }
  try {
    if (!build.inputs.empty()) {
      values["root"] = (folder / "root").string();
      if (scratch) resolver_.sources().root_inputs(package)->write_to(folder / "root");
    }
    environment::Spec spec = step_spec(resolver_, package, build, folder, values);
    spec.variables = offered.variables;
    for (const std::string& name : job_variables) spec.variables[name] = std::to_string(jobs_);
    return summarize(spec, environment::Environment::try_activation(spec), values);
  } catch (const Error&) {
    // The script may be in the source, or come with the set-up or the SDK. If not, the build will say what is wrong.
    return std::nullopt;
  }
}

// The wheels of pinned requirements in local indexes count too, because one may be replaced under its name.
Strings SurroundingsFinder::local_files_of(const stack::PackageInCell& package, const Strings& pins) {
  Strings files;
  for (const std::string& place : pins.empty() ? Strings() : resolver_.sources().indexes(*package.settings).places()) {
    const fs::path folder = local_path_of(place);
    for (const std::string& pin : folder.empty() ? Strings() : pins) {
      append(files, index_files_.get(folder.string() + "\n" + pin, [&] {
        const std::string project = pin.substr(0, pin.find('='));
        const std::string start = packaging::normalize_name(replace_all(pin, "==", "-") + "-");
        Strings found;
        std::error_code ignored;
        for (const fs::path& within : {folder, folder / project}) {
          for (const fs::directory_entry& entry : fs::directory_iterator(within, ignored)) {
            const std::string name = entry.path().filename().string();
            if (packaging::normalize_name(name).starts_with(start) && !name.ends_with(".metadata")) {
              found.push_back(entry.path().string());
            }
          }
        }
        return found;
      }));
    }
  }
  return files;
}

std::optional<std::string> SurroundingsFinder::offer_for(const stack::PackageInCell& package,
                                                         const std::string& requirement, bool local) try {
  if (!local && resolver_.offline()) return std::nullopt;
  const packaging::IndexSettings& indexes = resolver_.sources().indexes(*package.settings);
  return offers_.get(fmt::format("{} {} {}", local, requirement, join(indexes.places(), "\n")), [&] {
    const auto wanted = packaging::Requirement::parse(requirement);
    const bool takes_prereleases = std::ranges::any_of(wanted.specifiers.clauses, [](const auto& clause) {
      return packaging::Version::try_parse(clause.operand).value_or(packaging::Version{}).is_prerelease();
    });
    std::set<std::string> releases;
    for (const source::IndexLink& link : listed_files(wanted.project(), indexes, local)) {
      const auto version = source::version_of_file(file_name_of(link.url), wanted.project());
      if (!version || link.yanked || !wanted.specifiers.contains(*version)) continue;
      if (version->is_prerelease() && !takes_prereleases) continue;
      // A local file may be replaced under its name.
      const fs::path file = local_path_of(link.url);
      releases.insert(version->to_string() + (file.empty() ? "" : look_at(file, Reading::whole, {}, false).digest));
    }
    return "=" + join(releases, " ");
  });
} catch (const std::runtime_error&) {
  return std::nullopt;
}

SurroundingsFinder::Mentioned SurroundingsFinder::mentioned_elsewhere(const stack::PackageInCell& package) {
  const lock::Requirements requirements = resolver_.requirements(package, nullptr).value_or(lock::Requirements{});
  const auto has_path = [](const std::string& line) { return line.find_first_of("/\\") != std::string::npos; };
  return {filtered(requirements.lines, has_path), local_files_of(package, requirements.pins),
          resolver_.sources().outside_links(package)};
}

PathContent SurroundingsFinder::look_at(const fs::path& path, Reading reading, const std::set<fs::path>& outputs,
                                        bool as_of_now) {
  const auto look = [&] {
    const stack::Stack& stack = resolver_.stack();
    std::set<fs::path> skipped;
    std::error_code ignored;
    const auto skip = [&](const fs::path& other) { skipped.insert(fs::weakly_canonical(other, ignored)); };
    std::ranges::for_each(outputs, skip);
    std::ranges::for_each(resolver_.sources().options().own_files, skip);
    for (const stack::Cell& cell : reading == Reading::beside ? stack.cells : std::vector<stack::Cell>()) {
      for (const stack::Settings& other : resolver_.resolved(cell).packages) {
        if (other.source.local) skip(other.source.location);
      }
    }
    return content_of(path, reading, skipped, digests_);
  };
  if (as_of_now) return look();
  const auto text = [](const fs::path& output) { return output.string(); };
  return contents_.get(
      fmt::format("{} {}\n{}", static_cast<int>(reading), path.string(), join(mapped(outputs, text), "\n")), look);
}

void SurroundingsFinder::add_compilers(Surroundings& found, const stack::Build& build, Variables variables,
                                       bool as_of_now) {
  const fs::path& root = resolver_.stack().root;
  // The compilers in the source and in the SDK are covered with those, and keep their placeholders so as not to be
  // found.
  for (auto& [name, value] : variables) {
    if (build.inputs.empty()) value = replace_all(value, "{root}", root.string());
  }
  const auto find = [&] {
    // `plan` makes no cache.
    const fs::path& folder = resolver_.sources().options().fetch_folder;
    const zip::ContentCache cache(folder, !resolver_.is_fresh_run());
    return environment::find_compilers(
        variables, root, build.visual_studio, !build.toolchain.empty(),
        os::state_behind_links(folder).kind == os::FileState::Kind::folder ? &cache : nullptr);
  };
  const environment::Compilers compilers =
      as_of_now
          ? find()
          : compilers_.get(environment::compiler_settings(variables) + build.visual_studio + build.toolchain, find);
  std::string text = compilers.versions + replace_all(compilers.details, root.string(), "{root}");
  for (const std::string& program : compilers.programs) {
    const PathContent content = look_at(program, Reading::whole, {}, as_of_now);
    text += fs::path(program).filename().string() + content.digest;
    found.watched[program] = {Reading::whole, content.stamps};
  }
  found.compilers.insert(
      {"compiler",
       sha256_hex(text),
       {build.toolchain.empty() ? compilers.versions
                                : replace_all(build.toolchain + "; " + compilers.versions, "; no compiler", "")}});
}

Surroundings SurroundingsFinder::describe(const stack::PackageInCell& package, const Mentioned& mentioned,
                                          const std::optional<Activation>& activation, bool as_of_now) {
  const stack::Settings& settings = *package.settings;
  const stack::Build& build = settings.build;
  const fs::path& root = resolver_.stack().root;
  const stack::Placeholders values = resolver_.stack().placeholders(package.cell(), package.name());
  Surroundings found;
  PathSearch search(build, root);
  const auto search_with = [&](const Variables& own, const Variables& others) {
    search.set_variables(overlay(others, own));
    for (const auto& [name, value] : own) search.add_setting(name, value);
    search_settings(search, settings, values);
  };

  // First what the stack file alone names, which does not depend on the machine.
  Variables written;
  for (const auto& [name, value] : build.env) written[name] = value.partial(values);
  search_with(written, {});
  search_activation_scripts(search, build, values, root);
  const std::map<fs::path, Reading> named = search.paths();

  if (activation) {
    Variables inherited = activation->all;
    std::erase_if(inherited, [](const auto& variable) { return variable.first.ends_with("PATH"); });
    search_with(activation->changed, inherited);
    found.on_machine = activation->inputs;
    add_session_variables(found.on_machine, build, activation->all, activation->changed);
    add_compilers(found, build, activation->all, as_of_now);
  } else if (build.image.empty()) {
    found.on_machine.add_unresolved("environment after activation");
    found.compilers.add_unresolved("compiler");
  } else {
    for (const auto& [name, script] : build.env_from) found.on_machine.add_unresolved("value of " + name);
    for (const std::string& name : settings.pass_env) search.add_setting(name, get_env(name).value_or(""));
    // The only variables that a container gets from the host unasked.
    const auto uses_user = [](const auto& variable) { return mentions_any(variable.second, {"USER", "LOGNAME"}); };
    if (std::ranges::any_of(written, uses_user)) found.on_machine.add_opaque("user", get_env("USER").value_or(""));
    for (const stack::Mount& mount : build.mounts) {
      if (!mount.is_named_as_cache()) search.add_path(mount.host);
    }
  }
  for (const std::string& line : mentioned.requirements) {
    search.add_text(line, Reading::project);
    if (names_moving_commit(line)) found.uncacheable = "the requirement " + mask_secrets(line) + " names no commit";
  }
  for (const std::string& file : mentioned.index_files) search.add_path(file);
  for (const std::string& link : mentioned.links) {
    if (const fs::path target = host_path_of(build, link, root); !target.empty()) search.add_path(target);
  }

  // Set-up scripts run in the stack's folder.
  const auto asks_git = [](const stack::Template& script) { return asks_git_for_history(script.written()); };
  if (build.inputs.empty() && std::ranges::any_of(build.setup, asks_git)) {
    found.on_machine.add_opaque("git history of {root}", commit_and_tag_of(root));
  }

  found.outputs = search.outputs();
  const std::map<fs::path, Reading> paths = search.paths();
  if (paths.size() > most_followed_paths) {
    found.uncacheable = fmt::format("its settings lead to more than {} paths", most_followed_paths);
    return found;
  }
  for (const auto& [path, reading] : paths) {
    const PathContent content = look_at(path, reading, found.outputs, as_of_now);
    const std::string name = shown(path);
    found.watched[path] = {reading, content.stamps};
    if (content.is_too_large) {
      found.uncacheable = fmt::format("{} is too large to follow (over {} files or {})", name, most_followed_files,
                                      human_size(most_followed_bytes));
    }
    if (content.digest.empty()) continue;
    found.followed.push_back(name);
    std::error_code ignored;
    if (search.asks_git() && (path == root || fs::exists(path / ".git", ignored))) {
      found.on_machine.add_opaque("git history of " + name, commit_and_tag_of(path));
    }
    // CI jobs download other things into the stack's folder, so it is not alike as a whole.
    const bool is_alike =
        named.contains(path) && named.at(path) == reading && path != root && source::is_within(path, root);
    // A build may record where a link leads.
    (is_alike ? found.in_stack_folder : found.on_machine)
        .add_opaque("path " + name, content.digest + shown(fs::canonical(path, ignored)));
    append(found.libraries, content.libraries);
    found.libraries_digest += content.libraries_digest;
  }
  return found;
}

std::string SurroundingsFinder::shown(const fs::path& path) const {
  std::error_code ignored;
  for (const fs::path& root : {resolver_.stack().root, fs::canonical(resolver_.stack().root, ignored)}) {
    if (path == root) return "{root}";
    if (source::is_within(path, root)) return mask_secrets("{root}/" + path.lexically_relative(root).generic_string());
  }
  return mask_secrets(path.generic_string());
}

std::shared_ptr<const Surroundings> SurroundingsFinder::predict(const stack::PackageInCell& package) {
  const stack::Build& build = package.settings->build;
  std::string settings = settings_text(package, resolver_.stack().placeholders(package.cell(), package.name()));
  if (!build.env.empty() || !build.activate.empty()) {
    const OfferedVersion offered = offered_version(resolver_, package);
    for (const auto& [name, version] : offered.values) settings += version + "\n";
    settings += package.settings->source.request;
  }
  const Mentioned mentioned = mentioned_elsewhere(package);
  const std::string key =
      settings + join(mentioned.requirements, "\n") + join(mentioned.index_files, "\n") + join(mentioned.links, "\n");
  return predictions_.get(key, [&] {
    const auto& activation = activations_.get(settings, [&] { return try_activation(package); });
    return std::make_shared<const Surroundings>(describe(package, mentioned, activation, false));
  });
}

Surroundings SurroundingsFinder::observe(const stack::PackageInCell& package,
                                         const environment::Environment& environment,
                                         const stack::Placeholders& values) {
  std::optional<Activation> activation;
  if (!environment.spec().container) activation = summarize(environment.spec(), environment.activated(), values);
  Surroundings found = describe(package, mentioned_elsewhere(package), activation, true);
  for (const auto& [name, value] : environment.activated().computed) {
    const std::string portable = contains(job_variables, name) ? "" : with_placeholders(value, values);
    found.on_machine.add_opaque("value of " + name, "=" + mask_secrets(portable));
  }
  return found;
}

std::vector<fs::path> SurroundingsFinder::restamp(Surroundings& surroundings) {
  std::vector<fs::path> changed;
  for (auto& [path, watched] : surroundings.watched) {
    PathStamps now = look_at(path, watched.reading, surroundings.outputs, true).stamps;
    if (now.differ_from(watched.stamps)) changed.push_back(path);
    watched.stamps = std::move(now);
  }
  return changed;
}

}  // namespace wheelyard::plan
