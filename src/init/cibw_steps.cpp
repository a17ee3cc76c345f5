// Converts the options of the build and of the test.

#include "base/net/url.hpp"
#include "init/cibw_cells.hpp"
#include "init/cibw_converter.hpp"
#include "packaging/requirement.hpp"
#include "script/placeholder.hpp"

namespace wheelyard::init {
namespace {

std::string image_of(const stack::Cell& cell, const CibwOption& option) {
  std::string name = !option.items.empty()                      ? option.items.front()
                     : cell.system == stack::System::linux_musl ? "musllinux_1_2"
                     : cell.arch == "armv7l"                    ? "manylinux_2_31"
                     : cell.arch == "riscv64"                   ? "manylinux_2_39"
                                                                : "manylinux_2_28";
  const bool is_alias = matches_any({"manylinux*", "musllinux*"}, name) && name.size() > 9 &&
                        name.find_first_not_of("0123456789_", 9) == name.npos;
  if (is_alias) return "quay.io/pypa/" + name + "_{arch}";
  // With the placeholder, several architectures may share the line.
  name = script::escape_placeholders(name);
  return contains(name, '@') || contains(name, '$') || contains(name, '{') ? name
                                                                           : replace_all(name, cell.arch, "{arch}");
}

std::string enter_source(const CibwConverter& converter) {
  return converter.uses_cmd() ? "pushd {source}" : "cd {source}";
}

void note_differences(const CibwConverter& converter, const CibwOption& option, const std::string& script) {
  if (!converter.cell.is_linux()) return;
  if (mentions_any(script, {"/host/"})) converter.note(option, "it names /host, which only build.mounts can bring");
  if (option.name != "before-all") {
    if (!mentions_any(script, {"yum ", "dnf ", "apk add", "apt-get ", "apt install"})) return;
    converter.note(option, std::string("it no longer runs as root: move what installs system packages to ") +
                               (option.name == "before-build" ? "build.setup" : "test.setup"));
  } else if (mentions_any(script, {"rustup", "$HOME", "${HOME}", "~/", "pip install"})) {
    converter.note(
        option,
        "build.setup has root's home and Python, and the build has its own: move what installs there to build.before");
  }
}

std::string script_of(const CibwConverter& converter, const CibwOption& option,
                      CibwConverter::TextKind kind = CibwConverter::TextKind::script) {
  const std::string script = join(mapped(option.items, trim), converter.uses_cmd() ? "\n" : " &&\n");
  note_differences(converter, option, script);
  return converter.with_placeholders(script, kind);
}

// A script of several lines gets a final line break, which puts the closing quotes on a line by themselves.
std::string toml_script(const Strings& lines) {
  const std::string script = join(lines, "\n");
  return toml_string(contains(script, '\n') ? script + "\n" : script);
}

void convert_container(CibwConverter& converter) {
  const stack::Cell& cell = converter.cell;
  const CibwOption image = converter.get(cell.platform.substr(0, 9) + "-" + cell.arch + "-image");
  converter.set(image, "build.image", toml_string(image_of(cell, image)));
  const CibwOption engine = converter.get("container-engine");
  const Strings arguments = mapped(values_of(engine.items, "create_args"), script::escape_placeholders);
  for (const char* key : {"build.container-options", "test.container-options"})
    converter.set_list(engine, key, arguments);
}

void convert_config_settings(CibwConverter& converter) {
  const CibwOption option = converter.get("config-settings");
  for (const std::string& pair : option.items) {
    const std::string name = pair.substr(0, pair.find('='));
    Strings values = values_of(option.items, name);
    for (std::string& value : values) value = converter.with_placeholders(value, CibwConverter::TextKind::value);
    converter.set(option, "build.config-settings." + toml_key(name), toml_string_or_list(values));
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
void convert_test_requirements(CibwConverter& converter) {
  const CibwOption option = converter.get("test-requires");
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
        files.push_back("{source}/" + script::escape_placeholders(file));
      } else {
        converter.note(option, "the project has no file " + file);
      }
    } else if (is_requirement(item) || (!item.starts_with('-') && has_scheme(item))) {
      add_unique(requirements, script::escape_placeholders(item));
    } else {
      converter.note(option, "'" + std::string(trim(item + " " + next)) +
                                 "' is not a requirement; put it in a file that test.requirements-files names");
    }
  }
  const CibwOption groups = converter.get("test-groups");
  for (const std::string& group : groups.items) {
    try {
      for (const std::string& line : converter.project.dependency_group(group))
        add_unique(requirements, script::escape_placeholders(line));
      converter.note(groups,
                     "test.requires has a copy of the group '" + group + "', which will not follow its changes");
    } catch (const Error& error) {
      converter.note(groups, error.what());
    }
  }
  converter.set_list(option.is_set() ? option : groups, "test.requires", requirements);
  converter.set_list(option, "test.requirements-files", files);
}

// xcopy asks whether the target is a folder, unless /i or a closing backslash says so.
std::string xcopy_line(const fs::path& path) {
  const auto text = [](const fs::path& each) {
    return script::escape_placeholders(replace_all(replace_all(each.generic_string(), "/", "\\"), "%", "%%"));
  };
  std::error_code ignored;
  const bool is_folder = fs::is_directory(path, ignored);
  return std::string("xcopy /q /y ") + (is_folder ? "/e /i " : "") + "\"{source}\\" + text(path) + "\" \".\\" +
         text(is_folder ? path : path.parent_path() / "") + "\"";
}

// cibuildwheel copies `test-sources` into the empty folder in which the test starts, keeping their relative paths.
void add_copies(const CibwConverter& converter, const CibwOption& sources, Strings& lines) {
  for (const std::string& written : sources.items) {
    fs::path path = fs::path(written).lexically_normal();
    if (!path.has_filename()) path = path.parent_path();
    if (converter.uses_cmd()) {
      lines.push_back(xcopy_line(path));
      continue;
    }
    const auto word = [](const fs::path& each) {
      return script::escape_placeholders(shell_quote(each.generic_string()));
    };
    const std::string folder = path.has_parent_path() ? "./" + word(path.parent_path()) : ".";
    if (folder != ".") add_unique(lines, "mkdir -p " + folder);
    lines.push_back("cp -R {source}/" + word(path) + " " + folder);
  }
}

}  // namespace

