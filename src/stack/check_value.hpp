#pragma once

// Checks one value of the stack file against the declaration of its key.

#include <string>

#include "stack/document.hpp"
#include "stack/keys.hpp"

namespace wheelyard::stack {

// Throws unless the value has the key's type and form, and only placeholders that the key takes. `written` is the key
// as the user wrote it, for the message. `packages` are the names of the stack's packages.
void check_value(const Key& key, const Node& value, const std::string& written, const Strings& packages);

// Throws unless `name` can be part of a file name, a cell's id and a CI job's id.
void check_name(const std::string& name, const std::string& what, const Origin& origin);

}  // namespace wheelyard::stack
