#include "engine/problem.h"

#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "engine/access.h"
#include "engine/dtype_traits.h"
#include "runtime/fail.h"

namespace warpfold::detail {
namespace {

using runtime::fail;

static_assert(std::endian::native == std::endian::little, "a seed is passed by its low bytes");

DType choose_accumulator(DType input, DType output, std::optional<DType> chosen) {
  const auto width = [](DType type) { return type == boolean ? 0 : traits_of(type).size; };
  DType wider = width(input) > width(output) ? input : output;
  // An integer would wrap where the float output has room.
  if (is_float(output) && !is_float(wider)) wider = width(wider) == 8 ? f64 : f32;
  return arithmetic_type(chosen.value_or(wider));
}

Operation describe_operation(Primitive primitive, const View& input, const View& output,
                             const Op& op, std::optional<DType> accumulator) {
  const Operation operation{&Access::definition(op), primitive, input.dtype(), output.dtype(),
                            choose_accumulator(input.dtype(), output.dtype(), accumulator)};
  for (const auto& [role, type] : {std::pair{"input", operation.input},
                                   {"output", operation.output},
                                   {"accumulator", operation.accumulator}}) {
    if (is_float(type) && !operation.op->takes_floats) {
      fail(ErrorCode::kInvalidArgument,
           "{}: operator '{}' needs integers or bool, but the {} is {}", operation.call(),
           op.name(), role, name_of(type));
    }
  }
  check_contiguous(operation.call(), "input", input);
  check_contiguous(operation.call(), "output", output);
  return operation;
}

// `value` as an integer of `type`, if it is one exactly.
template <class Value>
std::optional<std::uint64_t> exact_integer(Value value, const TypeTraits& type) {
  if constexpr (std::is_floating_point_v<Value>) {
    if (value != std::trunc(value) || value < -0x1p63 || value >= 0x1p64) return std::nullopt;
    return value < 0 ? exact_integer(static_cast<std::int64_t>(value), type)
                     : exact_integer(static_cast<std::uint64_t>(value), type);
  } else {
    const bool is_signed = type.kind == TypeKind::kSigned;
    const std::uint32_t bits =
        type.kind == TypeKind::kBool ? 1 : 8 * type.size - (is_signed ? 1 : 0);
    const std::uint64_t highest = ~std::uint64_t{0} >> (64 - bits);
    const std::int64_t lowest = is_signed ? static_cast<std::int64_t>(~highest) : 0;
    if (std::cmp_less(value, lowest) || std::cmp_greater(value, highest)) return std::nullopt;
    return static_cast<std::uint64_t>(value);
  }
}

std::optional<std::uint64_t> encode_seed(const Operation& operation, const Seed& seed) {
  const auto encode = [&]<class Value>(Value value) -> std::optional<std::uint64_t> {
    if constexpr (std::is_arithmetic_v<Value>) {
      const DType type = operation.accumulator;
      if (type == f32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
      if (type == f64) return std::bit_cast<std::uint64_t>(static_cast<double>(value));
      if (const auto bits = exact_integer(value, traits_of(type))) return bits;
      fail(ErrorCode::kInvalidArgument, "{}: init {} is not a value of the accumulator's type, {}",
           operation.call(), value, name_of(type));
    } else {
      return std::nullopt;
    }
  };
  return std::visit(encode, Access::value(seed));
}

struct ByteRange {
  std::uintptr_t first = 0;
  std::uintptr_t end = 0;
};

ByteRange checked_range(std::string_view call, std::string_view role, const View& view,
                        std::uint64_t items) {
  if (items == 0) return {};
  if (view.data() == nullptr) {
    fail(ErrorCode::kInvalidArgument, "{}: {} pointer is null, but its shape is {}", call, role,
         shape_text(view.shape()));
  }
  const std::uint32_t item_size = traits_of(view.dtype()).size;
  const auto first = reinterpret_cast<std::uintptr_t>(view.data());
  if ((first & (item_size - 1)) != 0) {
    fail(ErrorCode::kInvalidArgument, "{}: {} pointer {:#x} is not aligned to the {} bytes of {}",
         call, role, first, item_size, name_of(view.dtype()));
  }
  const std::uintptr_t end = first + items * item_size;
  if (end < first) {
    fail(ErrorCode::kInvalidArgument, "{}: {} at {:#x} of shape {} overflows the address space",
         call, role, first, shape_text(view.shape()));
  }
  return {first, end};
}

}  // namespace

Problem describe_scan(const View& input, const View& output, const Op& op,
                      const ScanOptions& options) {
  Operation operation =
      describe_operation(Primitive::kScan, input, output, op, options.accumulator);
  operation.exclusive = options.exclusive;
  operation.reverse = options.reverse;
  if (Access::kind(options.over) == Access::PartitionKind::kAxes &&
      Access::values(options.over).size() != 1) {
    fail(ErrorCode::kInvalidArgument, "scan: a scan runs along one axis, but axes {} were given",
         shape_text(Access::values(options.over)));
  }
  const Rows rows = cut_into_rows("scan", input.shape(), options.over);
  if (output.shape() != input.shape()) {
    fail(ErrorCode::kInvalidArgument, "scan: output shape {} differs from input shape {}",
         shape_text(output.shape()), shape_text(input.shape()));
  }
  return {operation, rows, encode_seed(operation, options.init)};
}

Problem describe_reduce(const View& input, const View& output, const Op& op,
                        const ReduceOptions& options) {
  const Operation operation =
      describe_operation(Primitive::kReduce, input, output, op, options.accumulator);
  const Rows rows = cut_into_rows("reduce", input.shape(), options.over);
  check_reduced_shape(input.shape(), output.shape(), options.over);
  return {operation, rows, encode_seed(operation, options.init)};
}

void check_memory(const Problem& problem, const View& input, const View& output) {
  const std::string_view call = problem.operation.call();
  if (output.read_only()) {
    fail(ErrorCode::kInvalidArgument, "{}: output is read-only: its view was made from const data",
         call);
  }
  const ByteRange in = checked_range(call, "input", input, problem.rows.size);
  const ByteRange out = checked_range(call, "output", output, problem.results());
  // In place, each result takes the bytes of its own item, which no other warp reads.
  const bool in_place =
      in.first == out.first && in.end == out.end && problem.results() == problem.rows.size;
  if (!in_place && in.first < out.end && out.first < in.end) {
    fail(ErrorCode::kInvalidArgument,
         "{}: output [{:#x}, {:#x}) overlaps input [{:#x}, {:#x}); that is allowed only where each "
         "result takes exactly the bytes of its own item",
         call, out.first, out.end, in.first, in.end);
  }
}

}  // namespace warpfold::detail
