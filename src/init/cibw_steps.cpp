// Converts the options of the build, the audit and the test.

#include <algorithm>

#include "base/net/url.hpp"
#include "init/cibw_cells.hpp"
#include "init/cibw_converter.hpp"
#include "init/statements.hpp"
#include "packaging/pyproject.hpp"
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
    return;
  }
  // Root's Rust is given to the build.
  const auto is_for_root_only = [](const std::string& statement) {
    return mentions_any(statement, {"$HOME", "${HOME}", "~/", "pip install"}) &&
           !mentions_any(statement, {".cargo", "rustup"});
  };
  if (std::ranges::any_of(split_statements(script, script::Dialect::posix), is_for_root_only)) {
    converter.note(
        option,
        "build.setup has root's home and Python, and the build has its own: move what installs there to build.before");
  }
}

// Without a container the script runs in the user's own account, whose Rust the installer would change.
std::string sparing_installed_rust(const std::string& script) {
  std::string result = script;
  for (const std::string& statement : split_statements(script, script::Dialect::posix)) {
    const bool is_stable = !mentions_any(statement, {"--default-toolchain"}) || mentions_any(statement, {"stable"});
    if (!glob_match("curl *sh.rustup.rs*|*sh *", statement) || !is_stable || has_control_flow(script) ||
        mentions_any(statement, {"--target", " -t ", "--component", " -c "})) {
      continue;
    }
    return result.replace(result.find(statement), statement.size(), "{ command -v rustup || " + statement + "; }");
  }
  return result;
}

std::string script_of(const CibwConverter& converter, const CibwOption& option,
                      CibwConverter::TextKind kind = CibwConverter::TextKind::script) {
  const std::string script = join(mapped(option.items, trim), converter.uses_cmd() ? "\n" : " &&\n");
  note_differences(converter, option, script);
  const bool may_be_on_host = converter.cell.is_linux() && option.name != "before-all";
  return converter.with_placeholders(may_be_on_host ? sparing_installed_rust(script) : script, kind);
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

// GitHub's usual runners are what the generated workflows take anyway. A dated Windows has its own Visual Studio.
void convert_runner(CibwConverter& converter) {
  const CibwCall& call = converter.call;
  if (call.host.empty()) return;
  const stack::Cell host = stack::make_cell("3.12", call.host);
  const stack::Cell& cell = converter.cell;
  const bool is_usual =
      call.runner.size() == 1 && matches_any({"*-latest", "ubuntu-*.04", "ubuntu-*.04-arm", "macos-??", "macos-??.??",
                                              "macos-*-intel", "windows-11-arm", "windows-201?"},
                                             to_lower(call.runner.front()));
  // cibuildwheel cross-compiles on Windows and macOS, and wheelyard does not.
  const bool can_build = system_of(host) == system_of(cell) && (cell.is_linux() || cell.arch == host.arch ||
                                                                cell.platform == "win32" || cell.arch == "universal2");
  if (!is_usual && can_build)
    converter.set_list({"runs-on", {}, call.origin}, "build.runner", mapped(call.runner, script::escape_placeholders));
}

bool uses_rust(const Project& project) {
  return mentions_any(project.read("pyproject.toml") + project.read("setup.py"),
                      {"maturin", "setuptools-rust", "setuptools_rust"}) ||
         !project.read("Cargo.toml").empty();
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
  const auto is_sound = [&](const std::string& group) {
    try {
      packaging::requirements_of_groups(converter.project.read("pyproject.toml"), {group});
      return true;
    } catch (const Error& error) {
      converter.note(groups, error.what());
      return false;
    }
  };
  converter.set_list(groups, "test.groups", filtered(groups.items, is_sound));
  converter.set_list(option, "test.requires", requirements);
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

void CibwConverter::set_script(const CibwOption& from, const std::string& key, const Strings& commands, TextKind kind) {
  if (commands.empty()) return;
  Strings lines = {script_of(*this, {from.name, commands, from.origin}, kind)};
  if (!subdirectory.empty()) lines.insert(lines.begin(), enter_source(*this));
  set(from, key, toml_script(lines));
}

void convert_build(CibwConverter& converter) {
  if (converter.cell.is_linux()) {
    convert_container(converter);
  } else {
    converter.set({}, "build.python-from", toml_string("uv"));
  }
  convert_runner(converter);
  // A Rust that was made for x86-64 runs on Arm too, and would build for its own kind.
  if (converter.cell.platform == "win_arm64" && !converter.variables.contains("CARGO_BUILD_TARGET") &&
      uses_rust(converter.project)) {
    converter.set({}, "env.CARGO_BUILD_TARGET", toml_string("aarch64-pc-windows-msvc"));
  }
  if (const CibwOption option = converter.get("before-all"); !option.items.empty()) {
    Strings lines = {enter_source(converter)};
    append(lines, converter.exports_for_setup);
    lines.push_back(script_of(converter, option));
    converter.set(option, "build.setup", toml_script(lines));
  }
  const CibwOption before = converter.get("before-build");
  converter.set_script(before, "build.before", before.items, CibwConverter::TextKind::script);
  convert_config_settings(converter);
  const CibwOption frontend = converter.get("build-frontend");
  if (const Strings arguments = values_of(frontend.items, "args"); !arguments.empty()) {
    converter.note(frontend, "wheelyard calls the back end itself, so nothing takes `" + join(arguments, " ") + "`");
  }
}

// wheelyard's own check proves what the default command does.
void convert_audit(CibwConverter& converter) {
  const CibwOption option = converter.get("audit-command");
  if (option.items == Strings{std::string(default_audit_command)}) return;
  Strings for_all;
  Strings for_abi3;
  for (const std::string& item : option.items) {
    // cibuildwheel also splits a text there.
    for (const std::string& command : split(replace_all(item, " && ", std::string(1, '\0')), '\0')) {
      (mentions_any(command, {"{abi3_wheel}"}) ? for_abi3 : for_all).push_back(command);
    }
  }
  converter.set_script(option, "check.command", for_all, CibwConverter::TextKind::audit_command);
  converter.set_script(option, "check.abi3-command", for_abi3, CibwConverter::TextKind::audit_command);
  const CibwOption tools = converter.get("audit-requires");
  // The default is installed whatever the commands are, and is seldom wanted then.
  if (option.items.empty() || (!tools.is_set() && !mentions_any(join(option.items, " "), tools.items))) return;
  const auto is_installable = [&](const std::string& item) {
    const bool is_fit = is_requirement(item) || (!item.starts_with('-') && has_scheme(item));
    if (!is_fit) converter.note(tools, "'" + item + "' is not a requirement");
    return is_fit;
  };
  converter.set_list(tools, "check.requires", filtered(tools.items, is_installable, script::escape_placeholders));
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
