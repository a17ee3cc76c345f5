#include "environment/tools/tool_json.hpp"

#include <algorithm>

#include "base/net/url.hpp"
#include "base/text/json.hpp"

namespace wheelyard::environment {

Json encode_tool_files(const std::vector<ToolFile>& files) {
  return mapped(files, [](const ToolFile& file) {
    return Json{
        {"name", file.name}, {"url", without_credentials(file.url)}, {"sha256", file.sha256}, {"size", file.size}};
  });
}

std::vector<ToolFile> decode_tool_files(const Json& list, const std::string& tool) {
  const auto is_plain_name = [](const std::string& name) {
    const auto is_allowed = [](char c) { return is_letter_or_digit(c) || contains(std::string_view("._+-!"), c); };
    return !name.empty() && name[0] != '.' && name[0] != '-' && std::ranges::all_of(name, is_allowed);
  };
  std::vector<ToolFile> files;
  for (const Json& entry : list) {
    const ToolFile& file =
        files.emplace_back(ToolFile{entry.at("name").get<std::string>(), entry.at("url").get<std::string>(),
                                    entry.at("sha256").get<std::string>(), entry.at("size").get<uint64_t>()});
    if (!is_plain_name(file.name) || !has_scheme(file.url) || !is_plain_name(file_name_of(file.url)) ||
        file.sha256.size() != 64 || !is_hex(file.sha256)) {
      throw Error("a file of '" + tool + "' is not valid");
    }
  }
  if (files.empty()) throw Error("'" + tool + "' has no files");
  return files;
}

}  // namespace wheelyard::environment
