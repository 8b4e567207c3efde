// Checks the shapes of a call's operands, and gives each its place in the problem.
#include <algorithm>

#include "engine/call/problem.h"

namespace warpfold::detail {
namespace {

using device::Fetch;

// Four warps must have room for theirs.
constexpr std::uint32_t kMostWindowBytes = 10240;

class Placer {
 public:
  Placer(const Call& call, const Dims& shape, Problem& problem)
      : call_(call),
        shape_(shape),
        problem_(problem),
        rows_(problem.rows),
        source_(problem.op->source),
        operation_(problem.operation) {}

  void add_heads() const {
    for (const Operand& flags : call_.of(Role::kFlags)) {
      if (size_of(flags.type) != 1) {
        call_.refuse("flags are {}, but must be bool, i8 or u8", name_of(flags.type));
      }
      add_input(by_step(flags), Fetch::kOwn);
      operation_.inputs[0].type = boolean;
    }
    for (const Operand& keys : call_.of(Role::kKeys)) {
      add_input(by_step(keys), Fetch::kOwn);
      if (operation_.is_scan()) add_input(by_step(keys), Fetch::kNext);
    }
  }

  void add_inputs() const {
    const std::vector<Fetch>& fetch = problem_.op->traits.fetch;
    for (std::size_t i = 0; const Operand& array : call_.of(Role::kInput)) {
      count_items(call_.name(), call_.label(array), array.shape);
      if (!broadcasts(array.shape, shape_)) {
        call_.refuse("{} shape {} does not broadcast to {}", call_.label(array),
                     shape_text(array.shape), shape_text(shape_));
      }
      const Place place(array, strides_ending_at(call_, array, shape_.size()));
      const Fetch how = i < fetch.size() ? fetch[i] : Fetch::kOwn;
      add_input(place, call_.chunking ? fetch_in_chunk(place, source_.inputs[i], how,
                                                       call_.chunking->lane_axis)
                                      : how);
      ++i;
    }
    if (call_.has(Role::kInput)) return;
    // The planner sizes tiles by their inputs. A scan stages its first output in this one's place.
    operation_.lacks_inputs = true;
    const Operand* output = operation_.is_scan() ? call_.array(Role::kOutput) : nullptr;
    if (output != nullptr && output->item_rank != 0) output = nullptr;
    Operand nothing{.type = output != nullptr ? output->type : u8, .shape = shape_};
    if (output != nullptr && output->shape == shape_) nothing.strides = output->strides;
    add_input({nothing, strides_of(call_, nothing)}, Fetch::kNothing);
  }

  void add_tables() const {
    for (const Operand& table : call_.of(Role::kTable)) {
      count_items(call_.name(), call_.label(table), table.shape);
      const Strides strides = strides_of(call_, table);
      const bool is_dense = strides == strides_of(call_, {.shape = table.shape});
      operation_.tables[problem_.tables.size()] = {
          .type = table.type,
          .form = is_dense ? Form::kDense : Form::kStrided,
          .rank = static_cast<std::uint8_t>(table.shape.size())};
      problem_.tables.push_back({table, strides});
      problem_.table_shapes.push_back(table.shape);
    }
  }

  void add_results() const {
    if (!call_.reduces()) {
      add_all(Role::kOutput, operation_.outputs, problem_.outputs, &Placer::by_item);
    }
    add_all(call_.reduces() ? Role::kOutput : Role::kTotal, operation_.totals, problem_.totals,
            &Placer::by_row);
    for (std::size_t i = 0; call_.chunking && i < problem_.outputs.size(); ++i) {
      if ((call_.chunking->sums_steps >> i & 1) != 0) operation_.outputs[i].fetch = Fetch::kOnce;
      if ((call_.chunking->sums_lanes >> i & 1) != 0) operation_.outputs[i].fetch = Fetch::kShared;
    }
    if (!operation_.finds_runs()) return;
    problem_.capacity = rows_.segments;
    if (const Operand* keys = call_.array(Role::kUniqueKeys)) {
      check_convertible(call_, *keys, operation_.inputs[0].type, keys->type);
      add_compacted(*keys, operation_.outputs[0], problem_.outputs);
    }
  }

