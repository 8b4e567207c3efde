// Turns a compiler's log into a message about the user's own lines.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/programs/program.h"

namespace warpfold::detail {

// Nothing if no error in the log leads to the user's source.
std::optional<std::string> explain_failure(const OpDefinition& op, std::string_view log);
std::optional<std::string> explain_failure(const Program& program, std::string_view log);

}  // namespace warpfold::detail
