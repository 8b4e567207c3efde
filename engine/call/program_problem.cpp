#include "engine/call/program_problem.h"

#include <algorithm>

#include "engine/op/dtype_traits.h"
#include "engine/op/promotion.h"
#include "groups/grid_layout.cuh"

namespace warpfold::detail {
namespace {

constexpr std::int64_t kMaxThreads = 1024;
constexpr std::int64_t kMaxBlocks = 0x7fffffff;
constexpr int kMaxClusterBlocks = 8;
constexpr std::size_t kMaxSharedBytes = 1 << 20;  // beyond any GPU's

// The first of `most` is also that of the product.
device::Dim3 checked_shape(const Call& call, std::string_view name, const Dims& shape,
                           std::int64_t least, const std::array<std::int64_t, 3>& most) {
  std::array<std::uint32_t, 3> extents{1, 1, 1};
  bool is_valid = !shape.empty() && shape.size() <= extents.size();
  std::int64_t product = 1;
  for (std::size_t axis = 0; is_valid && axis < shape.size(); ++axis) {
    is_valid =
        shape[axis] >= least && shape[axis] <= most.at(axis) && product * shape[axis] <= most[0];
    if (is_valid) product *= shape[axis];
    extents.at(axis) = static_cast<std::uint32_t>(shape[axis]);
  }
  if (!is_valid) {
    call.refuse("{} is {}, but must be 1 to 3 extents from {} up to {}, and at most {} in all",
                name, shape_text(shape), least, shape_text(most), most[0]);
  }
  return {extents[0], extents[1], extents[2]};
}

void check_range(const Call& call, std::string_view name, std::int64_t value, std::int64_t least,
                 std::int64_t most) {
  if (value >= least && value <= most) return;
  call.refuse("{} is {}, but must be from {} to {}", name, value, least, most);
}

void apply_kernel_options(const Call& call, ProgramSpec& spec) {
  const GridOptions& grid = call.grid;
  const std::int64_t cluster = grid.cluster_blocks.value_or(1);
  spec.threads = checked_shape(call, "threads", grid.threads, 1, {kMaxThreads, kMaxThreads, 64});
  check_range(call, "cluster_blocks", cluster, 1, kMaxClusterBlocks);
  spec.cluster_blocks = static_cast<std::uint8_t>(cluster);
  spec.is_cooperative = grid.cooperative;
  if (grid.fill_device != grid.blocks.empty()) call.refuse("give either `blocks` or `fill_device`");
  if (!grid.fill_device &&
      checked_shape(call, "blocks", grid.blocks, 0, {kMaxBlocks, 0xffff, 0xffff}).x % cluster !=
          0) {
    call.refuse("{} blocks along x are not whole clusters of {}", grid.blocks[0], cluster);
  }
  if (cluster != 1 && grid.cooperative) {
    call.refuse<ErrorCode::kUnsupported>("a cooperative launch cannot have clusters");
  }
}

void apply_loop_options(const Call& call, ProgramSpec& spec) {
  const GridOptions& grid = call.grid;
  if (grid.threads.size() != 1) call.refuse("\"threads\" must list one number");
  check_range(call, "max_rounds", grid.max_rounds, 0, INT64_MAX);
  if (!grid.blocks.empty()) check_range(call, "blocks", grid.blocks[0], 1, device::kMaxGridBlocks);
  check_range(call, "threads", grid.threads[0], device::kWarpSize, kMaxThreads);
  if (grid.threads[0] % device::kWarpSize != 0) {
    call.refuse("threads is {}, but must be a multiple of 32", grid.threads[0]);
  }
  check_range(call, "sync", static_cast<int>(grid.sync), 0, static_cast<int>(GridSync::kEnrolment));
  spec.threads = {static_cast<std::uint32_t>(grid.threads[0])};
  if (const Operand* status = call.array(Role::kStatus)) {
    check_status(call.name(), status->type, status->shape, status->strides);
  }
}

bool is_contiguous(const Dims& shape, const Strides& strides) {
  std::int64_t inner = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; inner *= shape[axis]) {
    if (shape[axis] != 1 && strides[axis] != inner) return false;
  }
  return true;
}

// Settles the types of a program's arrays, parameters, state and reductions.
class Typer {
 public:
  explicit Typer(ProgramProblem& problem)
      : call_(problem.call),
        program_(*call_.program),
        spec_(problem.spec),
        numbers_(problem.numbers) {}

  void settle() {
    for (std::size_t i = 0; i < program_.arrays.size(); ++i) take_array(i);
    choose_open_type();
    for (const Parameter& parameter : program_.source.parameters) {
      add_number(parameter.name, own_or_open(parameter.type, parameter.name));
    }
    for (std::size_t i = 0; i < program_.source.types.size(); ++i) {
      spec_.types[i] = traits_of(call_.of(Role::kType)[i + 1].type).type;
    }
    for (std::size_t i = 0; i < program_.source.constants.size(); ++i) {
      spec_.constants[i] = call_.of(Role::kConstant)[i].offset;
    }
    check_state();
    take_reductions();
  }

 private:
  template <class... Values>
  [[noreturn]] void refuse(fmt::format_string<Values...> format, Values&&... values) const {
    call_.refuse("{}: {}", program_.title(), fmt::format(format, std::forward<Values>(values)...));
  }

