// Operators: the built-in ones, and those made from source text. docs/operators.md is the guide.
#pragma once

#include <warpfold/dtype.h>
#include <warpfold/export.h>
#include <warpfold/scalar.h>
#include <warpfold/view.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpfold {

namespace detail {
struct OpDefinition;

using OpHandle = std::shared_ptr<const OpDefinition>;

// The number of a built-in definition. Unlike a handle, it can be a constant.
struct BuiltIn {
  constexpr explicit BuiltIn(int given) noexcept : number(given) {}
  int number;
};
}  // namespace detail

inline constexpr std::size_t kMaxStateBytes = 512;
inline constexpr std::size_t kMaxItemBytes = 1024;       // of one item of all a call's arrays
inline constexpr std::size_t kMaxSourceBytes = 1 << 20;  // of all an operator's text

// Set the fields of these structs by name, in order: later releases will add more.

// With no type, a field has the call's accumulator type, `T`. f16 and bf16 stand for f32.
// KernelSource says what a kernel's or a loop's arrays make of it.
struct Field {
  std::string name;
  std::optional<DType> type = {};
  // Makes an operator's field, input, output or seed a small array, such as `m[i][j]`. These are
  // then the last axes of its arrays, and a call's axes and shape do not count them.
  Dims shape = {};
};

// A number that each call gives. A new value needs no new kernel.
struct Parameter {
  std::string name;
  std::optional<DType> type = {};
  std::optional<Scalar> fallback = {};  // for a call that gives none
};

// The types that `T` may be.
enum class Domain {
  kAny,
  kReal,     // not complex
  kInteger,  // or bool
  kFloat,    // f32 or f64; integer arrays are computed in f64
};

// The vector-Jacobian products of an operator's parts, for scan_vjp and reduce_vjp. Each is a body
// that sees what its part sees, and `grad`, the gradient of what that part returns. It assigns to
// the fields of the gradients named below, which start as zeros. docs/gradients.md is the guide.
struct VjpSource {
  std::string combine = {};      // States `dl` and `dr`
  std::string load = {};         // `dinputs`
  std::string store = {};        // a State `dstate`, and `dinputs` if `store` sees the inputs
  std::string store_total = {};  // `dstate`

  // Returns the sum of two gradients `l` and `r` of the state, which by default is that of each
  // float. With it a gradient keeps its integer fields too, such as an exponent.
  std::string add = {};

  // The rest only saves work. A value that is listed wrongly reads as NaN, or -1.

  // What no gradient depends on: an input "x", a field "l.a" of the state before the item, or the
  // gradient "grad.a" of a field, where that is always 0.
  std::vector<std::string> ignores = {};
  // More that `dl` does not depend on: "l.a" or "r.a". The fields of `r` that it does depend on
  // must combine without the others.
  std::vector<std::string> dl_ignores = {};
  // Outputs may stand for the states even if they are narrower. That costs one rounding if the
  // gradient only multiplies and adds them.
  bool takes_rounded_outputs = false;
  // One thread goes back through each line, item by item. That is slow for a few long lines, but
  // where `combine` chooses among paths that tie, as in max-plus, all items then agree on the path.
  bool in_order = false;
};

// The text is C++. Every part but `helpers` sees the parameters and tables by name, and all see
// `helpers`.
//
// An item's `index` is its place in its row, block or segment, in row-major order, also in a
// reverse scan. Head flags and keys do not say where a segment began, so with them it is the place
// in the array, or in its line along the axis.
struct OpSource {
  std::string name = "user";  // for messages

  std::vector<Field> state = {};
  // A State that changes nothing, such as "{1, 0}". Without one, a result for no items needs an
  // `init` or `empty`.
  std::string identity = {};
  std::string combine = {};  // a body: from States `l` and `r`, return a State

  // By default the inputs are the state's fields. With no `load` they go there by name, or if their
  // names are others in order. If it has a `load` and declares no inputs, a call may give none.
  std::vector<Field> inputs = {};
  std::string load = {};  // a body: from the inputs and the item's `index`, return a State

  // By default the outputs are the state's fields, and `store` picks them from it by name.
  std::vector<Field> outputs = {};
  // A body: from `state`, return the outputs in braces. In a scan it also sees the item's `index`
  // and the declared inputs.
  std::string store = {};
  std::string store_total = {};  // takes the place of `store` where there is no item
  // The outputs for no items, such as "{0}", if they are not the identity's. `T` is the output's
  // own type here.
  std::string empty = {};

