#include "engine/programs/binding.h"

#include <algorithm>
#include <bitset>

#include "engine/access.h"
#include "engine/operators/names.h"
#include "engine/problem/memory.h"
#include "engine/problem/types.h"
#include "runtime/fail.h"

namespace warpfold::detail {
namespace {

using runtime::fail;

constexpr std::array<std::string_view, 3> kKindNames{"an array", "a number", "a type"};

bool is_row_major(const Dims& shape, const Strides& strides) {
  std::int64_t inner = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; inner *= shape[axis]) {
    if (shape[axis] != 1 && strides[axis] != inner) return false;
  }
  return true;
}

class Binder {
 public:
  Binder(const Program& program, const KernelArguments& arguments, BoundCall& bound)
      : program_(program), arguments_(arguments), bound_(bound), variant_(bound.variant) {}

  void bind_all() {
    variant_.program = program_.key;
    for (const ProgramArray& array : program_.arrays) bind_array(array);
    choose_open_type();
    for (const Parameter& parameter : program_.parameters) {
      add_value(parameter.name, parameter.fallback, own_or_open(parameter.type, parameter.name));
    }
    bind_template_parameters();
    check_state();
    bind_reductions();
    refuse_unknown_names();
  }

 private:
  template <class... Values>
  [[noreturn]] void refuse(fmt::format_string<Values...> format, Values&&... values) const {
    fail(ErrorCode::kInvalidArgument, "{}: {}: {}", program_.call(), program_.title(),
         fmt::format(format, std::forward<Values>(values)...));
  }

  // Null if the call does not give it.
  template <class Kind>
  const Kind* find(std::string_view name) {
    const Kind* found = nullptr;
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      if (arguments_[i].name() != name) continue;
      if (found != nullptr) refuse("'{}' is given twice", name);
      const auto& value = Access::value(arguments_[i]);
      found = std::get_if<Kind>(&value);
      if (found == nullptr) {
        const std::size_t wanted = std::is_same_v<Kind, View>     ? 0
                                   : std::is_same_v<Kind, Scalar> ? 1
                                                                  : 2;
        refuse("'{}' takes {}, but is given {}", name, kKindNames[wanted],
               kKindNames.at(value.index()));
      }
      is_used_[i] = true;
    }
    return found;
  }

  template <class Kind>
  const Kind& given(std::string_view name, const std::optional<Kind>& fallback) {
    if (const auto* found = find<Kind>(name)) return *found;
    if (!fallback) refuse_missing(name);
    return *fallback;
  }

  // A name that is missing is most often one that is misspelt.
  [[noreturn]] void refuse_missing(std::string_view name) const {
    std::string names;
    for (const KernelArgument& argument : arguments_) {
      names += (names.empty() ? "" : ", ") + quoted(argument.name());
    }
    refuse("it needs '{}', but the call gives {}", name, names.empty() ? "nothing" : names);
  }

