#include "publish/conda/recipe.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "audit/policy.hpp"
#include "packaging/name.hpp"
#include "publish/wheel_interpreters.hpp"

namespace wheelyard::publish {
namespace {

using packaging::Interpreter;
using packaging::Requirement;
using packaging::Version;

struct CondaPlatform {
  std::string_view subdir;
  std::string_view pattern;
};
constexpr std::array<CondaPlatform, 12> conda_platforms = {{{"linux-64", "*linux*_x86_64"},
                                                            {"linux-32", "*linux*_i686"},
                                                            {"linux-aarch64", "*linux*_aarch64"},
                                                            {"linux-armv7l", "*linux*_armv7l"},
                                                            {"linux-ppc64le", "*linux*_ppc64le"},
                                                            {"linux-riscv64", "*linux*_riscv64"},
                                                            {"linux-s390x", "*linux*_s390x"},
                                                            {"osx-64", "macosx*_x86_64"},
                                                            {"osx-arm64", "macosx*_arm64"},
                                                            {"win-64", "win_amd64"},
                                                            {"win-arm64", "win_arm64"},
                                                            {"win-32", "win32"}}};

std::string conda_range(const packaging::SpecifierSet& specifiers) {
  Strings clauses;
  for (const auto& [op, operand] : specifiers.clauses) {
    const bool wildcard = operand.ends_with(".*");
    Version version = Version::parse(operand.substr(0, operand.size() - (wildcard ? 2 : 0))).without_local();
    if (op == "~=") {
      clauses.push_back(">=" + version.to_string());
      version.release.pop_back();
      clauses.push_back(version.base().to_string() + ".*");
    } else if (wildcard) {
      clauses.push_back((op == "==" ? "" : op) + version.to_string() + ".*");
    } else {
      clauses.push_back((op == "===" ? "==" : op) + version.to_string());
    }
  }
  return join(clauses, ",");
}

// The oldest C library or macOS that the tags allow, as one of conda's virtual packages.
std::optional<std::string> system_requirement(const Strings& platforms) {
  std::set<Version> floors;
  for (const std::string& platform : platforms) {
    const auto tag = audit::PlatformTag::parse(platform);
    if (tag && tag->libc == audit::Libc::glibc) floors.insert(Version{.release = {2, tag->level}});
    const Strings parts = split(platform, '_');
    if (parts.size() > 3 && parts[0] == "macosx") floors.insert(Version::parse(parts[1] + "." + parts[2]));
  }
  if (floors.empty()) return std::nullopt;
  return (platforms[0].starts_with("macosx") ? "__osx >=" : "__glibc >=") + floors.begin()->to_string();
}

class RecipePlanner {
 public:
  RecipePlanner(const packaging::WheelName& wheel, const packaging::Metadata& metadata, const CondaOptions& options)
      : wheel_(wheel),
        options_(options),
        requirements_(packaging::requirements_of(metadata)),
        requires_python_(packaging::SpecifierSet::parse(metadata.get("Requires-Python").value_or(""))) {
    for (const auto& [from, to] : options.names) names_[packaging::normalize_name(from)] = trim(to);
  }

  std::vector<CondaRecipe> plan() const {
    std::vector<CondaRecipe> recipes;
    for (const auto& [subdir, interpreters] : interpreters_by_subdir())
      recipes.push_back(recipe_for(subdir, interpreters));
    if (!recipes.empty()) return recipes;
    if (options_.python.empty() && options_.subdir.empty()) {
      throw Error("conda has no platform or Python for the tags " + wheel_.tag_set(),
                  "it runs CPython on glibc Linux, macOS and Windows");
    }
    throw audit::SettingError(
        fmt::format("its tags {} do not cover {}", wheel_.tag_set(), trim(options_.python + " " + options_.subdir)),
        audit::Message::if_available({"check ", audit::Setting::conda_target}));
  }

 private:
  std::map<std::string, Interpreters> interpreters_by_subdir() const {
    const bool is_noarch = contains(wheel_.platforms, "any") && options_.subdir.empty();
    std::map<std::string, Interpreters> interpreters;
    for (const auto& group : interpreter_groups(wheel_, requires_python_.to_string())) {
      for (const Interpreter& interpreter : group) {
        const std::string subdir = conda_subdir(interpreter.platform);
        if (subdir.empty() || !interpreter.interpreter().starts_with("cp") ||
            (!options_.subdir.empty() && subdir != options_.subdir))
          continue;
        if (!options_.python.empty() &&
            replace_all(interpreter.python, ".", "") != replace_all(options_.python, ".", ""))
          continue;
        interpreters[is_noarch ? "noarch" : subdir].push_back(interpreter);
      }
    }
    return interpreters;
  }

  CondaRecipe recipe_for(const std::string& subdir, const Interpreters& interpreters) const {
    const std::string project = wheel_.project();
    const std::string renamed = value_or(names_, project);
    CondaRecipe recipe{
        .name = !options_.name.empty()   ? options_.name
                : is_conda_word(renamed) ? renamed
                                         : project,
        .version = wheel_.version.without_local().to_string(),
        .build_number =
            options_.build_number +
            parse_unsigned(wheel_.build.substr(0, wheel_.build.find_first_not_of("0123456789"))).value_or(0),
        .subdir = subdir};
    if (!is_conda_word(recipe.name) || recipe.name != to_lower(recipe.name)) {
      throw UsageError("'" + recipe.name + "' cannot be a conda package's name",
                       "use lower-case letters, digits, '-', '_' and '.'");
    }
    Strings build = {add_python(recipe.depends, interpreters)};
    if (const std::string label = build_label(wheel_, options_.variant); !label.empty()) build.push_back(label);
    build.push_back(std::to_string(recipe.build_number));
    recipe.build = join(build, "_");
    if (!is_conda_word(recipe.build))
      throw UsageError("the variant '" + options_.variant + "' cannot be part of a conda build string");

    const auto is_for_subdir = [&](const std::string& tag) {
      return conda_subdir(tag) == subdir || tag.ends_with("_universal2");
    };
    if (const auto system = system_requirement(filtered(wheel_.platforms, is_for_subdir)))
      recipe.depends.push_back(*system);
    for (const Requirement& requirement : requirements_) {
      if (const auto spec = spec_for(requirement, interpreters)) add_unique(recipe.depends, *spec);
    }
    return recipe;
  }

