// Builds a Stack from the text of a stack file and the command line's choices.

#include <algorithm>
#include <set>

#include "base/io/file.hpp"
#include "base/limit.hpp"
#include "base/net/url.hpp"
#include "base/os/system.hpp"
#include "base/process/process.hpp"
#include "packaging/name.hpp"
#include "stack/channel.hpp"
#include "stack/layers.hpp"
#include "stack/path_text.hpp"
#include "stack/suggest.hpp"

namespace wheelyard::stack {
namespace {

constexpr int64_t stack_format = 1;
constexpr size_t max_packages = 1000;
constexpr size_t max_cells = 10'000;
constexpr size_t max_packages_in_cells = 100'000;

void check_format(const Node& document) {
  const Node* format = document.child("format");
  if (format == nullptr) throw document.origin.error("the key 'format' is missing", "make the first line: format = 1");
  if (format->kind == Node::Kind::integer && format->integer > stack_format) {
    throw format->origin.error("format " + format->text + " is newer than this wheelyard reads", "upgrade wheelyard");
  }
  if (format->kind != Node::Kind::integer || format->integer != stack_format) {
    throw format->origin.error("format must be the number 1", "write: format = 1");
  }
}

Strings package_names(const Node& document) {
  Strings names;
  StringMap by_project;
  const Node* group = document.child("package");
  if (group == nullptr || group->kind != Node::Kind::table) return names;
  if (group->children.size() > max_packages) {
    throw group->origin.error(
        "the stack has more than " + std::to_string(max_packages) + " packages, which is the limit", limits_hint);
  }
  for (const Node& package : group->children) {
    const auto [other, is_new] = by_project.emplace(packaging::normalize_name(package.key), package.key);
    if (!is_new) {
      throw package.origin.error("'" + package.key + "' and '" + other->second + "' name the same project",
                                 "merge the two tables, or rename one");
    }
    names.push_back(package.key);
  }
  return names;
}

// A later layer may change the source, but within one table the keys must agree.
void check_source_keys(const Table& table) {
  std::string kind;
  for (const Assignment& assignment : table.settings) {
    const std::string& key = assignment.key->path;
    if (!contains(source_location_keys(), key)) continue;
    if (!kind.empty()) {
      throw assignment.value.origin.error("'" + kind + "' and '" + key + "' are two sources, and a package has one",
                                          "remove one; --source NAME=SPEC switches the source for a run");
    }
    kind = key;
  }
  const auto only_with = [&](const char* key, const Strings& kinds) {
    const Assignment* assignment = find_assignment(table.settings, key);
    if (assignment == nullptr || kind.empty() || contains(kinds, kind)) return;
    throw assignment->value.origin.error("'" + std::string(key) + "' does nothing for a '" + kind + "' source",
                                         "remove it, or take the package from " + join(kinds, " or "));
  };
  for (const char* key : {"ref", "pin", "submodules"}) only_with(key, {"git"});
  for (const char* key : {"patches", "subdirectory"}) only_with(key, {"path", "git", "sdist"});
  only_with("sha256", {"sdist", "wheel"});
}

class StackLoader {
 public:
  StackLoader(const Node& document, const fs::path& file, const Choices& choices) : file_origin_(document.origin) {
    stack_.file = fs::absolute(file).lexically_normal();
    stack_.root = stack_.file.parent_path();
    stack_.choices = choices;
    check_format(document);
    stack_.packages = package_names(document);
    tables_ = read_tables(document, stack_.packages, false);
    file_table_count_ = tables_.size();
  }

  Stack load() {
    if (stack_.packages.empty()) {
      throw file_origin_.error("the stack has no package", "add [package.NAME], and below it path = \".\"");
    }
    if (!contains(channel_names(), stack_.choices.channel)) {
      throw UsageError("'" + stack_.choices.channel + "' is not a channel",
                       suggest(stack_.choices.channel, channel_names(), "channels"));
    }
    read_top_level(tables_.front());
    check_matrix_size();
    check_variants(matrix_.variant);
    const Matrix file_matrix = matrix_;
    read_sets(file_matrix.variant);
    read_sources();
    make_cells();
    make_layers();
    read_images();
    stack_.destinations = read_destinations(tables_, stack_);
    read_ci_lists(tables_, stack_, *ci_);
    stack_.warnings = unused_setting_warnings({tables_.data(), file_table_count_}, file_matrix, stack_.cells.front());
    refuse_secrets_in_flags();
    std::string& shared = stack_.cache.shared;
    if (!shared.empty() && !has_scheme(shared)) shared = path_from(stack_.root, shared).string();
    stack_.ci = ci_;
    stack_.layers = layers_;
    choose_sdist_cells(stack_, *layers_);
    return std::move(stack_);
  }

