#include "engine/problem/types.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "engine/access.h"
#include "engine/dtype_traits.h"
#include "engine/operators/names.h"
#include "runtime/fail.h"

namespace warpfold::detail {
namespace {

using runtime::fail;

static_assert(std::endian::native == std::endian::little, "a value is passed by its low bytes");

// `b` wins a tie.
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

bool is_signed(DType type) { return traits_of(type).kind == TypeKind::kSigned; }

// Among arrays on one side no order counts. A float always wins, and a signed and an unsigned type
// give a signed one that holds both, if there is one.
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

// Calls `visit(view, role, field, is_input)` on each array that stands for a field.
template <class Visitor>
void for_each_field(const Request& request, Visitor visit) {
  const OpSource& source = request.op->source;
  const auto side = [&](auto views, std::string_view kind, const auto& fields, bool is_input) {
    for_each_used(views, kind, [&](const View& view, const Role& role) {
      visit(view, role, fields[role.number], is_input);
    });
  };
  side(request.inputs, "input", source.inputs, true);
  if (request.op->is_predicate) return;
  side(request.outputs, "output", source.outputs, false);
  side(request.totals, totals_role(request), source.outputs, false);
}

void check_convertible(std::string_view call, const Role& role, DType from, DType to) {
  if (!is_complex(from) || is_complex(to) || to == boolean) return;
  fail(ErrorCode::kInvalidArgument, "{}: {} would turn {} into {}, and lose the imaginary part",
       call, role.text(), name_of(from), name_of(to));
}

void check_domain(const Request& request, const Role& role, DType type, bool is_accumulator) {
  const std::string_view needs = domain_needs(request.op->source.domain, type, is_accumulator);
  if (needs.empty()) return;
  fail(ErrorCode::kInvalidArgument, "{}: {} needs {}, but the {} is {}", request.call(),
       request.op->title(), needs, role.text(), name_of(type));
}

// The usual call, which needs no search: all its arrays are of one float type, and the operator
// takes that.
bool has_one_float_type(const Request& request) {
  const DType type = request.inputs[0].dtype();
  const auto has_it = [=](const View& view) { return view.is_unused() || view.dtype() == type; };
  return is_float(type) && !request.accumulator && request.op->takes_any_float &&
         std::ranges::all_of(request.inputs, has_it) &&
         std::ranges::all_of(request.outputs, has_it) &&
         std::ranges::all_of(request.totals, has_it);
}

// `value` as an integer of `type`, if it is one exactly.
template <class Value>
std::optional<std::uint64_t> exact_integer(Value value, DType type) {
  if constexpr (std::is_floating_point_v<Value>) {
    if (value != std::trunc(value) || value < -0x1p63 || value >= 0x1p64) return std::nullopt;
    return value < 0 ? exact_integer(static_cast<std::int64_t>(value), type)
                     : exact_integer(static_cast<std::uint64_t>(value), type);
  } else {
    const std::uint64_t highest = highest_value(type);
    const std::int64_t lowest = is_signed(type) ? static_cast<std::int64_t>(~highest) : 0;
    if (std::cmp_less(value, lowest) || std::cmp_greater(value, highest)) return std::nullopt;
    return static_cast<std::uint64_t>(value);
  }
}

template <class Real>
std::optional<ValueBits> bits_of(Real real, double imaginary, DType type) {
  const auto narrow = [](auto part) -> std::uint64_t {
    return std::bit_cast<std::uint32_t>(static_cast<float>(part));
  };
  const auto wide = [](auto part) {
    return std::bit_cast<std::uint64_t>(static_cast<double>(part));
  };
  if (type == complex64) return ValueBits{narrow(real) | narrow(imaginary) << 32};
  if (type == complex128) return ValueBits{wide(real), wide(imaginary)};
  if (imaginary != 0) return std::nullopt;
  if (is_float(type)) return ValueBits{type == f32 ? narrow(real) : wide(real)};
  if (const auto bits = exact_integer(real, type)) return ValueBits{*bits};
  return std::nullopt;
}

}  // namespace

std::string_view domain_needs(Domain domain, DType type, bool is_accumulator) {
  if (domain == Domain::kFloat && is_accumulator && !is_float(type)) return "floats";
  if (domain == Domain::kInteger && is_inexact(type)) return "integers or bool";
  return domain != Domain::kAny && is_complex(type) ? "real numbers" : "";
}

DType choose_accumulator(const Request& request) {
  if (has_one_float_type(request)) return arithmetic_type(request.inputs[0].dtype());
  if (request.op->is_predicate) {
    for_each_field(request, [&](const View& view, const Role& role, const Field& field, bool) {
      check_convertible(request.call(), role, view.dtype(), type_of(field, view.dtype()));
    });
    return type_of(request.op->source.inputs[0], request.inputs[0].dtype());
  }

  std::optional<DType> input;
  std::optional<DType> output;
  for_each_field(request,
                 [&](const View& view, const Role& role, const Field& field, bool is_input) {
                   if (field.type) return;
                   check_domain(request, role, view.dtype(), false);
                   // Asking for a scan's total, or for the value beside an index, must not change
                   // the rest.
                   const bool has_no_say = role.kind == "total" || request.op->index_output;
                   if (is_input || !has_no_say) widen(is_input ? input : output, view.dtype());
                 });
  DType type = input && output ? wider_of(*input, *output)
                               : input.value_or(output.value_or(request.inputs[0].dtype()));
  // An f32 holds only the narrow integers.
  const bool has_wide_integers = input && !is_inexact(*input) && size_of(*input) >= 4;
  if (request.op->source.domain == Domain::kFloat && (!is_float(type) || has_wide_integers)) {
    type = f64;
  }
  type = arithmetic_type(request.accumulator.value_or(type));
  check_domain(request, {"accumulator"}, type, true);

  for_each_field(request,
                 [&](const View& view, const Role& role, const Field& field, bool is_input) {
                   const DType own = type_of(field, type);
                   check_convertible(request.call(), role, is_input ? view.dtype() : own,
                                     is_input ? own : view.dtype());
                 });
  return type;
}

DType widest_of(std::span<const DType> types) {
  std::optional<DType> widest;
  for (const DType type : types) widen(widest, type);
  return widest.value_or(f32);
}

std::vector<DType> usual_output_types(const OpDefinition& op, std::span<const DType> inputs) {
  const OpSource& source = op.source;
  if (const std::size_t wanted = source.inputs.size(); inputs.size() != wanted) {
    fail(ErrorCode::kInvalidArgument, "{} has {} input{}, but the call gives {}", op.title(),
         wanted, wanted == 1 ? "" : "s", inputs.size());
  }
  std::vector<DType> open;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!source.inputs[i].type) open.push_back(inputs[i]);
  }
  DType type = open.empty() ? inputs[0] : widest_of(open);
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
  for (const Field& output : source.outputs) types.push_back(output.type.value_or(type));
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

