// The arrays of a vector-Jacobian product. docs/gradients.md is the guide.
#pragma once

#include <warpfold/view.h>

namespace warpfold {

// Each list has a view for each of the operator's inputs, outputs or seeds, and each gradient has
// the shape of its array. None of those that are written may overlap any other array. Set the
// fields by name, in order: later releases will add more.
struct GradientArrays {
  // What the forward call read and wrote. A list or a view that the operator's gradient does not
  // read may be left empty or `unused`.
  Views inputs = {};
  Views outputs = {};

  Views output_gradients = {};

  // These are written. Some of the inputs' may be `unused`, but not all. One that has an extent of
  // 1 where the items have more, as a broadcast input has, takes the sum over that axis.
  Views input_gradients = {};
  // If given, it takes an item for each row, block or segment, even where they share one `init`.
  Views init_gradients = {};

  // Read: the gradients of a scan's totals, for an operator that has a `vjp`.
  Views total_gradients = {};
};

}  // namespace warpfold
