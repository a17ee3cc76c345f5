#include "base/error.hpp"

#include <cerrno>
#include <system_error>

namespace wheelyard {

void Error::add_context(std::string_view context, std::string_view fallback_hint) {
  message_ = std::string(context) + ": " + message_;
  if (hint_.empty()) hint_ = fallback_hint;
}

Error os_error(std::string_view action, int error_number) {
  std::string hint;
  if (error_number == ENOSPC || error_number == EDQUOT) hint = "free some disk space, or write to another folder";
  if (error_number == EACCES || error_number == EROFS) hint = "check the permissions of the file and its folder";
  if (error_number == ENOENT) hint = "check the path";
  return Error(std::string(action) + ": " + std::generic_category().message(error_number), hint);
}

}  // namespace wheelyard