void check_seed_type(std::string_view call, const Role& role, DType from, DType to) {
  check_convertible(call, role, from, to);
  if (is_inexact(to) || (!is_inexact(from) && highest_value(from) <= highest_value(to) &&
                         (is_signed(to) || !is_signed(from)))) {
    return;
  }
  fail(ErrorCode::kInvalidArgument,
       "{}: {} is {}, which has values that the type it is computed in, {}, lacks", call,
       role.text(), name_of(from), name_of(to));
}

void check_holds(std::string_view call, const Role& role, DType type, std::uint64_t highest) {
  if (!is_inexact(type) && type != boolean && highest <= highest_value(type)) return;
  fail(ErrorCode::kInvalidArgument, "{}: {} is {}, but must be an integer type that holds {}", call,
       role.text(), name_of(type), highest);
}

ValueBits encode_value(std::string_view call, std::string_view what, const Scalar& value,
                       DType type) {
  const auto encode = [&]<class Value>(Value number) {
    std::string text;
    if constexpr (std::is_arithmetic_v<Value>) {
      if (const auto bits = bits_of(number, 0, type)) return *bits;
      text = fmt::format("{}", number);
    } else {
      if (const auto bits = bits_of(number.real(), number.imag(), type)) return *bits;
      text = fmt::format("{}{:+}i", number.real(), number.imag());
    }
    fail(ErrorCode::kInvalidArgument, "{}: {} {} is not a value of the type it is computed in, {}",
         call, what, text, name_of(type));
  };
  return std::visit(encode, Access::value(value));
}

void encode_parameters(const Request& request, DType accumulator, SmallList<ValueBits>& values) {
  const std::vector<Parameter>& parameters = request.op->source.parameters;
  for (const Argument& argument : request.parameters) {
    if (std::ranges::count(parameters, argument.name, &Parameter::name) == 0) {
      fail(ErrorCode::kInvalidArgument, "{}: {} has no parameter {}", request.call(),
           request.op->title(), quoted(argument.name));
    }
    if (std::ranges::count(request.parameters, argument.name, &Argument::name) > 1) {
      fail(ErrorCode::kInvalidArgument, "{}: parameter '{}' is given twice", request.call(),
           argument.name);
    }
  }
  for (const Parameter& parameter : parameters) {
    const auto given = std::ranges::find(request.parameters, parameter.name, &Argument::name);
    const std::optional<Scalar> value =
        given != request.parameters.end() ? given->value : parameter.fallback;
    if (!value) {
      fail(ErrorCode::kInvalidArgument, "{}: {} needs a value for parameter '{}'", request.call(),
           request.op->title(), parameter.name);
    }
    values.push_back(encode_value(request.call(), parameter.name, *value,
                                  arithmetic_type(parameter.type.value_or(accumulator))));
  }
}

}  // namespace warpfold::detail
