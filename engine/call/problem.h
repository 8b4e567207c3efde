// A scan, a reduce or a select, checked, and with the order in which its items are taken.
#pragma once

#include <algorithm>
#include <numeric>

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
  device::Fetch fetch = device::Fetch::kOwn;
  std::uint8_t rank = 0;  // of a table, or of an item whose elements are found by their strides
  // Threads read or write it in global memory, this many bytes at a time. With 0 it is a number
  // that is staged, or that belongs to a row.
  std::uint8_t unit = 0;

  // Of an input, as the operator gets it. A warp widens once what its lanes share.
  [[nodiscard]] DType given_type() const {
    return fetch == device::Fetch::kShared ? arithmetic_type(type) : type;
  }
};

// More than an operator may have: its gradient reads its inputs, its states and its outputs'
// gradients, and flags or keys come before those.
inline constexpr std::size_t kMaxArrays = 3 * kMaxOperands + 3;

// A kernel with a larger state keeps it in local memory, and stages no array.
inline constexpr std::uint32_t kLargeStateBytes = 192;

// A thread of chunks with a larger state takes few items at a time, and holds its inputs in
// windows.
inline constexpr std::uint32_t kLightStateBytes = 32;

// In the order of the operator's own fields.
using Forms = std::array<OperandForm, kMaxArrays>;

enum class Arrangement : std::uint8_t {
  kRows,              // the items are taken row after row
  kColumns,           // neighbouring rows lie closer in memory than a row's own items do
  kSegments,          // one line, by contiguous offsets
  kSegmentedColumns,  // any other segments; a column is one or more lines, end to end
  kChunks,            // a thread takes some steps of one line, which may be cut into segments
};

// What marks the first item of each segment.
enum class Heads : std::uint8_t { kNone, kFlags, kKeys };

// The arrays of integers that say which items count, or that take a count.
enum Mark : std::uint8_t {
  kBeginsMark,
  kEndsMark,
  kSegmentCountMark,
  kLengthMark,
  kCountMark,
  kStartsMark,
  kPullsMark
};
inline constexpr std::array kMarkNames{"Begins", "Ends",   "SegmentCount", "Length",
                                       "Count",  "Starts", "Pulls"};

// All of a problem that reaches the compiler, beside its operator. Lengths, strides and values do
// not.
struct Operation {
  Function function = Function::kScan;  // or kReduce or kSelect
  Arrangement arrangement = Arrangement::kRows;
  DType accumulator{};
  DType offsets{};
  Modes modes = {};
  Heads heads = Heads::kNone;
  device::Pass pass{};          // over chunks
  bool lacks_inputs = false;    // so its last one is a stand-in, which is never read
  bool joins_lines = false;     // a segmented column has several
  bool is_wide = false;         // a column is some neighbouring ones, and is not staged
  bool has_long_steps = false;  // a chunk's are too many bytes apart for an i32
  bool stands_by = false;       // as templates/kernels/standby.cuh describes
  std::uint8_t item_dims = 0;
  std::uint8_t column_dims = 0;
  std::uint8_t row_dims = 0;
  Forms inputs{};
  Forms outputs{};  // with a result for each item, or some of them: for a reduce only unique keys
  Forms rejected{};
  Forms totals{};  // with one for each row: a reduce's outputs
  Forms seeds{};
  Forms marks{};  // by Mark
  Forms tables{};

  [[nodiscard]] bool is_scan() const { return function == Function::kScan; }
  [[nodiscard]] bool is_reduce() const { return function == Function::kReduce; }
  [[nodiscard]] bool is_flagged() const { return heads != Heads::kNone && is_scan(); }
  [[nodiscard]] bool finds_runs() const { return heads == Heads::kKeys && is_reduce(); }
  [[nodiscard]] bool compacts() const { return function == Function::kSelect || finds_runs(); }
  [[nodiscard]] bool has_columns() const {
    return arrangement == Arrangement::kColumns || shares_segments();
  }
  [[nodiscard]] bool shares_segments() const {
    return arrangement >= Arrangement::kSegmentedColumns;
  }

  // Those before the operator's own. A scan reads each key twice: for its item, and for the one
  // before.
  [[nodiscard]] std::size_t hidden_inputs() const {
    return heads == Heads::kNone ? 0 : heads == Heads::kKeys && is_scan() ? 2 : 1;
  }
};

// An array, with its strides by the axes of the inputs.
struct Place {
  Place(const Operand& array, const Strides& by_axis)
      : type(array.type),
        misalignment(
            static_cast<std::uint8_t>((array.misalignment + array.offset) % device::kVectorBytes)),
        slot(array.slot),
        offset(array.offset),
        strides(by_axis),
        element_strides(std::span(array.strides.end() - array.item_rank, array.item_rank)) {}

