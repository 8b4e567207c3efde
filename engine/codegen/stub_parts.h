// What goes into the one frame that all stubs have.
#pragma once

#include "engine/codegen/user_text.h"
#include "engine/plan/argument_layout.h"
#include "runtime/compiler.h"

namespace warpfold::detail {

// In the order in which they stand. The user's names appear only before the templates and after the
// kernel, so that not even a macro of theirs can reach either.
struct StubParts {
  std::string structs;       // with the user's names
  std::string includes;      // and the macros that configure them
  std::string declarations;  // of a function for each body that the user gave
  std::string glue;          // the structs that the kernel calls, which name nothing of the user's
  std::string bounds;        // its threads, and the blocks that an SM must have registers for
  std::string symbol;
  std::string first_argument;  // the second is `operands`, of the type GivenWords
  std::string body;
  std::string definitions;  // the user's bodies, each under a #line that bears its name

  std::string title;  // for people, as are the next two
  std::string details;
  runtime::Labels labels;
};

StubParts operator_kernel(const OpDefinition& op, const KernelSpec& spec,
                          const ArgumentLayout& layout);
StubParts program_kernel(const Program& program, const ProgramSpec& spec,
                         const ArgumentLayout& layout);

// Adds an operator's text, and opens its struct in the glue: the caller ends it. Its parameters are
// the layout's numbers from `first_number` on. Where a stub has several operators, `scope` names
// this one's struct and namespace, and starts its labels.
void open_operator(StubParts& parts, const OpDefinition& op, const Operation& operation,
                   const ArgumentLayout& layout, std::size_t first_number,
                   std::string_view scope = "");

// The same for one of a loop's reductions, whose struct it ends. That has all that
// templates/kernels/tallies.cuh asks of an Op.
void add_reduction(StubParts& parts, const Program& loop, const ProgramSpec& spec,
                   std::size_t number, const ArgumentLayout& layout, std::size_t first_number);

inline std::string reduction_scope(std::size_t number) {
  return "_Reduction" + std::to_string(number);
}

}  // namespace warpfold::detail