void convert_build(CibwConverter& converter) {
  if (converter.cell.is_linux()) convert_container(converter);
  if (const CibwOption option = converter.get("before-all"); !option.items.empty()) {
    converter.set(option, "build.setup", toml_script({enter_source(converter), script_of(converter, option)}));
  }
  if (const CibwOption option = converter.get("before-build"); !option.items.empty()) {
    Strings lines = {script_of(converter, option)};
    if (!converter.subdirectory.empty()) lines.insert(lines.begin(), enter_source(converter));
    converter.set(option, "build.before", toml_script(lines));
  }
  convert_config_settings(converter);
  const CibwOption frontend = converter.get("build-frontend");
  if (const Strings arguments = values_of(frontend.items, "args"); !arguments.empty()) {
    converter.note(frontend, "wheelyard calls the back end itself, so nothing takes `" + join(arguments, " ") + "`");
  }
}

void convert_test(CibwConverter& converter) {
  if (const CibwOption skip = converter.options.get("test-skip", system_of(converter.cell));
      selects(skip, converter.cell)) {
    converter.set(skip, "test.enabled", "false");
  }
  const CibwOption command = converter.get("test-command");
  if (command.items.empty()) return;
  convert_test_requirements(converter);
  const CibwOption extras = converter.get("test-extras");
  converter.set_list(extras, "test.extras", extras.items);
  Strings lines;
  if (const CibwOption before = converter.get("before-test"); !before.items.empty()) {
    const std::string script = script_of(converter, before);
    lines = converter.uses_cmd() ? Strings{enter_source(converter), script, "popd"}
                                 : Strings{"(", enter_source(converter), script, ")"};
    converter.note(before, "it starts test.command, so it now runs after the wheel is installed");
  }
  add_copies(converter, converter.get("test-sources"), lines);
  lines.push_back(script_of(converter, command, CibwConverter::TextKind::test_command));
  converter.set(command, "test.command", toml_script(lines));
}

}  // namespace wheelyard::init