  void add_selected() const {
    if (call_.axes || is_cut(call_)) call_.refuse("it takes no partition");
    const std::span<const Operand> inputs = call_.of(Role::kInput);
    const auto add_side = [&](Role role, Forms& forms, Places& places) {
      for (std::size_t i = 0; i < call_.of(role).size(); ++i) {
        const Operand& array = call_.of(role)[i];
        if (!array.is_array()) continue;
        check_convertible(call_, array, inputs[i].type, array.type);
        add_compacted(array, forms[i], places);
      }
    };
    add_side(Role::kOutput, operation_.outputs, problem_.outputs);
    add_side(Role::kRejected, operation_.rejected, problem_.rejected);
    if (const Operand* indices = call_.array(Role::kIndices)) {
      check_holds(call_, *indices, std::max<std::uint64_t>(rows_.size, 1) - 1);
      add_compacted(*indices, operation_.outputs[problem_.inputs.size()], problem_.outputs);
    }
  }

  // In the order of Mark.
  void add_marks() const {
    const Operand* offsets = call_.array(Role::kOffsets);
    if (operation_.arrangement == Arrangement::kSegments) {
      // A u64 past the highest i64 is then negative, and as wrong.
      operation_.offsets = offsets->type == u64 ? i64 : offsets->type;
      problem_.offsets_slot = offsets->slot;
    } else if (offsets != nullptr) {
      const Operand* ends = call_.array(Role::kEnds);
      const Place begins = by_segment(*offsets);
      Operand shifted = *offsets;
      shifted.offset += begins.strides[rows_.axis] * begins.item_bytes();
      add_mark(kBeginsMark, begins);
      add_mark(kEndsMark, ends != nullptr ? by_segment(*ends) : Place(shifted, begins.strides));
    }
    add_single(kSegmentCountMark, Role::kSegmentCount, 0);
    add_single(kLengthMark, Role::kLength, 0);
    add_single(kCountMark, Role::kCount, rows_.size);
    add_single(kStartsMark, Role::kStarts, 0);
    add_single(kPullsMark, Role::kPulls, 0);
  }

  // With no init the kernel is the one for numbers from the host, so that the two share it.
  void add_seeds() const {
    const std::span<const Operand> init = call_.of(Role::kInit);
    problem_.seeded = !init.empty();
    for (std::size_t i = 0; i < source_.seeds.size(); ++i) {
      const DType type = type_of(source_.seeds[i], operation_.accumulator);
      if (init.empty() || init[i].kind == Operand::Kind::kNumber) {
        operation_.seeds[i] = {type, Form::kValue};
        problem_.numbers.emplace_back(init, i, "init", type);
        continue;
      }
      const Operand& array = init[i];
      if (!array.is_array()) call_.refuse("a seed cannot be `unused`");
      check_seed_type(call_, array, type);
      const bool is_shared = count_items(call_.name(), "init", array.shape) == 1;
      operation_.seeds[i] = {array.type, Form::kStrided};
      problem_.seeds.push_back(is_shared ? Place(array, strides_of(call_, array)) : by_row(array));
    }
  }

  void add_parameters() const {
    for (std::size_t i = 0; i < source_.parameters.size(); ++i) {
      const Parameter& declared = source_.parameters[i];
      problem_.numbers.emplace_back(
          call_.of(Role::kParameter), i, declared.name,
          arithmetic_type(declared.type.value_or(operation_.accumulator)));
    }
  }

 private:
  [[nodiscard]] Fetch fetch_in_chunk(const Place& array, const Field& field, Fetch how,
                                     std::size_t lane_axis) const {
    if (array.strides[rows_.axis] == 0) return Fetch::kOnce;
    const bool is_number = field.shape.empty();
    if (how != Fetch::kOwn ||
        struct_bytes(source_.state, operation_.accumulator) <= kLightStateBytes ||
        (!is_number && array.strides[lane_axis] != 0)) {
      return how;
    }
    const std::size_t bytes =
        device::kWindowSteps * (is_number
                                    ? device::kWarpSize * size_of(array.type)
                                    : size_of(arithmetic_type(array.type)) * elements_of(field));
    if (problem_.window_bytes + bytes > kMostWindowBytes) return how;
    problem_.window_bytes += static_cast<std::uint32_t>(bytes);
    return is_number ? Fetch::kHeld : Fetch::kShared;
  }

  void add_input(const Place& array, Fetch fetch) const {
    operation_.inputs[problem_.inputs.size()] = {array.type, Form::kStrided, fetch};
    problem_.inputs.push_back(array);
  }

  void add_mark(Mark which, const Place& array) const {
    operation_.marks[which] = {array.type, Form::kStrided};
    problem_.marks.push_back(array);
  }

