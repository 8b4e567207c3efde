// A scan, a reduce or a select, checked, and with the order in which its items are taken.
#pragma once

#include "engine/call/numbers.h"
#include "engine/call/shape.h"
#include "engine/op/dtype_traits.h"

namespace warpfold::detail {

// How a kernel reaches an operand.
enum class Form : std::uint8_t {
  kAbsent,
  kDense,    // in memory in the order in which the kernel takes the items
  kCompact,  // in another order, with no gaps after its first item
  kStrided,
  kValue,  // from the host
};

struct OperandForm {
  DType type{};
  Form form = Form::kAbsent;
};

// One more than an operator may have: flags are a first input, and a select's indices a last
// output.
inline constexpr std::size_t kMaxArrays = kMaxOperands + 1;

// In the order of the operator's own fields.
using Forms = std::array<OperandForm, kMaxArrays>;

enum class Arrangement : std::uint8_t {
  kRows,      // the items are taken row after row
  kColumns,   // neighbouring rows lie closer in memory than a row's own items do
  kSegments,  // by offsets
};

// All of a problem that reaches the compiler, beside its operator. Lengths, strides and values do
// not.
struct Operation {
  Function function = Function::kScan;  // or kReduce or kSelect
  Arrangement arrangement = Arrangement::kRows;
  DType accumulator{};
  DType offsets{};
  Modes modes = {};
  bool flagged = false;
  std::uint8_t item_dims = 0;
  std::uint8_t column_dims = 0;
  std::uint8_t row_dims = 0;
  Forms inputs{};
  Forms outputs{};  // with a result for each item, so none for a reduce
  Forms totals{};   // with one for each row: a reduce's outputs, a select's count
  Forms seeds{};

  [[nodiscard]] bool is_scan() const { return function == Function::kScan; }
  [[nodiscard]] bool is_reduce() const { return function == Function::kReduce; }
};

// An array, with its strides by the axes of the inputs.
struct Place {
  Place(const Operand& array, const Strides& by_axis)
      : type(array.type),
        misalignment(
            static_cast<std::uint8_t>((array.misalignment + array.offset) % device::kVectorBytes)),
        slot(array.slot),
        offset(array.offset),
        strides(by_axis) {}

  [[nodiscard]] std::uint32_t item_bytes() const { return traits_of(type).size; }

  DType type;
  std::uint8_t misalignment;
  std::uint16_t slot;
  std::int64_t offset;
  Strides strides;
};

// Of the forms that are arrays.
using Places = SmallList<Place, kMaxArrays>;

// Dimensions that are walked in row-major order. Each is some of the arrays' axes, merged.
struct Walk {
  std::size_t rank = 0;
  std::array<std::uint64_t, kMaxRank> extent{};
  std::array<std::uint8_t, kMaxRank> axis{};  // the innermost of them, whose stride it has

  [[nodiscard]] std::uint64_t inner_extent() const { return extent[rank - 1]; }
  [[nodiscard]] std::int64_t stride(const Place& array, std::size_t dim) const {
    return array.strides[axis[dim]];
  }
  [[nodiscard]] std::int64_t inner_stride(const Place& array) const {
    return stride(array, rank - 1);
  }
};

struct Problem {
  // Throws if the call is wrong in any way but its memory and its numbers.
  explicit Problem(const Call& call);

  OpHandle op;  // specialised
  Operation operation;
  Rows rows;
  std::int64_t first_index = 0;
  std::uint32_t state_bytes = 0;

  Places inputs;
  Places outputs;
  Places totals;
  Places seeds;
  std::vector<Number> numbers;  // the other seeds, and then the parameters
  bool seeded = false;
  std::uint16_t offsets_slot = kNoSlot;
  std::uint64_t capacity = 0;  // of a select's outputs

  Walk items;     // over all the items, or for columns over those of one
  Walk columns;   // over the columns, in the inputs and outputs
  Walk row_walk;  // over the rows, in the totals and seeds

  [[nodiscard]] bool nests() const {
    return operation.is_scan() && op->nests(operation.accumulator);
  }

  [[nodiscard]] std::uint32_t slot_bytes() const {
    return 8 * device::slot_words(operation.flagged
                                      ? state_bytes
                                      : field_bytes(op->source.state, operation.accumulator));
  }

  [[nodiscard]] bool writes_nothing() const {
    return rows.count == 0 || (totals.empty() && (outputs.empty() || rows.size == 0));
  }
};

// The constructor's steps. Those for types are in types.cpp, and the last is in layout.cpp.

// Throws if the operator cannot take the arrays' types.
DType choose_accumulator(const Call& call);

// The host cannot see a seed on the device, so an integer `type` must hold any value of the array.
void check_seed_type(const Call& call, const Operand& array, DType type);

// Throws unless the array is of an integer type that holds `highest`.
void check_holds(const Call& call, const Operand& array, std::uint64_t highest);

// Sets the arrangement, the walks and which arrays are dense. The order of a row's own items is
// kept, unless the operator has said that it does not matter. A problem is `by_axes` if nothing
// cuts its rows.
void arrange(Problem& problem, const Dims& shape, bool by_axes);

}  // namespace warpfold::detail
