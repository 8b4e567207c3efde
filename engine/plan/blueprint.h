// Which kernel: all that is fixed when one is compiled, bar the GPU that it is for.
#pragma once

#include "engine/call/problem.h"
#include "engine/call/program_problem.h"

namespace warpfold::detail {

// The class of a row's length, by what works on one row. Exact lengths are launch arguments.
// Rows have kFewTiles if one block can gather the totals of their tiles in one step.
// The first three are of columns that are loaded straight into registers: by a thread, by a team in
// one block, and by teams in several. In a kWalk a block takes long columns a part at a time.
enum class RowClass : std::uint8_t {
  kOwnThread,
  kOwnTeam,
  kOwnTeams,
  kThread,
  kWalk,
  kLanes,
  kBlock,
  kFewTiles,
  kLookBack
};

// Of a scan, a reduce or a select.
struct KernelSpec {
  [[nodiscard]] bool is_direct() const { return row_class < RowClass::kThread; }

  Operation operation;
  RowClass row_class = RowClass::kThread;
  std::uint8_t pack = 1;          // items that a thread takes at a time
  std::uint8_t least_blocks = 0;  // that an SM must have the registers for
  std::uint8_t turns = 1;         // columns that a thread holds at once
};

// It has an operator and a KernelSpec, or else a program and a ProgramSpec.
struct Blueprint {
  // Equal ones give the same source.
  [[nodiscard]] std::string key() const {
    const auto bytes = []<class Part>(const Part& part) {
      static_assert(std::has_unique_object_representations_v<Part>);
      return std::string_view(reinterpret_cast<const char*>(&part), sizeof(part));
    };
    return std::string(std::visit(bytes, spec)) += bytes(op ? op->kernel_key : program->kernel_key);
  }

  OpHandle op;
  ProgramHandle program;
  std::variant<KernelSpec, ProgramSpec> spec;
};

}  // namespace warpfold::detail
