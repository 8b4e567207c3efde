// A loop that runs in one kernel until its condition holds. docs/loops.md is the guide.
#pragma once

#include <warpfold/export.h>
#include <warpfold/kernel.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpfold {

// Set the fields of these structs by name, in order: later releases will add more.

struct Step {
  std::string name = {};  // for messages; by default its number
  std::string body = {};
};

// A part casts it with `name.vote(yes)`. From the barrier that ends that part, and until another
// part casts it, `name.any()` says whether some thread said yes.
struct Vote {
  std::string name;
};

// A part feeds it with `name.add(x)`. From the barrier that ends that part, and until another part
// feeds it, `name.total()` is the result for the whole grid and `name.prefix()` that for the
// threads before this one.
struct Reduction {
  std::string name;
  Op op = ops::sum;
  std::optional<DType> accumulator = {};  // the operator's `T`; by default the loop's
};

// The text is C++, and the fields that KernelSource has too mean the same. Every part but `helpers`
// also sees `state`, the votes, the reductions and `rounds`, the number of rounds done.
struct LoopSource {
  std::string name = "user";
  std::vector<Field> inputs = {};
  std::vector<Field> outputs = {};
  std::vector<Parameter> parameters = {};
  std::vector<TypeParameter> types = {};
  std::vector<Constant> constants = {};

  std::vector<Field> state = {};  // each thread's own; it starts as zeros
  std::vector<Vote> votes = {};
  std::vector<Reduction> reductions = {};

  // Every thread runs these, and all wait for each other after each. What is in shared memory does
  // not last from one to the next.
  std::string before = {};
  std::vector<Step> steps = {};  // a round

  // A body: return true to stop. It runs as if on the grid's first thread alone, before the first
  // round and after each. But if it names a vote or a reduction that `before` does not feed, the
  // loop starts with a round.
  std::string condition = {};

  std::string after = {};  // every thread runs it, also at the cap; it sees `converged`
  std::string helpers = {};
};

// Cheap to copy. Two made from the same source share their kernels.
class WARPFOLD_API Loop {
 public:
  // Throws if a name or a count is wrong. The text is compiled when it is first used.
  explicit Loop(const LoopSource& source);

  // Moving copies, so there is no empty Loop.
  Loop(const Loop&) = default;
  Loop& operator=(const Loop&) = default;
  ~Loop() = default;

  // Valid while this Loop lives.
  [[nodiscard]] std::string_view name() const;

  // For the library's own use.
  [[nodiscard]] const auto& program() const noexcept { return program_; }

 private:
  std::shared_ptr<const detail::Program> program_;
};

// How a loop's blocks come to be resident together. No result depends on it.
enum class GridSync {
  kAutomatic,    // cooperative where the driver can, and else by enrolment
  kCooperative,  // the launch waits until the GPU has room for all its blocks
  kEnrolment,    // an ordinary launch: the blocks that find room at once share all the work
};

// `threads` is compiled in.
struct LoopOptions {
  std::int64_t max_rounds = 100'000;
  // The blocks that the source sees, up to 65,535. By default about 1,024 threads for each SM of
  // the stream's context. No more are launched than can be resident, and those stand in for all.
  std::optional<std::int64_t> blocks = {};
  int threads = 1024;            // in a block: a multiple of 32, up to 1,024
  std::size_t shared_bytes = 0;  // for dynamic_shared()
  GridSync sync = GridSync::kAutomatic;
  Stream stream = nullptr;
  std::optional<Scratch> scratch = {};  // the caller's own, of at least GridPlan::scratch_bytes
};

struct LoopStatus {
  std::int64_t rounds = 0;
  bool converged = false;  // if not, the loop stopped at max_rounds
};

}  // namespace warpfold