  // Of one number, in which all strides count.
  [[nodiscard]] std::uint32_t item_bytes() const { return traits_of(type).size; }

  DType type;
  std::uint8_t misalignment;
  std::uint16_t slot;
  std::int64_t offset;
  Strides strides;
  Dims element_strides;  // inside an item that is a small array
};

// Of the forms that are arrays.
using Places = SmallList<Place, kMaxArrays>;

// Dimensions that are walked in row-major order. Each is some of the arrays' axes, merged.
struct Walk {
  std::size_t rank = 0;
  std::array<std::uint64_t, kMaxRank> extent{};
  std::array<std::uint8_t, kMaxRank> axis{};  // the innermost of them, whose stride it has

  [[nodiscard]] std::uint64_t size() const {
    return std::accumulate(extent.begin(), extent.begin() + rank, std::uint64_t{1},
                           std::multiplies());
  }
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
  bool zero_gaps = false;
  bool indexes_lines = false;
  std::optional<Chunking> chunking;
  std::uint32_t state_bytes = 0;
  std::uint32_t window_bytes = 0;  // of a warp of chunks

  Places inputs;
  Places outputs;
  Places rejected;
  Places totals;
  Places seeds;
  Places marks;
  Places tables;  // with strides by their own axes
  std::vector<Dims> table_shapes;
  std::vector<Number> numbers;  // the other seeds, and then the parameters
  bool seeded = false;
  bool reports = false;  // its kernel may find a fault in the input
  std::uint16_t offsets_slot = kNoSlot;
  std::uint64_t capacity = 0;  // of outputs that are compacted

  Walk items;     // over all the items, or for columns over those of one
  Walk columns;   // over the columns, in the inputs and outputs
  Walk row_walk;  // over the rows, in the totals and seeds; for segmented columns over those of one

  [[nodiscard]] std::uint64_t column_count() const { return columns.size(); }
  [[nodiscard]] std::uint64_t lines_in_column() const { return rows.lines / column_count(); }
  [[nodiscard]] std::uint64_t column_length() const { return lines_in_column() * rows.line_length; }

  [[nodiscard]] bool stages_all() const {
    const auto is_staged = [](const OperandForm& array) { return array.unit == 0; };
    return std::ranges::all_of(operation.inputs, is_staged) &&
           std::ranges::all_of(operation.outputs, is_staged);
  }

  [[nodiscard]] bool nests() const {
    return operation.is_scan() && op->nests(operation.accumulator);
  }

  [[nodiscard]] std::uint32_t slot_bytes() const {
    return 8 * device::slot_words(operation.heads != Heads::kNone
                                      ? state_bytes
                                      : field_bytes(op->source.state, operation.accumulator));
  }

  [[nodiscard]] bool writes_nothing() const {
    if (chunking || operation.marks[kCountMark].form != Form::kAbsent) return false;
    if (operation.compacts()) return capacity == 0 || rows.size == 0;
    if (zero_gaps && rows.size != 0) return false;
    return rows.count == 0 || (totals.empty() && (outputs.empty() || rows.size == 0));
  }
};

// The constructor's steps. Those for types are in types.cpp, and `arrange` is in layout.cpp.

// Throws if the operator cannot take the arrays' types.
DType choose_accumulator(const Call& call);

// The host cannot see a seed on the device, so an integer `type` must hold any value of the array.
void check_seed_type(const Call& call, const Operand& array, DType type);

// Throws if the conversion would lose an imaginary part.
void check_convertible(const Call& call, const Operand& array, DType from, DType to);

// Throws unless the array is of an integer type that holds `highest`.
void check_holds(const Call& call, const Operand& array, std::uint64_t highest);

// Gives the problem its arrays and numbers. It is in placer.cpp.
void place_operands(const Call& call, const Dims& shape, Problem& problem);

// Says which arrays are not staged, and how threads reach those. It is in units.cpp.
void choose_units(Problem& problem);

// The bytes of one item of each input and of each of a scan's outputs, as they are stored.
std::size_t bytes_of_an_item(const Problem& problem);

// Sets the walks, which arrays are dense, and whether rows lie in columns. The order of a row's own
// items is kept, unless the operator has said that it does not matter. A problem is `by_axes` if
// each row is a whole line.
void arrange(Problem& problem, const Dims& shape, bool by_axes);

// Where that pays, makes each few neighbouring columns one. It is in widen.cpp.
void widen(Problem& problem);

}  // namespace warpfold::detail
