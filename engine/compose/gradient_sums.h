// The gradient of a broadcast input is a sum. A kernel writes its terms to scratch, or sums of some
// of them, and a reduce adds those up.
#pragma once

#include "engine/compose/sequence.h"

namespace warpfold::detail {

class GradientSums {
 public:
  // `shape` is that of the items.
  GradientSums(const Call& call, const Dims& shape, Sequence& sequence)
      : call_(call), shape_(shape), sequence_(sequence) {}

  // Whether the gradient is summed over that axis.
  [[nodiscard]] bool sums(const Operand& gradient, std::size_t axis) const;
  [[nodiscard]] bool sums_any(const Operand& gradient) const;

  // What a stage writes in place of the gradient of that input. Unless that is itself it has the
  // items' shape, but room for only `extents`.
  Operand terms_for(std::size_t input, const Dims& extents);

  // After that stage.
  void add_stages() const;

 private:
  const Call& call_;
  Dims shape_;
  Sequence& sequence_;
  std::vector<Call> stages_;
};

}  // namespace warpfold::detail