  // Adds the dependencies on Python, and returns the start of the build string, such as "py312".
  std::string add_python(Strings& depends, const Interpreters& interpreters) const {
    const auto minor_of = [](const Interpreter& interpreter) {
      return parse_unsigned(interpreter.interpreter().substr(3)).value_or(0);
    };
    const Interpreter& oldest = *std::ranges::min_element(interpreters, {}, minor_of);
    const auto is_oldest = [&](const Interpreter& interpreter) {
      return interpreter.python_version() == oldest.python_version();
    };
    const std::string version = oldest.python_version();
    const std::string range = conda_range(requires_python_);
    if (std::ranges::all_of(interpreters, is_oldest)) {
      depends.push_back("python " + version + ".*" + (range.empty() ? "" : "," + range));
      depends.push_back("python_abi " + version + ".* *_" + oldest.abi());
      return "py" + oldest.abi().substr(2);
    }
    const std::string floor = ">=" + version;
    depends.push_back("python " + (range.starts_with(floor) ? range : range.empty() ? floor : floor + "," + range));
    if (wheel_.abis != Strings{"abi3"}) return "py";
    depends.emplace_back("python-gil");
    return "py" + oldest.interpreter().substr(2) + "abi3";
  }

  std::optional<std::string> spec_for(const Requirement& requirement, const Interpreters& interpreters) const {
    const bool is_mapped = names_.contains(requirement.project());
    std::string name = value_or(names_, requirement.project(), requirement.project());
    const auto applies = [&](const Interpreter& interpreter) { return requirement.may_apply(markers_of(interpreter)); };
    if (name.empty() || std::ranges::none_of(interpreters, applies)) return std::nullopt;
    if (!is_mapped && !std::ranges::all_of(interpreters, applies)) {
      throw UndecidedMarker(
          "conda cannot express the marker of its requirement " + requirement.to_string(),
          {audit::Message::if_available({"narrow the package with ", audit::Setting::conda_target, ", "}),
           "always require it with ", audit::Setting::conda_map, fmt::format(" {0}={0}, or drop it with ", name),
           audit::Setting::conda_map, " " + name + "="});
    }
    if (contains(name, ' ')) return name;
    if (!is_mapped && !requirement.url.empty()) {
      throw audit::SettingError("conda cannot express its requirement by URL on " + name,
                                {"map it with ", audit::Setting::conda_map, " " + name + "=NAME, or drop it"});
    }
    if (requirement.specifiers.empty()) return name;
    std::string spec = name + " " + conda_range(requirement.specifiers);
    // The local label has moved from the version into the build string.
    for (const auto& clause : requirement.specifiers.clauses) {
      const std::string label = clause.is_exact() ? Version::parse(clause.operand).local : "";
      if (!label.empty()) return spec + " *_" + label + "_*";
    }
    const std::string label = value_or(options_.labels, requirement.project() + " " + wheel_.variant,
                                       value_or(options_.labels, requirement.project()));
    return !label.empty() && requirement.specifiers.is_exact() ? spec + " *_" + label + "_*" : spec;
  }

  const packaging::WheelName& wheel_;
  const CondaOptions& options_;
  Requirements requirements_;
  packaging::SpecifierSet requires_python_;
  std::map<std::string, std::string> names_;
};

}  // namespace

std::vector<CondaRecipe> plan_conda(const packaging::WheelName& wheel, const packaging::Metadata& metadata,
                                    const CondaOptions& options) {
  return RecipePlanner(wheel, metadata, options).plan();
}

std::string build_label(const Version& version, const std::string& variant) {
  const std::string word = replace_all(variant, "-", "_");
  if (version.local.starts_with(to_lower(replace_all(word, "_", ".")))) return version.local;
  return version.local.empty() ? word : word + "_" + version.local;
}

std::string build_label(const packaging::WheelName& wheel, const std::string& variant) {
  std::string label = build_label(wheel.version, variant);
  if (wheel.variant.empty() || contains(split(label, '_'), wheel.variant) || label == wheel.variant) return label;
  return label.empty() ? wheel.variant : label + "_" + wheel.variant;
}

std::string conda_subdir(const std::string& platform) {
  for (const auto& [subdir, pattern] : conda_platforms) {
    if (glob_match(pattern, platform) && !platform.starts_with("musl")) return std::string(subdir);
  }
  return {};
}

Strings conda_subdirs() {
  return mapped(conda_platforms, [](const CondaPlatform& platform) { return std::string(platform.subdir); });
}

bool is_conda_word(std::string_view word) {
  return !word.empty() && word[0] != '.' && word[0] != '-' && !contains(word, '~') &&
         percent_encode(word, "+!") == word;
}

}  // namespace wheelyard::publish