  void take_array(std::size_t number) {
    const ProgramArray& declared = program_.arrays[number];
    const Operand& array = call_.of(Role::kArray)[number];
    if (!array.is_array()) refuse("{} is `unused`; pass an empty array", declared.role);
    const DType type = traits_of(array.type).type;
    if (const DType wanted = declared.field.type.value_or(type); type != wanted) {
      refuse("{} is {}, but is declared as {}", declared.role, name_of(type), name_of(wanted));
    }
    const std::uint64_t size = count_items(call_.name(), declared.role, array.shape);
    const Strides strides = strides_of(call_, array);
    spec_.arrays[number] = {type, static_cast<std::uint8_t>(array.shape.size()),
                            size == 0 || is_contiguous(array.shape, strides)};
  }

  // The first untyped array says what T is. A later input of its kind may widen it. If a later
  // array is of a higher kind, as floats after offsets are, either could be meant, so T has no
  // type.
  void choose_open_type() {
    const auto kind_of = [](DType type) {
      return is_complex(type) ? 3 : is_float(type) ? 2 : type != boolean ? 1 : 0;
    };
    const std::span<const Operand> types = call_.of(Role::kType);
    const bool is_given = !types.empty() && types[0].kind == Operand::Kind::kType;
    std::optional<DType> open;
    if (is_given) open = traits_of(types[0].type).type;
    for (std::size_t i = 0; !is_given && i < program_.arrays.size(); ++i) {
      if (program_.arrays[i].field.type) continue;
      const DType type = spec_.arrays[i].type;
      const DType first = open.value_or(type);
      if (kind_of(type) > kind_of(first) && (!program_.arrays[i].is_output || kind_of(first) < 2)) {
        is_open_type_unclear_ = true;
        return;
      }
      const bool widens = !program_.arrays[i].is_output && kind_of(type) == kind_of(first) &&
                          size_of(type) > size_of(first);
      open = widens ? type : first;
    }
    spec_.has_open_type = open.has_value();
    if (open) spec_.open_type = arithmetic_type(*open);
  }

  [[nodiscard]] DType own_or_open(std::optional<DType> own, std::string_view name) const {
    if (!own && !spec_.has_open_type) {
      refuse("'{}' has no type, and {}; give it a type, or pass {{\"T\", type}}", name,
             is_open_type_unclear_ ? "the arrays without one disagree on what T is"
                                   : "no array without one says what T is");
    }
    return arithmetic_type(own.value_or(spec_.open_type));
  }

  void add_number(std::string_view name, DType type) {
    numbers_.emplace_back(call_.of(Role::kParameter), numbers_.size(), name, type);
  }

  void check_state() const {
    for (const Field& field : program_.source.state)
      static_cast<void>(own_or_open(field.type, field.name));
    const std::uint32_t bytes = struct_bytes(program_.source.state, spec_.open_type);
    if (bytes > kMaxSmallStateBytes) {
      refuse("a state of {} bytes is more than the limit of {}", bytes, kMaxSmallStateBytes);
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

  void take_reductions() {
    std::size_t all_bytes = 0;
    for (std::size_t i = 0; i < program_.reductions.size(); ++i) {
      const ProgramReduction& reduction = program_.reductions[i];
      const DType type = spec_.accumulators[i] = accumulator_of(reduction);
      const OpSource& op = reduction.op_in(type).source;
      const std::uint32_t bytes = struct_bytes(op.state, type);
      all_bytes += bytes;
      if (bytes > kMaxSmallStateBytes || all_bytes > kMaxReductionBytes) {
        refuse(
            "reduction '{}' has a state of {} bytes; the limit is {}, and {} for all of a loop's",
            reduction.given.name, bytes, kMaxSmallStateBytes, kMaxReductionBytes);
      }
      for (std::size_t k = 0; k < op.parameters.size(); ++k) {
        add_number(reduction.parameter_names[k],
                   arithmetic_type(op.parameters[k].type.value_or(type)));
      }
    }
  }

  const Call& call_;
  const Program& program_;
  ProgramSpec& spec_;
  std::vector<Number>& numbers_;
  bool is_open_type_unclear_ = false;
};

}  // namespace

ProgramProblem::ProgramProblem(const Call& given) : call(given) {
  Typer(*this).settle();
  (call.program->is_loop ? apply_loop_options : apply_kernel_options)(call, spec);
  if (call.grid.shared_bytes > kMaxSharedBytes) {
    call.refuse("shared_bytes is {}, but a block can have at most {}", call.grid.shared_bytes,
                kMaxSharedBytes);
  }
}

void check_status(std::string_view call, DType type, const Dims& shape, const Dims& strides) {
  if (type == i64 && shape == Dims{2} && (strides.empty() || strides == Dims{1})) return;
  const Operand status{
      .kind = Operand::Kind::kArray, .type = type, .shape = shape, .strides = strides};
  runtime::fail(ErrorCode::kInvalidArgument, "{}: status is {}, but must be a contiguous i64 (2,)",
                call, array_text(&status));
}

LoopBytes::LoopBytes(const Program& loop, const ProgramSpec& spec) {
  using device::padded_bytes;
  std::uint32_t prefixes = 0;
  for (std::size_t i = 0; i < loop.reductions.size(); ++i) {
    const DType type = spec.accumulators[i];
    const std::uint32_t bytes =
        padded_bytes(struct_bytes(loop.reductions[i].op_in(type).source.state, type));
    offsets[i] = totals;
    totals += bytes;
    prefixes += loop.reductions[i].is_scanned ? bytes : 0;
  }
  const std::uint32_t state = struct_bytes(loop.source.state, spec.open_type);
  // An empty struct still takes a byte.
  if (state + prefixes != 0) {
    kept = padded_bytes(std::max(state, 1U)) + padded_bytes(std::max(prefixes, 1U));
  }
}

}  // namespace warpfold::detail
