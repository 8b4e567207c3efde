// Matches a call's arguments with the names of a kernel or a loop.
#pragma once

#include "engine/planner/operand_words.h"
#include "engine/problem/memory.h"
#include "engine/programs/variant.h"

namespace warpfold::detail {

struct BoundCall {
  Variant variant;  // without what the options and the device decide

  // The arrays, then the parameters, then those of each reduction's operator.
  OperandWords words;
  SmallList<const View*, kMaxProgramArrays> arrays;
};

// Throws if an argument is missing, unknown, given twice or of the wrong kind or type. It looks at
// no pointer.
BoundCall bind(const Program& program, const KernelArguments& arguments);

// Throws unless a kernel may be given the pointers. `status` is null if there is none.
void check_pointers(const Program& program, const BoundCall& call, const View* status, Uses& uses);

// Throws unless it is two i64 that lie side by side.
void check_status(std::string_view call, const View& status);

}  // namespace warpfold::detail
