// The options of the build and of the test.

#include <algorithm>

#include "base/net/url.hpp"
#include "init/cibw_cells.hpp"
#include "init/cibw_converter.hpp"
#include "packaging/requirement.hpp"
#include "stack/template.hpp"

namespace wheelyard::init {
using namespace stack;  // SHIM
namespace {

std::string image_of(const Cell& cell, const Option& option) {
  std::string name = !option.items.empty()               ? option.items.front()
                     : cell.system == System::linux_musl ? "musllinux_1_2"
                     : cell.arch == "armv7l"             ? "manylinux_2_31"
                     : cell.arch == "riscv64"            ? "manylinux_2_39"
                                                         : "manylinux_2_28";
  const bool is_alias = matches_any({"manylinux*", "musllinux*"}, name) && name.size() > 9 &&
                        name.find_first_not_of("0123456789_", 9) == name.npos;
  if (is_alias) return "quay.io/pypa/" + name + "_{arch}";
  // With the placeholder, several architectures may share the line.
  name = escape_placeholders(name);
  return contains(name, '@') || contains(name, '$') || contains(name, '{') ? name
                                                                           : replace_all(name, cell.arch, "{arch}");
}

// As under cibuildwheel, the scripts of Windows cells run in cmd.
bool is_for_cmd(const CibwConverter& carrier) {
  return carrier.cell.system == System::windows;
}

std::string enter_source(const CibwConverter& carrier) {
  return is_for_cmd(carrier) ? "pushd {source}" : "cd {source}";
}

void note_differences(const CibwConverter& carrier, const Option& option, const std::string& script) {
  const auto says = [&](std::initializer_list<const char*> signs) {
    return std::ranges::any_of(signs, [&](const char* sign) { return script.find(sign) != script.npos; });
  };
  if (!carrier.cell.is_linux()) return;
  if (says({"/host/"})) carrier.note(option, "it names /host, which only build.mounts can bring");
  if (option.name != "before-all") {
    if (!says({"yum ", "dnf ", "apk add", "apt-get ", "apt install"})) return;
    carrier.note(option, std::string("it no longer runs as root: move what installs system packages to ") +
                             (option.name == "before-build" ? "build.setup" : "test.setup"));
  } else if (says({"rustup", "$HOME", "${HOME}", "~/", "pip install"})) {
    carrier.note(
        option,
        "build.setup has root's home and Python, and the build has its own: move what installs there to build.before");
  }
}

std::string script_of(const CibwConverter& carrier, const Option& option,
                      CibwConverter::Use use = CibwConverter::Use::script) {
  Strings commands;
  for (const std::string& item : option.items) commands.emplace_back(trim(item));
  const std::string script = join(commands, is_for_cmd(carrier) ? "\n" : " &&\n");
  note_differences(carrier, option, script);
  return carrier.with_placeholders(script, use);
}

// Several lines end with a line break, which puts the closing quotes on a line of their own.
std::string toml_script(const Strings& lines) {
  const std::string script = join(lines, "\n");
  return toml_string(contains(script, '\n') ? script + "\n" : script);
}

void carry_container(CibwConverter& carrier) {
  const Cell& cell = carrier.cell;
  const Option image = carrier.get(cell.platform.substr(0, 9) + "-" + cell.arch + "-image");
  carrier.set(image, "build.image", toml_string(image_of(cell, image)));
  const Option engine = carrier.get("container-engine");
  Strings arguments = values_of(engine.items, "create_args");
  for (std::string& argument : arguments) argument = escape_placeholders(argument);
  for (const char* key : {"build.container-options", "test.container-options"})
    carrier.set_list(engine, key, arguments);
}

void carry_config_settings(CibwConverter& carrier) {
  const Option option = carrier.get("config-settings");
  for (const std::string& pair : option.items) {
    const std::string name = pair.substr(0, pair.find('='));
    Strings values = values_of(option.items, name);
    for (std::string& value : values) value = carrier.with_placeholders(value, CibwConverter::Use::value);
    carrier.set(option, "build.config-settings." + toml_key(name), toml_string_or_list(values));
  }
}

bool is_requirement(const std::string& line) {
  try {
    packaging::Requirement::parse(line);
    return true;
  } catch (const Error&) {
    return false;
  }
}

// The items are arguments of `pip install`.
void carry_test_requirements(CibwConverter& carrier) {
  const Option option = carrier.get("test-requires");
  Strings requirements;
  Strings files;
  for (size_t i = 0; i < option.items.size(); ++i) {
    const std::string item(trim(option.items[i]));
    const bool takes_next = contains(Strings{"-r", "--requirement", "-c", "--constraint", "-i", "--index-url", "-f",
                                             "--extra-index-url", "--find-links", "--only-binary", "--no-binary", "-e"},
                                     item);
    const std::string next = takes_next && i + 1 < option.items.size() ? option.items[++i] : "";
    if (item.starts_with("-r") || item.starts_with("--requirement")) {
      const std::string file =
          takes_next ? next : std::string(trim(item.substr(item[1] == 'r' ? 2 : item.find('=') + 1)));
      std::error_code ignored;
      if (fs::path(file).is_relative() && !file.starts_with("..") && fs::is_regular_file(file, ignored)) {
        files.push_back("{source}/" + escape_placeholders(file));
      } else {
        carrier.note(option, "the project has no file " + file);
      }
    } else if (is_requirement(item) || (!item.starts_with('-') && has_scheme(item))) {
      add_unique(requirements, escape_placeholders(item));
    } else {
      carrier.note(option, "'" + std::string(trim(item + " " + next)) +
                               "' is not a requirement; put it in a file that test.requirements-files names");
    }
  }
  const Option groups = carrier.get("test-groups");
  for (const std::string& group : groups.items) {
    try {
      for (const std::string& line : carrier.project.dependency_group(group))
        add_unique(requirements, escape_placeholders(line));
      carrier.note(groups, "test.requires has a copy of the group '" + group + "', which will not follow its changes");
    } catch (const Error& error) {
      carrier.note(groups, error.what());
    }
  }
  carrier.set_list(option.is_set() ? option : groups, "test.requires", requirements);
  carrier.set_list(option, "test.requirements-files", files);
}

// xcopy asks whether the target is a folder, unless /i or a closing backslash says so.
std::string xcopy_line(const fs::path& path) {
  const auto text = [](const fs::path& each) {
    return escape_placeholders(replace_all(replace_all(each.generic_string(), "/", "\\"), "%", "%%"));
  };
  std::error_code ignored;
  const bool is_folder = fs::is_directory(path, ignored);
  return std::string("xcopy /q /y ") + (is_folder ? "/e /i " : "") + "\"{source}\\" + text(path) + "\" \".\\" +
         text(is_folder ? path : path.parent_path() / "") + "\"";
}

// cibuildwheel copies them into the empty folder in which the test starts, under their own paths.
void add_copies(const CibwConverter& carrier, const Option& sources, Strings& lines) {
  for (const std::string& written : sources.items) {
    fs::path path = fs::path(written).lexically_normal();
    if (!path.has_filename()) path = path.parent_path();
    if (is_for_cmd(carrier)) {
      lines.push_back(xcopy_line(path));
      continue;
    }
    const auto word = [](const fs::path& each) { return escape_placeholders(shell_quote(each.generic_string())); };
    const std::string folder = path.has_parent_path() ? "./" + word(path.parent_path()) : ".";
    if (folder != ".") add_unique(lines, "mkdir -p " + folder);
    lines.push_back("cp -R {source}/" + word(path) + " " + folder);
  }
}

}  // namespace

void carry_build(CibwConverter& carrier) {
  if (carrier.cell.is_linux()) carry_container(carrier);
  if (const Option option = carrier.get("before-all"); !option.items.empty()) {
    carrier.set(option, "build.setup", toml_script({enter_source(carrier), script_of(carrier, option)}));
  }
  if (const Option option = carrier.get("before-build"); !option.items.empty()) {
    Strings lines = {script_of(carrier, option)};
    if (!carrier.subdirectory.empty()) lines.insert(lines.begin(), enter_source(carrier));
    carrier.set(option, "build.before", toml_script(lines));
  }
  carry_config_settings(carrier);
  const Option frontend = carrier.get("build-frontend");
  if (const Strings arguments = values_of(frontend.items, "args"); !arguments.empty()) {
    carrier.note(frontend, "wheelyard calls the back end itself, so nothing takes `" + join(arguments, " ") + "`");
  }
}

void carry_test(CibwConverter& carrier) {
  if (const Option skip = carrier.options.get("test-skip", system_of(carrier.cell)); selects(skip, carrier.cell)) {
    carrier.set(skip, "test.enabled", "false");
  }
  const Option command = carrier.get("test-command");
  if (command.items.empty()) return;
  carry_test_requirements(carrier);
  const Option extras = carrier.get("test-extras");
  carrier.set_list(extras, "test.extras", extras.items);
  Strings lines;
  if (const Option before = carrier.get("before-test"); !before.items.empty()) {
    const std::string script = script_of(carrier, before);
    lines = is_for_cmd(carrier) ? Strings{enter_source(carrier), script, "popd"}
                                : Strings{"(", enter_source(carrier), script, ")"};
    carrier.note(before, "it starts test.command, so it now runs after the wheel is installed");
  }
  add_copies(carrier, carrier.get("test-sources"), lines);
  lines.push_back(script_of(carrier, command, CibwConverter::Use::test_command));
  carrier.set(command, "test.command", toml_script(lines));
}

}  // namespace wheelyard::init