  void add_single(Mark which, Role role, std::uint64_t highest) const {
    const Operand* array = call_.array(role);
    if (array == nullptr) return;
    if (role < Role::kSegmentCount) {
      check_holds(call_, *array, highest);
      if (count_items(call_.name(), call_.label(*array), array->shape) != 1) {
        call_.refuse("{} has shape {}, but must be a single item", call_.label(*array),
                     shape_text(array->shape));
      }
    }
    add_mark(which, {*array, {}});
  }

  [[nodiscard]] Place by_item(const Operand& array) const {
    if (array.shape != shape_) {
      call_.refuse("{} shape {} differs from input shape {}", call_.label(array),
                   shape_text(array.shape), shape_text(shape_));
    }
    return {array, strides_of(call_, array)};
  }

  // Of flags or keys.
  [[nodiscard]] Place by_step(const Operand& array) const {
    const std::size_t rank = array.shape.size();
    const std::size_t end = rank == shape_.size() ? rank : rows_.axis + 1;
    const bool fits = call_.axes && rank != 0 && broadcasts(array.shape, {shape_.begin(), end}) &&
                      array.shape[rank - end + rows_.axis] == shape_[rows_.axis];
    if (!fits && array.shape != shape_) {
      call_.refuse("{} shape {} differs from input shape {}{}", call_.label(array),
                   shape_text(array.shape), shape_text(shape_),
                   call_.axes ? fmt::format(", and from the ({},) of its axis", shape_[rows_.axis])
                   : rank < shape_.size() ? "; name the axis that they lie along"
                                          : "");
    }
    return {array, strides_ending_at(call_, array, fits ? end : rank)};
  }

  [[nodiscard]] Place by_segment(const Operand& array) const {
    return {array, strides_ending_at(call_, array, rows_.axis + 1)};
  }

  [[nodiscard]] Place by_row(const Operand& array) const {
    return {array, row_strides_of(call_, array, shape_, rows_)};
  }

  void add_all(Role role, Forms& forms, Places& places,
               Place (Placer::*place)(const Operand&) const) const {
    const std::span<const Operand> arrays = call_.of(role);
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      if (!arrays[i].is_array()) continue;
      if (call_.op->index_output == i) check_index_type(arrays[i]);
      if (call_.op->gives_count && !is_inexact(arrays[i].type)) {
        check_holds(call_, arrays[i], rows_.length);
      }
      forms[i] = {arrays[i].type, Form::kStrided};
      places.push_back((this->*place)(arrays[i]));
    }
  }

  void add_compacted(const Operand& array, OperandForm& form, Places& places) const {
    const std::uint64_t length = count_items(call_.name(), call_.label(array), array.shape);
    const bool is_first = problem_.outputs.empty() && problem_.rejected.empty();
    if (array.shape.size() != 1 || (!is_first && length != problem_.capacity)) {
      call_.refuse("{} has shape {}, but the outputs must have one dimension and one length{}",
                   call_.label(array), shape_text(array.shape),
                   is_first ? "" : fmt::format(", here {}", problem_.capacity));
    }
    problem_.capacity = length;
    form = {array.type, Form::kStrided};
    places.push_back({array, strides_of(call_, array)});
  }

  void check_index_type(const Operand& array) const {
    const std::uint64_t whole = call_.shard ? call_.shard->length : 1;
    check_holds(call_, array, std::max(rows_.length, whole) - 1);
    const bool has_empty = operation_.modes.exclusive || call_.op->may_find_no_index ||
                           (call_.has(Role::kOffsets) && !call_.indexes_lines) ||
                           (call_.has(Role::kLength) && !operation_.finds_runs());
    if (has_empty && !is_signed(array.type)) {
      call_.refuse("{} is {}, but must be signed: the index of no items is -1", call_.label(array),
                   name_of(array.type));
    }
  }

  const Call& call_;
  const Dims& shape_;
  Problem& problem_;
  const Rows& rows_;
  const OpSource& source_;
  Operation& operation_;
};

}  // namespace

void place_operands(const Call& call, const Dims& shape, Problem& problem) {
  const Placer placer(call, shape, problem);
  placer.add_heads();
  placer.add_inputs();
  placer.add_tables();
  call.op->is_predicate ? placer.add_selected() : placer.add_results();
  placer.add_marks();
  placer.add_seeds();
  placer.add_parameters();
}

}  // namespace warpfold::detail
