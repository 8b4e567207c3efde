// Turns a compiler's log into a message about the user's own lines.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/programs/program.h"
#include "runtime/fail.h"

namespace warpfold::detail {

// Nothing if no error in the log leads to the user's source.
std::optional<std::string> explain_failure(const OpDefinition& op, std::string_view log);
std::optional<std::string> explain_failure(const Program& program, std::string_view log);

// Call it where `error` is caught. Throws a failed compile of `given`, which is an operator or a
// program, in those terms, and any other error as it is.
template <class Given>
[[noreturn]] void rethrow_explained(const Error& error, std::string_view call, const Given& given) {
  if (error.code() != ErrorCode::kCompileFailed) throw;
  const std::optional<std::string> explained = explain_failure(given, error.what());
  if (!explained) throw;
  runtime::fail(ErrorCode::kCompileFailed, "{}: {}", call, *explained);
}

}  // namespace warpfold::detail
