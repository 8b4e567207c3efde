// The parts of a stub that hold the operator.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/problem/problem.h"

namespace warpfold::detail {

struct OperatorText {
  std::string headers;       // that the members need
  std::string structs;       // its state and its results, with the user's names
  std::string declarations;  // of a function for each body that the user gave
  std::string members;  // of the struct that the kernel calls, which names nothing of the user's
  std::string definitions;  // the bodies, each under a #line that bears its name
};

// Its parameters' values are the operand words from `first_parameter` on. Where a stub has several
// operators, `scope` names this one's namespace and starts its labels.
OperatorText operator_text(const OpDefinition& op, const Operation& operation,
                           std::uint32_t first_parameter, std::string_view scope = "");

}  // namespace warpfold::detail
