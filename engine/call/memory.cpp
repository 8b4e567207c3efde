#include "engine/call/memory.h"

#include <algorithm>

#include "engine/call/item_axes.h"
#include "engine/call/problem.h"

namespace warpfold::detail {
namespace {

using runtime::fail;

std::uintptr_t bits_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

// Whether the nth item of each, in row-major order, takes the same bytes, as far as both go, if
// they start together.
bool coincide(const Footprint& a, const Footprint& b) {
  if (a.item_bytes != b.item_bytes) return false;
  // Innermost first, with neighbours merged where they can be.
  const auto runs = [](const Footprint& array) {
    std::array<std::int64_t, 2 * kMaxRank> list{};
    std::size_t count = 0;
    for (std::size_t axis = array.shape.size(); axis-- > 0;) {
      if (array.shape[axis] == 1) continue;
      if (count == 0 || list[count - 2] * list[count - 1] != array.strides[axis]) {
        list[count++] = array.strides[axis];
        list[count++] = 1;
      }
      list[count - 1] *= array.shape[axis];
    }
    if (count != 0) list[count - 1] = 0;
    return list;
  };
  const auto is_single = [](const Footprint& array) {
    return array.high - array.low == array.item_bytes;
  };
  return is_single(a) || is_single(b) ? !may_overlap_itself(b) : runs(a) == runs(b);
}

bool is_sound(std::uintptr_t first, const Footprint& bytes) {
  return first != 0 && (first & (bytes.item_bytes - 1)) == 0 && first + bytes.high > first &&
         first + bytes.low <= first;
}

// A user's source decides whether its own arrays may share memory, so they count as read.
bool is_written(const Call& call, Role role) {
  if (role == Role::kOutput) return !call.is_backward();
  return role == Role::kTotal || role == Role::kCount || role == Role::kIndices ||
         role == Role::kUniqueKeys || role == Role::kRejected || role == Role::kInputGradient ||
         role == Role::kInitGradient || role == Role::kStatus;
}

}  // namespace

MemoryRules::MemoryRules(const Call& call) {
  // No array of a gradient, a kernel or a loop is replaced.
  const bool is_forward = call.op && !call.is_backward();
  const Call outer = without_item_axes(call);
  const Rows rows = is_forward ? cut_into_rows(outer, item_shape(outer)) : Rows{};
  const bool compacts_runs = is_forward && finds_runs(call) && rows.lines == 1;
  // Values that are not staged are read after other warps have written their results.
  const bool replaces_runs = compacts_runs && Problem(outer).stages_all();
  const auto replaceable = [&](const Operand& array, std::uint64_t items) -> unsigned {
    // Every tile of a scan needs the seed, but of a reduce only the thread that writes the result.
    const bool has_single_items = rows.length == 1 && !call.has(Role::kOffsets);
    switch (is_forward ? array.role : Role::kStatus) {
      case Role::kInput:
      case Role::kFlags: return items == rows.size ? kItems : kNothing;
      // A key is read for its neighbour too, by which time it may have been replaced with itself.
      case Role::kKeys:
      case Role::kUniqueKeys: {
        const Operand* keys = call.array(Role::kKeys);
        return compacts_runs && array.type == keys->type ? kKeys : kNothing;
      }
      case Role::kRejected:
      case Role::kIndices: return kItems;
      case Role::kInit: return items == rows.count ? kSeeds : kNothing;
      case Role::kOutput:
        return !call.reduces() ? kItems
                               : kSeeds | (has_single_items || replaces_runs ? kItems : kNothing);
      default: return kNothing;
    }
  };
  for (std::size_t i = 0; i < call.operands.size(); ++i) {
    const Operand& array = call.operands[i];
    if (!array.is_array()) continue;
    const bool written = is_written(call, array.role);
    const bool is_result =
        written || (array.role == Role::kArray &&
                    call.program->arrays[&array - call.of(Role::kArray).data()].is_output);
    if (is_result && array.read_only) {
      call.refuse("{} is read-only (const data, or an array that is marked so)", call.label(array));
    }
    const std::uint64_t items = count_items(call.name(), call.label(array), array.shape);
    if (items == 0) continue;
    const Footprint bytes(array.type, array.shape, strides_of(call, array));
    if (is_result && !array.strides.empty() && may_overlap_itself(bytes)) {
      call.refuse("{} of shape {} and strides {} overlaps itself, so its results would race",
                  call.label(array), shape_text(array.shape), shape_text(array.strides));
    }
    const std::uint64_t whole_items = count_items(call.name(), "", outer.operands[i].shape);
    uses_.insert(
        written ? uses_.end() : std::ranges::find(uses_, true, &Use::is_written),
        {bytes, i, array.slot, written, replaceable(array, whole_items), items / whole_items});
  }
}

void MemoryRules::check(const Call& call, const Bindings& bindings) const {
  for (const Use& use : uses_) {
    const void* data = bindings.addresses[use.slot];
    if (!is_sound(bits_of(data), use.bytes)) {
      const Operand& array = call.operands[use.operand];
      check_address(call.name(), call.label(array), data, array.type, use.bytes);
    }
    if (use.is_written) check_apart(call, bindings, use, bits_of(data), {uses_.data(), &use});
  }
}

void MemoryRules::check_scratch(const Call& call, const Bindings& bindings,
                                std::size_t needed) const {
  const Scratch scratch = bindings.scratch.value_or(Scratch{});
  detail::check_scratch(call.name(), scratch, needed);
  const Use use{Footprint(u8, {needed}, {1}), call.operands.size(), kNoSlot, true, kNothing};
  check_apart(call, bindings, use, bits_of(scratch.data), uses_);
}

void MemoryRules::check_apart(const Call& call, const Bindings& bindings, const Use& use,
                              std::uintptr_t address, std::span<const Use> others) const {
  for (const Use& other : others) {
    const std::uintptr_t first = bits_of(bindings.addresses[other.slot]);
    const bool is_replaced = first == address && !other.is_written &&
                             (use.replaceable & other.replaceable) != 0 &&
                             use.elements == other.elements && coincide(use.bytes, other.bytes);
    if (is_replaced ||
        !may_overlap(use.bytes, other.bytes, static_cast<std::int64_t>(first - address))) {
      continue;
    }
    call.refuse(
        "{} [{:#x}, {:#x}) overlaps {} [{:#x}, {:#x}){}",
        use.operand < call.operands.size() ? call.label(call.operands[use.operand]) : "scratch",
        address + use.bytes.low, address + use.bytes.high, call.label(call.operands[other.operand]),
        first + other.bytes.low, first + other.bytes.high,
        use.replaceable == kNothing ? ""
                                    : "; that is allowed only where each result takes "
                                      "exactly the bytes of its own item of an input");
  }
}

void MemoryRules::check_reach(const Call& call, const Bindings& bindings, runtime::Backend& backend,
                              const runtime::Queue& queue) const {
  for (const Use& use : uses_) {
    const void* data = bindings.addresses[use.slot];
    if (!backend.out_of_reach(queue, data)) continue;
    detail::check_reach(call.name(), call.label(call.operands[use.operand]), data, backend, queue);
  }
}

void check_address(std::string_view call, std::string_view label, const void* data, DType type,
                   const Footprint& bytes) {
  const std::uintptr_t first = bits_of(data);
  if (is_sound(first, bytes)) return;
  if (first == 0) {
    fail(ErrorCode::kInvalidArgument, "{}: {} pointer is null, but its shape is {}", call, label,
         shape_text(bytes.shape));
  }
  if ((first & (bytes.item_bytes - 1)) != 0) {
    fail(ErrorCode::kInvalidArgument, "{}: {} pointer {:#x} is not aligned to the {} bytes of {}",
         call, label, first, bytes.item_bytes, name_of(type));
  }
  fail(ErrorCode::kInvalidArgument, "{}: {} at {:#x} of shape {} overflows the address space", call,
       label, first, shape_text(bytes.shape));
}

void check_scratch(std::string_view call, const Scratch& scratch, std::size_t needed) {
  if (scratch.data == nullptr || scratch.bytes < needed) {
    fail(ErrorCode::kInvalidArgument, "{}: scratch has {} bytes, but the call needs {}", call,
         scratch.data == nullptr ? 0 : scratch.bytes, needed);
  }
  if (bits_of(scratch.data) % kScratchAlignment != 0) {
    fail(ErrorCode::kInvalidArgument, "{}: scratch pointer {} is not aligned to {} bytes", call,
         scratch.data, kScratchAlignment);
  }
}

void check_reach(std::string_view call, std::string_view label, const void* data,
                 runtime::Backend& backend, const runtime::Queue& queue) {
  if (const auto place = backend.out_of_reach(queue, data)) {
    fail(ErrorCode::kInvalidArgument, "{}: {} at {:#x} is {}", call, label, bits_of(data), *place);
  }
}

}  // namespace warpfold::detail
