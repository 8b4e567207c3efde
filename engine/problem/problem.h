// A request, checked and brought to canonical form.
#pragma once

#include <array>
#include <cstdint>

#include "engine/dtype_traits.h"
#include "engine/problem/request.h"
#include "engine/problem/shape.h"

namespace warpfold::detail {

// How a kernel reaches an operand.
enum class Form : std::uint8_t {
  kAbsent,
  kDense,  // in memory in the order in which the kernel takes the items
  kStrided,
  kValue,  // from the host
};

struct Binding {
  DType type{};
  Form form = Form::kAbsent;

  friend bool operator==(const Binding&, const Binding&) = default;
};

// One more than an operator may have: flags are a first input, and a select's indices a last
// output.
inline constexpr std::size_t kMaxArrays = kMaxOperands + 1;

// In the order of the operator's own fields.
using Bindings = std::array<Binding, kMaxArrays>;

enum class Arrangement : std::uint8_t {
  kRows,      // the items are taken row after row
  kColumns,   // neighbouring rows lie closer in memory than a row's own items do
  kSegments,  // by offsets
};

// All of a problem that reaches the compiler. Lengths, strides and values do not.
struct Operation {
  SourceKey op{};
  Primitive primitive = Primitive::kScan;
  Arrangement arrangement = Arrangement::kRows;
  DType accumulator{};
  DType offsets{};
  bool exclusive = false;
  bool reverse = false;
  bool flagged = false;
  std::uint8_t item_dims = 0;
  std::uint8_t column_dims = 0;
  std::uint8_t row_dims = 0;
  Bindings inputs{};
  Bindings outputs{};
  Bindings totals{};
  Bindings seeds{};

  [[nodiscard]] bool is_scan() const { return primitive == Primitive::kScan; }
  [[nodiscard]] std::string_view call() const { return name_of(primitive); }

  friend bool operator==(const Operation&, const Operation&) = default;
};

// A number in the bytes of its type.
using ValueBits = std::array<std::uint64_t, 2>;

struct Operand {
  const void* data;
  DType type;
  Strides strides;
  ValueBits value;

  [[nodiscard]] std::uint32_t item_bytes() const { return traits_of(type).size; }
};

// Those that are not absent.
using Operands = SmallList<Operand, kMaxArrays>;

// Dimensions that are walked in row-major order. Each is some of the arrays' axes, merged.
struct Walk {
  std::size_t rank = 0;
  std::array<std::uint64_t, kMaxRank> extent{};
  std::array<std::uint8_t, kMaxRank> axis{};  // the innermost of them, whose stride it has

  [[nodiscard]] std::uint64_t inner_extent() const { return extent[rank - 1]; }
  [[nodiscard]] std::int64_t stride(const Operand& array, std::size_t dim) const {
    return array.strides[axis[dim]];
  }
  [[nodiscard]] std::int64_t inner_stride(const Operand& array) const {
    return stride(array, rank - 1);
  }
};

struct Problem {
  const OpDefinition* op = nullptr;
  Operation operation;
  Rows rows;
  std::uint32_t state_bytes = 0;

  Operands inputs;
  Operands outputs;
  Operands totals;
  Operands seeds;
  SmallList<ValueBits> parameters;
  bool seeded = false;
  const void* offsets = nullptr;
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

// Throws if the request is wrong in any way but its pointers.
Problem describe(const Request& request);

}  // namespace warpfold::detail
