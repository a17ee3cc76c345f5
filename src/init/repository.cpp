#include "init/repository.hpp"

#include "init/toml_text.hpp"
#include "source/git_command.hpp"

namespace wheelyard::init {
namespace {

Strings git_lines(const Strings& arguments) {
  return split_lines(source::ask_git(".", arguments).value_or(""));
}

// The remote's default branch; without one, a usual name or the only branch.
std::string default_branch() {
  constexpr std::string_view remote = "refs/remotes/origin/";
  for (const std::string& head : git_lines({"symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"})) {
    if (head.starts_with(remote)) return head.substr(remote.size());
  }
  Strings branches = git_lines({"for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"});
  if (branches.empty()) branches = git_lines({"branch", "--show-current"});
  append(branches, git_lines({"for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes/origin"}));
  for (const char* usual : {"main", "master", "trunk", "develop"}) {
    if (contains(branches, usual)) return usual;
  }
  return branches.size() == 1 ? branches.front() : "main";
}

// As a filter of GitHub's. The newest tag that holds a version shows the project's habit.
std::string release_tags() {
  for (const std::string& tag : git_lines(
           {"for-each-ref", "--sort=-refname", "--sort=-creatordate", "--format=%(refname:lstrip=2)", "refs/tags"})) {
    const std::string prefix = tag.substr(0, tag.find_first_of("0123456789"));
    if (!glob_match("[0-9]*.[0-9]*", tag.substr(prefix.size())) || glob_match("*[!A-Za-z_/-]*", prefix)) continue;
    return prefix.starts_with('v') ? "v*" : prefix + "[0-9]*";
  }
  return "v*";
}

std::string ci_keys_for_repository() {
  const Strings top = find_program("git") ? git_lines({"rev-parse", "--show-toplevel"}) : Strings();
  if (top.empty()) return {};
  std::string keys;
  if (const std::string branch = default_branch(); branch != "main" && is_utf8(branch))
    keys += "branches = " + toml_list({branch}) + "\n";
  if (const std::string tags = release_tags(); tags != "v*") keys += "tags = " + toml_list({tags}) + "\n";
  if (!trim(try_read_file(fs::path(top.front()) / ".gitmodules").value_or("")).empty()) keys += "submodules = true\n";
  return keys;
}

}  // namespace

std::string ci_table_for_repository(bool has_one_package) {
  const std::string group = "group = \"platform\"    # one job and one build.setup for all Pythons of a platform\n";
  const std::string keys = (has_one_package ? group : "") + ci_keys_for_repository();
  return keys.empty() ? "" : "\n[ci]    # for `wheelyard ci github`\n" + keys;
}

}  // namespace wheelyard::init
