#include "engine/plan/call_plan.h"

#include <algorithm>
#include <bit>

#include "engine/plan/staging.h"

namespace warpfold::detail {
namespace {

// `place_of(word)` gives the array that it is of, and `value_of(word)` its other words.
template <class PlaceOf, class ValueOf>
OperandWords lay_out(const Call& call, const Blueprint& kernel, std::span<const Number> numbers,
                     PlaceOf place_of, ValueOf value_of) {
  const ArgumentLayout layout(kernel);
  if (layout.words().size() > kMaxOperandWords) {
    runtime::fail(kernel.op ? ErrorCode::kUnsupported : ErrorCode::kInvalidArgument,
                  "{}: its shapes, strides and values take more than the {} bytes that a launch "
                  "has; use fewer arrays or dimensions",
                  call.name(), sizeof(OperandWords::Bound));
  }
  OperandWords words{.fixed = std::vector<std::uint64_t>(layout.words().size())};
  for (std::uint16_t at = 0; const Word& word : layout.words()) {
    if (word.kind == Word::kAddress) {
      words.fixed[at] = place_of(word).offset;
      if (place_of(word).slot != kNoSlot) words.addresses.emplace_back(at, place_of(word).slot);
    } else if (word.kind != Word::kValue) {
      words.fixed[at] = value_of(word);
    } else if (const Number& number = numbers[word.number]; number.slot == kNoSlot) {
      words.fixed[at] = encode_value(call, number.what, number.constant, number.type)[word.dim];
    } else if (word.dim == 0) {
      words.numbers.emplace_back(at, number);
    }
    ++at;
  }
  return words;
}

Stage plan_stage(const Call& call, const Problem& problem, const runtime::DeviceProperties& device,
                 const Tuning& tuning) {
  const Schedule schedule = plan_schedule(problem, device, tuning);
  const auto place_of = [&](const Word& word) -> const Place& {
    const std::array lists{&problem.inputs, &problem.outputs, &problem.rejected, &problem.totals,
                           &problem.seeds,  &problem.marks,   &problem.tables};
    return (*lists[static_cast<std::size_t>(word.side) - 1])[word.number];
  };
  const auto value_of = [&](const Word& word) -> std::uint64_t {
    if (word.side == Side::kTables) {
      const Dims& shape = problem.table_shapes[word.number];
      if (word.kind == Word::kSize) return count_items(call.name(), "table", shape);
      return word.kind == Word::kExtent ? shape[word.dim] : place_of(word).strides[word.dim];
    }
    if (word.kind == Word::kStaging) {
      const auto& staged = word.side == Side::kInputs ? schedule.inputs : schedule.outputs;
      return std::bit_cast<std::uint64_t>(staged[word.number]);
    }
    if (word.kind == Word::kOwnStride)
      return place_of(word).strides[0] * place_of(word).item_bytes();
    if (word.kind == Word::kElementStride)
      return place_of(word).element_strides[word.dim] * place_of(word).item_bytes();
    std::size_t dim = word.dim;
    const Walk* walk = &problem.items;
    for (const Walk* next : {&problem.columns, &problem.row_walk}) {
      if (dim >= walk->rank) dim -= std::exchange(walk, next)->rank;
    }
    if (word.kind == Word::kExtent) return walk->extent[dim];
    return walk->stride(place_of(word), dim) * place_of(word).item_bytes();
  };
  Stage stage{.kernel = {problem.op, nullptr, schedule.spec},
              .slot = problem.offsets_slot,
              .launch = {.blocks = {schedule.blocks},
                         .threads = {schedule.threads},
                         .shared_bytes = schedule.shared_bytes,
                         .may_start_early = tuning.starts_early != 0,
                         .scratch_bytes = schedule.scratch_bytes,
                         .checks_input = problem.reports},
              .arguments = schedule.arguments};
  stage.arguments.port.call = call.name();
  stage.words = lay_out(call, stage.kernel, problem.numbers, place_of, value_of);
  return stage;
}

Stage plan_stage(const Call& call, const ProgramProblem& problem,
                 const runtime::DeviceProperties& /*device*/, const Tuning& /*tuning*/) {
  const Call& own = problem.call;
  const auto place_of = [&](const Word& word) -> const Operand& {
    return own.of(Role::kArray)[word.number];
  };
  const auto value_of = [&](const Word& word) -> std::uint64_t {
    const Operand& array = place_of(word);
    if (word.kind == Word::kSize) return count_items(call.name(), "an array's", array.shape);
    return word.kind == Word::kExtent ? array.shape[word.dim] : strides_of(own, array)[word.dim];
  };
  const Operand* status = own.array(Role::kStatus);
  Stage stage{.kernel = {nullptr, own.program, problem.spec},
              .slot = status != nullptr ? status->slot : kNoSlot,
              .grid = own.grid};
  stage.words = lay_out(call, stage.kernel, problem.numbers, place_of, value_of);
  return stage;
}

bool stands_by(const Stage& stage) {
  return stage.kernel.op && std::get<KernelSpec>(stage.kernel.spec).operation.stands_by;
}

// Each stage on standby has a signal, which the stages before it get too. They follow the arrays.
void plan_standby(CallPlan& plan) {
  constexpr std::uint32_t kBlocksOnAnSm = 4;
  auto left = std::ranges::count_if(plan.stages, stands_by);
  if (left == 0) return;
  std::size_t signal = plan.array_bytes;
  plan.array_bytes +=
      divide_up(left * sizeof(std::uint64_t), kScratchAlignment) * kScratchAlignment;
  for (Stage& stage : plan.stages) {
    if (left != 0) stage.signal = signal;
    if (!stands_by(stage)) continue;
    signal += sizeof(std::uint64_t);
    std::uint32_t& blocks = stage.launch.blocks.x;
    stage.arguments.standby = {.blocks = blocks, .wakes_next = --left != 0 ? 1U : 0U};
    blocks = std::min(blocks, kBlocksOnAnSm * std::max(plan.device.multiprocessors, 1U));
    stage.launch.shared_bytes += device::kCacheLineBytes;
  }
}

}  // namespace

void OperandWords::bind(const Call& call, const Bindings& bindings, Bound& bound) const {
  std::ranges::copy(fixed, bound.begin());
  for (const auto& [word, slot] : addresses) {
    bound[word] += reinterpret_cast<std::uintptr_t>(bindings.addresses[slot]);
  }
  for (const auto& [word, number] : numbers)
    std::ranges::copy(number.bits(call, bindings), &bound[word]);
}

CallPlan::CallPlan(const Call& given, Sequence&& sequence, const runtime::DeviceProperties& on,
                   const Tuning& tuning)
    : call(given),
      device(on),
      checks(std::move(sequence.checks)),
      gather(sequence.gather),
      array_bytes(sequence.array_bytes),
      kernels(sequence.stages.size()) {
  for (const auto& problem : sequence.stages) {
    stages.push_back(
        std::visit([&](const auto& any) { return plan_stage(call, any, on, tuning); }, problem));
    stage_bytes = std::max(stage_bytes, stages.back().launch.scratch_bytes);
  }
  plan_standby(*this);
}

std::vector<Blueprint> kernels_of(const Call& call, const Tuning& tuning) {
  const CallPlan plan(call, Sequence(call), {}, tuning);
  std::vector<Blueprint> kernels(plan.stages.size());
  std::ranges::transform(plan.stages, kernels.begin(), &Stage::kernel);
  return kernels;
}

}  // namespace warpfold::detail