  void refuse_unknown_names() const {
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      if (!is_used_[i]) refuse("it takes nothing named {}", quoted(arguments_[i].name()));
    }
  }

  // The first untyped array says what T is. A later input of its kind may widen it. If a later
  // array is of a higher kind, as floats after offsets are, either could be meant, so T has no
  // type.
  void choose_open_type() {
    const auto kind_of = [](DType type) {
      return is_complex(type) ? 3 : is_float(type) ? 2 : type != boolean ? 1 : 0;
    };
    const auto* given_type = find<DType>("T");
    std::optional<DType> open;
    if (given_type != nullptr) open = traits_of(*given_type).type;
    for (std::size_t i = 0; given_type == nullptr && i < program_.arrays.size(); ++i) {
      if (program_.arrays[i].field.type) continue;
      const DType type = variant_.arrays[i].type;
      const DType first = open.value_or(type);
      if (kind_of(type) > kind_of(first) && (!program_.arrays[i].is_output || kind_of(first) < 2)) {
        variant_.is_open_type_unclear = 1;
        return;
      }
      const bool widens = !program_.arrays[i].is_output && kind_of(type) == kind_of(first) &&
                          size_of(type) > size_of(first);
      open = widens ? type : first;
    }
    variant_.has_open_type = open ? 1 : 0;
    if (open) variant_.open_type = arithmetic_type(*open);
  }

  [[nodiscard]] DType own_or_open(std::optional<DType> own, std::string_view name) const {
    if (!own && variant_.has_open_type == 0) {
      refuse("'{}' has no type, and {}; give it a type, or pass {{\"T\", type}}", name,
             variant_.is_open_type_unclear != 0 ? "the arrays without one disagree on what T is"
                                                : "no array without one says what T is");
    }
    return arithmetic_type(own.value_or(variant_.open_type));
  }

  void add_word(std::uint64_t word) {
    if (bound_.words.size() == kMaxOperandWords) {
      refuse(
          "its shapes, strides and values take more than the {} bytes that a launch has; pass "
          "fewer dimensions",
          kMaxOperandWords * sizeof(word));
    }
    bound_.words.push_back(word);
  }

  void add_value(std::string_view name, const std::optional<Scalar>& fallback, DType type) {
    for (const std::uint64_t word :
         encode_value(program_.call(), name, given(name, fallback), type)) {
      add_word(word);
    }
  }

  void bind_array(const ProgramArray& array) {
    const auto* view = find<View>(array.field.name);
    if (view == nullptr) refuse_missing(array.field.name);
    if (view->is_unused()) refuse("{} is `unused`; pass an empty array", array.role);
    const DType type = traits_of(view->dtype()).type;
    if (type != array.field.type.value_or(type)) {
      refuse("{} is {}, but is declared as {}", array.role, name_of(type),
             name_of(array.field.type.value_or(type)));
    }

    const Dims& shape = view->shape();
    const std::uint64_t size = count_items(program_.call(), array.role, shape);
    const Strides strides = strides_of(program_.call(), {array.role}, *view);
    if (array.is_output) check_writable(program_.call(), *view, {array.role});
    const bool is_contiguous = size == 0 || is_row_major(shape, strides);
    variant_.arrays[bound_.arrays.size()] = {type, static_cast<std::uint8_t>(shape.size()),
                                             is_contiguous};
    bound_.arrays.push_back(view);
    add_word(reinterpret_cast<std::uintptr_t>(view->data()));
    add_word(size);
    for (const std::int64_t extent : shape) add_word(extent);
    for (std::size_t axis = 0; !is_contiguous && axis < shape.size(); ++axis) {
      add_word(strides[axis]);
    }
  }

  void bind_template_parameters() {
    for (std::size_t i = 0; i < program_.types.size(); ++i) {
      variant_.types[i] = traits_of(given(program_.types[i].name, program_.types[i].fallback)).type;
    }
    for (std::size_t i = 0; i < program_.constants.size(); ++i) {
      const auto& [name, type, fallback] = program_.constants[i];
      variant_.constants[i] = encode_value(program_.call(), name, given(name, fallback), type)[0];
    }
  }

  void check_state() const {
    for (const Field& field : program_.state)
      static_cast<void>(own_or_open(field.type, field.name));
    const std::uint32_t bytes = struct_bytes(program_.state, variant_.open_type);
    if (bytes > kMaxStateBytes) {
      refuse("a state of {} bytes is more than the limit of {}", bytes, kMaxStateBytes);
    }
  }

  [[nodiscard]] DType accumulator_of(const ProgramReduction& reduction) const {
    const OpSource& op = reduction.op().source;
    const auto& [name, unused_op, given_type] = reduction.given;
    const auto is_open = [](const auto& field) { return !field.type; };
    if (!given_type && std::ranges::none_of(op.state, is_open) &&
        std::ranges::none_of(op.inputs, is_open) && std::ranges::none_of(op.outputs, is_open) &&
        std::ranges::none_of(op.parameters, is_open)) {
      return type_of(op.inputs[0], i64);
    }
    DType type = own_or_open(given_type, name);
    if (!given_type && op.domain == Domain::kFloat && !is_inexact(type)) type = f64;
    if (!given_type && type == boolean) {
      refuse("reduction '{}' needs an accumulator, since T is bool", name);
    }
    if (const std::string_view needs = domain_needs(op.domain, type, true); !needs.empty()) {
      refuse("reduction '{}': {} needs {}, but the accumulator is {}", name, reduction.op().title(),
             needs, name_of(type));
    }
    return type;
  }

  void bind_reductions() {
    std::size_t all_bytes = 0;
    for (std::size_t i = 0; i < program_.reductions.size(); ++i) {
      const ProgramReduction& reduction = program_.reductions[i];
      const OpSource& op = reduction.op().source;
      const DType type = variant_.accumulators[i] = accumulator_of(reduction);
      const std::uint32_t bytes = struct_bytes(reduction.op().in(type).source.state, type);
      all_bytes += bytes;
      if (bytes > kMaxStateBytes || all_bytes > kMaxReductionBytes) {
        refuse(
            "reduction '{}' has a state of {} bytes; the limit is {}, and {} for all of a loop's",
            reduction.given.name, bytes, kMaxStateBytes, kMaxReductionBytes);
      }
      for (std::size_t k = 0; k < op.parameters.size(); ++k) {
        add_value(reduction.parameter_names[k], op.parameters[k].fallback,
                  arithmetic_type(op.parameters[k].type.value_or(type)));
      }
    }
  }

  const Program& program_;
  const KernelArguments& arguments_;
  BoundCall& bound_;
  Variant& variant_;
  std::bitset<kMaxKernelArguments> is_used_;
};

}  // namespace

BoundCall bind(const Program& program, const KernelArguments& arguments) {
  BoundCall bound;
  Binder(program, arguments, bound).bind_all();
  return bound;
}

// The user's source decides whether its arrays may share memory, but it knows nothing of the
// status.
void check_pointers(const Program& program, const BoundCall& call, const View* status, Uses& uses) {
  for (std::size_t i = 0; i < call.arrays.size(); ++i) {
    uses.read(*call.arrays[i], {program.arrays[i].role});
  }
  if (status != nullptr) uses.write(*status, {"status"});
}

void check_status(std::string_view call, const View& status) {
  if (status.is_unused() || status.dtype() != i64 || status.shape() != Dims{2} ||
      strides_of(call, {"status"}, status)[0] != 1) {
    fail(ErrorCode::kInvalidArgument, "{}: status is {}, but must be a contiguous i64 (2,)", call,
         view_text(&status));
  }
}

}  // namespace warpfold::detail
