// The arguments of a vector-Jacobian product, checked.
#pragma once

#include <warpfold/gradient.h>

#include "engine/access.h"
#include "engine/steps.h"

namespace warpfold::detail {

// It borrows everything.
class BackwardCall {
 public:
  // `forward` has the operator and the options, and no arrays. `operators` are those that have a
  // gradient, with a space on each side of each.
  BackwardCall(const Request& forward, const GradientArrays& arrays, std::string_view operators);

  // Gives `uses` all the arrays.
  void check_memory(Uses& uses) const;

  [[nodiscard]] std::string_view op() const { return forward.op->source.name; }
  [[nodiscard]] Access::PartitionKind kind() const { return Access::kind(*forward.over); }

  // These throw if the caller left the array out.
  [[nodiscard]] const View& input() const;
  [[nodiscard]] const View& output() const;

  [[nodiscard]] const View& output_gradient() const { return arrays.output_gradients[0]; }
  [[nodiscard]] const View& input_gradient() const { return arrays.input_gradients[0]; }

  // As the totals of an operator with that many outputs, of which it is the first.
  [[nodiscard]] Views init_gradient(std::size_t outputs = 1) const;

  // The forward call's seed, or if it had none `otherwise`.
  [[nodiscard]] SeedValue init_or(double otherwise) const;

  [[nodiscard]] bool rows_have_one_length() const;

  // No scan writes the items that are in no segment, so this does.
  void zero_outside_segments(Steps& steps) const;

  const Request& forward;
  const GradientArrays& arrays;
  Dims shape;
  Rows rows;
  DType accumulator{};

 private:
  void check_lists() const;
  void check_shapes() const;
  void choose_accumulator();
  [[nodiscard]] const View& needed(const Views& views, std::string_view name) const;

  template <class Visitor>
  void for_each_array(Visitor visit) const;
};

// Each has the steps of one kind of call.
void scan_backward(const BackwardCall& call, Steps& steps);
void reduce_backward(const BackwardCall& call, Steps& steps);

inline constexpr std::string_view kScansWithGradients = " sum prod min max logsumexp recurrence ";
inline constexpr std::string_view kReducesWithGradients = " sum mean var prod min max logsumexp ";

}  // namespace warpfold::detail