 private:
  void read_top_level(const Table& table) {
    apply_all(table.fixed, {.stack = &stack_, .matrix = &matrix_, .ci = ci_.get()}, stack_.root);
    for (const Assignment& assignment : table.fixed) {
      const std::string& key = assignment.key->path;
      if (!key.starts_with("matrix.") || key == "matrix.exclude") continue;
      std::set<std::string> seen;
      for (const std::string& item : assignment.value.strings()) {
        if (!seen.insert(item).second)
          throw assignment.value.origin.error(key + " lists '" + item + "' twice", "remove one");
      }
      if (seen.empty() && key != "matrix.variant") {
        throw assignment.value.origin.error(key + " is empty", "list at least one, or leave the key out");
      }
    }
  }

  void check_matrix_size() const {
    uint64_t cells = 1;
    for (const Strings* axis : {&matrix_.platform, &matrix_.python, &matrix_.variant}) {
      cells *= std::max<size_t>(1, axis->size());
    }
    const auto check = [&](uint64_t count, size_t limit, const std::string& what) {
      if (count <= limit) return;
      throw file_origin_.error(
          "the matrix has more than " + std::to_string(limit) + " " + what + ", which is the limit", "split the stack");
    };
    check(cells, max_cells, "cells");
    check(cells * stack_.packages.size(), max_packages_in_cells, "packages in all its cells");
  }

  void check_variants(const Strings& known) const {
    for (const Table& table : tables_) {
      if (table.kind != "variant" || contains(known, table.name)) continue;
      const auto near = nearest(table.name, known);
      throw table.origin.error("the variant '" + table.name + "' is not in matrix.variant",
                               near ? "did you mean '" + *near + "'?" : "add it to the list `variant` under [matrix]");
    }
  }

  void read_sets(Strings variants) {
    for (const std::string& set : stack_.choices.sets) {
      for (Table& table : read_tables(parse_set(set), stack_.packages, true)) {
        if (table.kind.empty()) read_top_level(table);
        if (table.kind == "package")
          with_context(table.origin.to_string(), [&] { stack_.require_package(table.name); });
        tables_.push_back(std::move(table));
      }
    }
    check_matrix_size();
    append(variants, matrix_.variant);
    check_variants(variants);
  }

  void read_sources() {
    for (const std::string& choice : stack_.choices.sources) {
      const size_t equals = choice.find('=');
      if (equals == choice.npos || equals + 1 == choice.size()) {
        throw UsageError("--source takes NAME=SPEC", "SPEC is REF, URL@REF, a path, pinned, or wheel[:REQUIREMENT]");
      }
      const std::string name = choice.substr(0, equals);
      with_context("--source", [&] { stack_.require_package(name); });
      layers_->sources[name] = choice.substr(equals + 1);
    }
  }

  void make_cells() {
    if (matrix_.platform.empty()) matrix_.platform = {host_platform()};
    if (matrix_.python.empty()) {
      if (stack_.choices.python.empty()) stack_.choices.python = default_python();
      matrix_.python = {stack_.choices.python};
    } else {
      stack_.choices.python.clear();
    }
    stack_.cells = cells_of(matrix_);
    if (matrix_.exclude.patterns().empty()) return;
    std::erase_if(stack_.cells, [&](const Cell& cell) { return matrix_.exclude.matches(cell); });
    if (stack_.cells.empty()) throw file_origin_.error("matrix.exclude leaves no cell", "narrow its selectors");
  }

  void add_layer(const Table& table) {
    check_source_keys(table);
    Layer layer{{}, table};
    if (table.kind == "variant") layer.filter.variant = table.name;
    if (table.kind == "package") layer.filter.packages = {table.name};
    if (table.kind == "override") apply_all(table.fixed, {.filter = &layer.filter}, stack_.root);
    layers_->layers.push_back(std::move(layer));
  }