  // What a call's `init` gives. The defaults are like those of `inputs` and `load`.
  std::vector<Field> seeds = {};
  std::string seed = {};  // a body: from the seeds, return a State

  std::vector<Parameter> parameters = {};
  // Arrays of any shape that the text may read anywhere: `table[i]` in row-major order, or
  // `table(i, j)`. Their types count as the inputs' do.
  std::vector<Field> tables = {};
  std::string helpers = {};  // functions and constants

  Domain domain = Domain::kAny;
  // Lets a reduce take the items in whatever order suits their layout. `load` then has no `index`.
  bool commutative = false;
  bool exact = false;  // no grouping changes a result, though the state has floats; saves work

  VjpSource vjp = {};
  // With 1 or 2, the state may have 1,024 or 2,048 bytes, and an item twice that. It is for an
  // operator that a framework makes of a user's, as by putting a tangent beside each field.
  std::uint8_t limit_doublings = 0;
};

// An associative operator. Cheap to copy. Two made from the same source share their kernels.
class WARPFOLD_API Op {
 public:
  // Throws if a name or a count is wrong. The text is compiled when it is first used.
  explicit Op(const OpSource& source);

  // Moving copies, so there is no empty Op.
  Op(const Op&) = default;
  Op& operator=(const Op&) = default;
  ~Op() = default;

  // Valid while this Op lives.
  [[nodiscard]] std::string_view name() const;

  // The usual type of each output, for inputs and then tables of these types: its declared one, or
  // else the widest of those that have none declared, with f64 for integers if the domain is
  // floats. Throws if their number is wrong.
  [[nodiscard]] std::vector<DType> output_types(std::span<const DType> inputs) const;

  // For the library's own use.
  constexpr explicit Op(detail::BuiltIn number) noexcept : built_in_(number) {}
  [[nodiscard]] detail::OpHandle definition() const;

 private:
  detail::BuiltIn built_in_{0};
  detail::OpHandle own_;
};

// These are ready before any static constructor runs. Each has one input, one output and one seed,
// unless its comment lists others.
namespace ops {

extern WARPFOLD_API const Op sum;      // on bool, the same as bit_or
extern WARPFOLD_API const Op prod;     // on bool, the same as bit_and
extern WARPFOLD_API const Op min;      // propagates NaN, and -0 < +0
extern WARPFOLD_API const Op max;      // likewise
extern WARPFOLD_API const Op minmax;   // outputs and seeds: the least, the greatest
extern WARPFOLD_API const Op bit_and;  // integers and bool only
extern WARPFOLD_API const Op bit_or;
extern WARPFOLD_API const Op bit_xor;

extern WARPFOLD_API const Op nansum;  // these skip NaN
extern WARPFOLD_API const Op nanprod;
extern WARPFOLD_API const Op nanmin;  // NaN if every item is
extern WARPFOLD_API const Op nanmax;

// The first occurrence in the order of the scan, and NaN wins. Seeds: a value, its index.
extern WARPFOLD_API const Op argmin;
extern WARPFOLD_API const Op argmax;
extern WARPFOLD_API const Op nanargmin;  // these two skip NaN, and give -1 if every item is
extern WARPFOLD_API const Op nanargmax;
extern WARPFOLD_API const Op min_with_index;  // outputs: the value, its index
extern WARPFOLD_API const Op max_with_index;

extern WARPFOLD_API const Op any;
extern WARPFOLD_API const Op all;
extern WARPFOLD_API const Op count_nonzero;
extern WARPFOLD_API const Op count;  // of the items, so it needs no input

extern WARPFOLD_API const Op mean;  // no seed
// No seed. It divides by the count less the parameter "correction", by default 0.
// For complex numbers its output is real.
extern WARPFOLD_API const Op var;
extern WARPFOLD_API const Op stddev;   // the square root of that
extern WARPFOLD_API const Op nanmean;  // these three skip NaN
extern WARPFOLD_API const Op nanvar;
extern WARPFOLD_API const Op nanstd;
extern WARPFOLD_API const Op dot;  // inputs: x, y
extern WARPFOLD_API const Op logsumexp;

// h = a * h + b. Inputs: a, b. Output: h. Seed: the first h, by default 0.
extern WARPFOLD_API const Op recurrence;

}  // namespace ops

// Takes the names above, with "and", "or" and "xor" for the bit operators, and "std" for stddev.
// Throws for any other.
[[nodiscard]] WARPFOLD_API Op parse_op(std::string_view name);

}  // namespace warpfold
