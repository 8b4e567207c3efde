#include "engine/op/promotion.h"

#include <algorithm>

#include "engine/op/dtype_traits.h"
#include "runtime/fail.h"

namespace warpfold::detail {

DType wider_of(DType a, DType b) {
  const auto width = [](DType type) {
    return type == boolean ? 0 : traits_of(type).size / (is_complex(type) ? 2 : 1);
  };
  const DType wider = width(a) > width(b) ? a : b;
  if (is_complex(a) || is_complex(b)) return width(wider) == 8 ? complex128 : complex64;
  // An integer would wrap where the float has room.
  if (is_float(b) && !is_float(wider)) return width(wider) == 8 ? f64 : f32;
  return wider;
}

void widen(std::optional<DType>& widest, DType type) {
  const DType other = widest.value_or(type);
  widest = is_float(other) ? wider_of(type, other) : wider_of(other, type);
  if (is_inexact(*widest) || is_signed(type) == is_signed(other)) return;
  const std::uint64_t most = std::max(highest_value(type), highest_value(other));
  widest = i64;
  for (const DType holder : {i32, i16, i8}) {
    if (highest_value(holder) >= most) widest = holder;
  }
}

std::string_view domain_needs(Domain domain, DType type, bool is_accumulator) {
  if (domain == Domain::kFloat && is_accumulator && !is_float(type)) return "floats";
  if (domain == Domain::kInteger && is_inexact(type)) return "integers or bool";
  return domain != Domain::kAny && is_complex(type) ? "real numbers" : "";
}

std::vector<DType> usual_output_types(const OpDefinition& op, std::span<const DType> inputs) {
  const OpSource& source = op.source;
  std::vector<Field> fields = source.inputs;
  if (op.may_lack_inputs && inputs.size() == source.tables.size()) fields.clear();
  fields.insert(fields.end(), source.tables.begin(), source.tables.end());
  if (const std::size_t wanted = fields.size(); inputs.size() != wanted) {
    runtime::fail(ErrorCode::kInvalidArgument, "{} has {} input{}{}, but the call gives {}",
                  op.title(), wanted, wanted == 1 ? "" : "s",
                  source.tables.empty() ? "" : " counting its tables", inputs.size());
  }
  if (inputs.empty() &&
      std::ranges::any_of(source.outputs, [](const Field& output) { return !output.type; })) {
    runtime::fail(ErrorCode::kInvalidArgument,
                  "{} has no input to take its outputs' types from, so they must be given",
                  op.title());
  }
  std::vector<DType> open;
  std::optional<DType> widest;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!fields[i].type) widen(widest, open.emplace_back(inputs[i]));
  }
  DType type = widest.value_or(inputs.empty() ? i64 : inputs[0]);
  // Neither holds the other's values.
  if (size_of(type) == 2 && std::ranges::count(open, f16) * std::ranges::count(open, bf16) != 0) {
    type = f32;
  }
  // As in NumPy, no integer type holds both a u64 and a negative number.
  const bool mixes_signs = type == i64 && std::ranges::count(open, u64) != 0;
  if (mixes_signs && source.domain != Domain::kInteger) type = f64;
  if (source.domain == Domain::kFloat && !is_inexact(type)) type = f64;
  std::vector<DType> types;
  types.reserve(source.outputs.size());
  const OpHandle& of_complex = op.for_complex[type == complex128 ? 1 : 0];
  for (const Field& output :
       (is_complex(type) && of_complex ? of_complex->source : source).outputs) {
    types.push_back(output.type.value_or(type));
  }
  return types;
}

std::vector<DType> default_output_types(const OpDefinition& op, std::span<const DType> inputs,
                                        Convention convention) {
  std::vector<DType> types = usual_output_types(op, inputs);
  const bool counts_up = op.is_built_in && op.nests(f64);
  if (!counts_up || is_inexact(types[0])) return types;
  const bool is_unsigned = traits_of(types[0]).kind == TypeKind::kUnsigned && types[0] != boolean;
  const bool stays_unsigned = convention == Convention::kNumPy ? is_unsigned : types[0] == u64;
  return {stays_unsigned ? u64 : i64};
}

}  // namespace warpfold::detail