  void make_layers() {
    for (const char* kind : {"", "variant", "package", "override"}) {
      for (size_t i = 0; i < file_table_count_; ++i) {
        if (tables_[i].kind == kind) add_layer(tables_[i]);
      }
    }
    for (size_t i = file_table_count_; i < tables_.size(); ++i) {
      if (!tables_[i].settings.empty() || !tables_[i].tests.empty()) add_layer(tables_[i]);
    }
  }

  void read_images() {
    for (const Table& table : merged_tables(tables_, "image")) {
      const std::vector<Assignment>& keys = layers_->images[table.name] = table.fixed;
      if (find_assignment(keys, "image.*.dockerfile") == nullptr) {
        throw table.origin.error("image." + table.name + " has no 'dockerfile'", "add dockerfile = \"PATH\"");
      }
      const Assignment* push = find_assignment(keys, "image.*.push");
      if (push != nullptr && push->value.boolean && find_assignment(keys, "image.*.repository") == nullptr) {
        throw push->value.origin.error("image." + table.name + " is pushed, but has no 'repository'",
                                       "add repository = \"REGISTRY/NAME\"");
      }
    }
  }

  // --set and --source are written into the lock, which is uploaded and published.
  void refuse_secrets_in_flags() const {
    const std::string flags =
        without_credentials(join(stack_.choices.sets, " ") + " " + join(stack_.choices.sources, " "));
    for (const Table& table : tables_) {
      for (const auto* assignments : {&table.settings, &table.fixed}) {
        for (const Assignment& assignment : *assignments) {
          if (!assignment.key->path.ends_with("secrets")) continue;
          for (const std::string& name : assignment.value.strings()) {
            // A short value could occur in the flags by chance.
            const std::string value = get_env(name).value_or("");
            if (value.size() < 8 || flags.find(value) == flags.npos) continue;
            throw UsageError(
                "a --set or --source holds the value of the secret " + name + ", and flags go into the lock",
                "let the step read $" + name + " instead");
          }
        }
      }
    }
  }

  Origin file_origin_;
  Stack stack_;
  Matrix matrix_;
  std::vector<Table> tables_;  // the file's, then those of each --set
  size_t file_table_count_ = 0;
  std::shared_ptr<CiSettings> ci_ = std::make_shared<CiSettings>();
  std::shared_ptr<Layers> layers_ = std::make_shared<Layers>();
};

}  // namespace

std::vector<Cell> cells_of(const Matrix& matrix) {
  std::vector<Cell> cells;
  for (const std::string& platform : matrix.platform) {
    for (const std::string& python : matrix.python) {
      if (matrix.variant.empty()) cells.push_back(make_cell(python, platform));
      for (const std::string& variant : matrix.variant) cells.push_back(make_cell(python, platform, variant));
    }
  }
  return cells;
}

std::string default_python() {
  const std::string hint = R"(install Python, or list the versions in the stack file: [matrix] python = ["3.12"])";
  const std::string program = python_program;
  if (!find_program(program)) throw Error("the matrix lists no Python, and there is no " + program + " on PATH", hint);
  const char* code =
      "import sys; print(('pypy' if hasattr(sys, 'pypy_version_info') else '')"
      " + '%d.%d' % sys.version_info[:2] + 't' * ('t' in getattr(sys, 'abiflags', '')))";
  return std::string(trim(run_checked({.argv = {program, "-ISc", code}}, hint)));
}

Stack parse_stack(std::string_view text, const fs::path& file, const Choices& choices) {
  return StackLoader(parse_document(text, file.string()), file, choices).load();
}

fs::path stack_file_at(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored) ? path / "wheelyard.toml" : path;
}

Stack load_stack(const fs::path& path, const Choices& choices) {
  const fs::path file = stack_file_at(path);
  if (std::error_code ignored; !fs::exists(file, ignored)) {
    throw UsageError("there is no stack file " + file.string(),
                     "`wheelyard init` writes one for the project in this folder; -f FILE names another");
  }
  return parse_stack(read_file(file), file, choices);
}

}  // namespace wheelyard::stack
