#include "engine/call/invocation.h"

#include <algorithm>

#include "engine/op/names.h"

namespace warpfold::detail {

Invocation::Invocation(Function function, Stream stream, const std::optional<Scratch>& scratch)
    : call{.function = function, .operands = Call::Operands(RoomAllocator<Operand>{room_})} {
  call.operands.reserve(kRoom);
  bindings.stream = stream;
  bindings.scratch = scratch;
}

Invocation::Invocation(const Call& like) : Invocation(like.function, nullptr, std::nullopt) {
  call = like;
  call.operands.clear();
}

Invocation::Invocation(const Views& inputs, const Views& outputs, const Op& op,
                       const ScanOptions& options, Function function)
    : Invocation(function, options.stream, options.scratch) {
  call.op = op.definition();
  call.modes = {.exclusive = options.exclusive, .reverse = options.reverse};
  call.zero_gaps = options.zero_gaps;
  add(Role::kInput, inputs);
  add(Role::kOutput, outputs);
  add(Role::kTotal, options.total);
  add_options(options);
}

Invocation::Invocation(const Views& inputs, const Views& outputs, const Op& op,
                       const ReduceOptions& options, Function function)
    : Invocation(function, options.stream, options.scratch) {
  call.op = op.definition();
  add(Role::kInput, inputs);
  add(Role::kOutput, outputs);
  add_if_used(Role::kCount, options.count);
  add_if_used(Role::kUniqueKeys, options.unique_keys);
  add_options(options);
}

Invocation::Invocation(const Views& inputs, const Views& outputs, const View& count,
                       const Predicate& keep, const SelectOptions& options)
    : Invocation(Function::kSelect, options.stream, options.scratch) {
  call.op = keep.definition();
  add(Role::kInput, inputs);
  add(Role::kOutput, outputs);
  add_if_used(Role::kCount, count);
  add_if_used(Role::kIndices, options.indices);
  add(Role::kRejected, options.rejected);
  add_shared_options(options);
}

Invocation::Invocation(const View& ids, const View& offsets, Stream stream,
                       const SegmentOptions& options)
    : Invocation(Function::kOffsetsFromIds, stream, std::nullopt) {
  add_if_used(Role::kInput, ids);
  add_if_used(Role::kOutput, offsets);
  bindings.checks_offsets = options.check;
}

Invocation::Invocation(const GradientArrays& arrays, const Op& op, const ScanOptions& options)
    : Invocation(arrays.inputs, arrays.outputs, op, options, Function::kScanVjp) {
  add_gradients(arrays);
}

Invocation::Invocation(const GradientArrays& arrays, const Op& op, const ReduceOptions& options)
    : Invocation(arrays.inputs, arrays.outputs, op, options, Function::kReduceVjp) {
  add_gradients(arrays);
}

Invocation::Invocation(const Kernel& kernel, const KernelArguments& arguments,
                       const KernelOptions& options)
    : Invocation(Function::kLaunch, options.stream, options.scratch) {
  call.program = kernel.program();
  call.grid = {.threads = options.threads,
               .cooperative = options.cooperative,
               .blocks = options.blocks,
               .fill_device = options.fill_device,
               .shared_bytes = options.shared_bytes};
  if (options.cluster_blocks != 1) call.grid.cluster_blocks = options.cluster_blocks;
  add(arguments);
}

Invocation::Invocation(const Loop& loop, const KernelArguments& arguments, const View& status,
                       const LoopOptions& options)
    : Invocation(Function::kIterateUntil, options.stream, options.scratch) {
  call.program = loop.program();
  call.grid = {.threads = options.threads,
               .blocks = options.blocks ? Dims{*options.blocks} : Dims{},
               .shared_bytes = options.shared_bytes,
               .sync = options.sync,
               .max_rounds = options.max_rounds};
  add(arguments);
  add_if_used(Role::kStatus, status);
}

template <class Options>
void Invocation::add_options(const Options& options) {
  const PartitionParts& over = options.over.parts();
  call.axes = over.axes;
  call.block_size = over.block_size;
  call.accumulator = options.accumulator;
  bindings.checks_offsets = over.checks_offsets;
  if (over.boundaries) {
    add(kBoundaryRoles[static_cast<std::size_t>(over.marks)], {&*over.boundaries, 1});
  }
  if (over.ends) add(Role::kEnds, {&*over.ends, 1});
  add(options.init);
  add_shared_options(options);
}

template <class Options>
void Invocation::add_shared_options(const Options& options) {
  call.shape = options.shape;
  add(Role::kTable, options.tables);
  add_if_used(Role::kLength, options.length);
  add(options.parameters);
}

void Invocation::add_gradients(const GradientArrays& arrays) {
  add(Role::kOutputGradient, arrays.output_gradients);
  add(Role::kInputGradient, arrays.input_gradients);
  add(Role::kInitGradient, arrays.init_gradients);
  add(Role::kTotalGradient, arrays.total_gradients);
}

void Invocation::add(Role role, std::span<const View> views) {
  for (const View& view : views) {
    if (view.is_unused()) {
      call.operands.push_back({.role = role});
      continue;
    }
    const auto address = reinterpret_cast<std::uintptr_t>(view.data());
    call.operands.push_back({role, Operand::Kind::kArray, view.dtype(), view.read_only(),
                             static_cast<std::uint8_t>(address % device::kVectorBytes), 0,
                             static_cast<std::uint16_t>(bindings.addresses.size()), 0, view.shape(),
                             view.strides()});
    bindings.addresses.push_back(view.data());
  }
}

void Invocation::add_if_used(Role role, const View& view) {
  if (!view.is_unused()) add(role, {&view, 1});
}

void Invocation::add(Role role, const Scalar& number) {
  call.operands.push_back({.role = role,
                           .kind = Operand::Kind::kNumber,
                           .slot = static_cast<std::uint16_t>(bindings.numbers.size())});
  bindings.numbers.push_back(number);
}

void Invocation::add(std::span<const SeedValue> init) {
  for (const SeedValue& seed : init) {
    if (const auto* array = std::get_if<View>(&seed.value())) {
      add(Role::kInit, {array, 1});
    } else {
      add(Role::kInit, std::get<Scalar>(seed.value()));
    }
  }
}

void Invocation::add(std::span<const Argument> parameters, std::span<const Scalar> planned) {
  const std::vector<Parameter>& declared = call.op->source.parameters;
  for (const Argument& argument : parameters) {
    if (std::ranges::count(declared, argument.name, &Parameter::name) == 0) {
      call.refuse("{} has no parameter {}", call.op->title(), quoted(argument.name));
    }
    if (std::ranges::count(parameters, argument.name, &Argument::name) > 1) {
      call.refuse("parameter '{}' is given twice", argument.name);
    }
  }
  for (std::size_t i = 0; i < declared.size(); ++i) {
    const auto given = std::ranges::find(parameters, declared[i].name, &Argument::name);
    const std::optional<Scalar> value = given != parameters.end() ? given->value
                                        : planned.empty()         ? declared[i].fallback
                                                                  : planned[i];
    if (!value) {
      call.refuse("{} needs a value for parameter '{}'", call.op->title(), declared[i].name);
    }
    add(Role::kParameter, *value);
  }
}

}  // namespace warpfold::detail
