// The arrays of a vector-Jacobian product, checked, and the ways to add its stages.
#pragma once

#include "engine/compose/gradient_sums.h"

namespace warpfold::detail {

// It borrows everything.
class BackwardCall {
 public:
  BackwardCall(const Call& given, Sequence& stages);

  [[nodiscard]] std::string_view op() const { return call.op->source.name; }

  // These throw if the caller left the array out.
  [[nodiscard]] const Operand& input() const { return needed(Role::kInput); }
  [[nodiscard]] const Operand& output() const { return needed(Role::kOutput); }

  [[nodiscard]] const Operand& output_gradient() const { return call.of(Role::kOutputGradient)[0]; }
  [[nodiscard]] const Operand& input_gradient() const { return call.of(Role::kInputGradient)[0]; }

  // These have one operand or none.
  [[nodiscard]] OperandList init() const { return list_of(call, Role::kInit); }
  [[nodiscard]] OperandList init_gradient() const;

  // The forward call's seed, or if it had none `otherwise`.
  [[nodiscard]] Operand init_or(int otherwise) const;

  [[nodiscard]] bool rows_have_one_length() const;

  // The `index` of the first item of each row in the forward scan, if they all have the same.
  [[nodiscard]] std::optional<std::int64_t> first_index() const;

  // Of a stage that scans as the forward call did, and of one that goes back and ends in the seed's
  // gradient.
  [[nodiscard]] StageOptions forward_options() const { return {call.modes, init()}; }
  [[nodiscard]] StageOptions backward_options(bool exclusive) const {
    return {.modes = {.exclusive = exclusive, .reverse = !call.modes.reverse},
            .total = init_gradient()};
  }

  // In scratch, with an item for each of the input's.
  [[nodiscard]] Operand take(DType type) const { return sequence.take(type, shape); }

  void scan(const OperandList& inputs, const OperandList& outputs, const OpHandle& with,
            const StageOptions& options) const {
    sequence.add(Function::kScan, inputs, outputs, with, options);
  }

  const Call& call;
  Sequence& sequence;
  Dims shape;
  Rows rows;
  std::optional<Chunking> chunking;  // of the last scan of a recurrence's gradient

 private:
  void check_operator() const;
  void check_lists() const;
  void check_arrays() const;
  [[nodiscard]] const Operand& needed(Role role) const;
};

// Each adds the stages of one kind of call.
void scan_backward(const BackwardCall& backward);
void recurrence_backward(const BackwardCall& backward);  // a scan's, or a product's
void reduce_backward(const BackwardCall& backward);
void backward_by_vjp(const BackwardCall& backward);  // either, for an operator with that text

// For such an operator too. It returns false, and adds nothing, unless chunks suit the call.
bool backward_by_chunks(const BackwardCall& backward, GradientSums& sums);

// A built-in operator on floats, inside a template of templates/adaptors/adjoints.cuh.
inline OpHandle adjoint(const Op& op, Adaptor adaptor) {
  if (adaptor.header.empty()) adaptor.header = "adjoints";
  if (adaptor.suffix.empty()) adaptor.suffix = " gradient";
  return adapt(specialised(op.definition(), f32), adaptor);
}

// The operator's first parameter is `first`, what came before the row. Where that is an array, it
// becomes the seed.
OpHandle carrying_if(bool carries, const OpHandle& op);
void give_first(StageOptions& options, const Operand& first);

}  // namespace warpfold::detail
