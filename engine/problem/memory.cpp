#include "engine/problem/memory.h"

#include <algorithm>
#include <vector>

#include "engine/access.h"
#include "engine/problem/overlap.h"
#include "runtime/fail.h"

namespace warpfold::detail {
namespace {

using runtime::fail;

// Whether the nth item of each, in row-major order, takes the same bytes, as far as both go.
bool coincide(const Footprint& a, const Footprint& b) {
  if (a.first != b.first || a.item_bytes != b.item_bytes) return false;
  // Innermost first, with neighbours merged where they can be.
  const auto runs = [](const Footprint& array) {
    std::array<std::int64_t, 2 * kMaxRank> list{};
    std::size_t count = 0;
    for (std::size_t axis = array.shape->size(); axis-- > 0;) {
      if ((*array.shape)[axis] == 1) continue;
      if (count == 0 || list[count - 2] * list[count - 1] != array.strides[axis]) {
        list[count++] = array.strides[axis];
        list[count++] = 1;
      }
      list[count - 1] *= (*array.shape)[axis];
    }
    if (count != 0) list[count - 1] = 0;
    return list;
  };
  const auto is_single = [](const Footprint& array) {
    return array.high - array.low == array.item_bytes;
  };
  return is_single(a) || is_single(b) ? !may_overlap_itself(b) : runs(a) == runs(b);
}

bool is_empty(const View& view) { return std::ranges::count(view.shape(), 0) != 0; }

// Calls `visit(view, role, whether it has an item for each row)` on each array that is written.
template <class Visitor>
void for_each_written(const Request& request, Visitor visit) {
  for_each_used(request.outputs, "output",
                [&](const View& view, const Role& role) { visit(view, role, false); });
  for_each_used(request.indices, "indices",
                [&](const View& view, const Role& role) { visit(view, role, false); });
  for_each_used(request.totals, totals_role(request),
                [&](const View& view, const Role& role) { visit(view, role, true); });
}

template <class Offset>
void check_offsets_as(const Problem& problem, std::string_view call, runtime::Backend& backend,
                      const runtime::Queue& queue) {
  constexpr std::uint64_t kChunk = 1 << 20;
  const std::uint64_t count = problem.rows.count + 1;
  std::vector<Offset> chunk;
  Offset previous = 0;
  for (std::uint64_t first = 0; first < count; first += kChunk) {
    chunk.resize(std::min(kChunk, count - first));
    backend.download(queue, chunk.data(), static_cast<const Offset*>(problem.offsets) + first,
                     chunk.size() * sizeof(Offset));
    for (std::uint64_t i = 0; i < chunk.size(); previous = chunk[i++]) {
      check_offset(call, first + i, chunk[i], previous, problem.rows.size);
    }
  }
}

}  // namespace

Footprint checked_footprint(std::string_view call, const View& view, const Role& role) {
  if (view.data() == nullptr) {
    fail(ErrorCode::kInvalidArgument, "{}: {} pointer is null, but its shape is {}", call,
         role.text(), shape_text(view.shape()));
  }
  const Footprint bytes(view, strides_of(call, role, view));
  if ((bytes.first & (bytes.item_bytes - 1)) != 0) {
    fail(ErrorCode::kInvalidArgument, "{}: {} pointer {:#x} is not aligned to the {} bytes of {}",
         call, role.text(), bytes.first, bytes.item_bytes, name_of(view.dtype()));
  }
  if (bytes.first + bytes.high < bytes.first || bytes.first + bytes.low > bytes.first) {
    fail(ErrorCode::kInvalidArgument, "{}: {} at {:#x} of shape {} overflows the address space",
         call, role.text(), bytes.first, shape_text(view.shape()));
  }
  return bytes;
}

void check_writable(std::string_view call, const View& view, const Role& role) {
  if (view.read_only()) {
    fail(ErrorCode::kInvalidArgument,
         "{}: {} is read-only (const data, or an array that is marked so)", call, role.text());
  }
  if (view.strides().empty() || is_empty(view)) return;
  if (may_overlap_itself(Footprint(view, strides_of(call, role, view)))) {
    fail(ErrorCode::kInvalidArgument,
         "{}: {} of shape {} and strides {} overlaps itself, so its results would race", call,
         role.text(), shape_text(view.shape()), shape_text(view.strides()));
  }
}

void Uses::read(const View& view, const Role& role, Replaceable kind) {
  if (!is_empty(view)) uses_.push_back({checked_footprint(call_, view, role), role, kind});
}

void Uses::write(const View& view, const Role& role, unsigned may_replace) {
  check_writable(call_, view, role);
  if (is_empty(view)) return;
  const Footprint bytes = checked_footprint(call_, view, role);
  for (const Use& other : uses_) {
    if ((may_replace & other.kind) != 0 && coincide(bytes, other.bytes)) continue;
    if (!may_overlap(bytes, other.bytes)) continue;
    fail(ErrorCode::kInvalidArgument, "{}: {} [{:#x}, {:#x}) overlaps {} [{:#x}, {:#x}){}", call_,
         role.text(), bytes.first + bytes.low, bytes.first + bytes.high, other.role.text(),
         other.bytes.first + other.bytes.low, other.bytes.first + other.bytes.high,
         may_replace == kNothing ? ""
                                 : "; that is allowed only where each result takes exactly the "
                                   "bytes of its own item of an input");
  }
  uses_.push_back({bytes, role, kNothing});
}

void Uses::write(const std::optional<Scratch>& scratch, std::size_t needed) {
  if (!scratch || needed == 0) return;
  if (scratch->data == nullptr || scratch->bytes < needed) {
    fail(ErrorCode::kInvalidArgument, "{}: scratch has {} bytes, but the call needs {}", call_,
         scratch->data == nullptr ? 0 : scratch->bytes, needed);
  }
  if (reinterpret_cast<std::uintptr_t>(scratch->data) % kScratchAlignment != 0) {
    fail(ErrorCode::kInvalidArgument, "{}: scratch pointer {} is not aligned to {} bytes", call_,
         scratch->data, kScratchAlignment);
  }
  write(scratch_.emplace(scratch->data, u8, Dims{needed}), {"scratch"});
}

void Uses::check_reach(runtime::Backend& backend, const runtime::Queue& queue) const {
  for (const Use& use : uses_) {
    const auto place = backend.out_of_reach(queue, use.address());
    if (!place) continue;
    fail(ErrorCode::kInvalidArgument, "{}: {} at {:#x} is {}", call_, use.role.text(),
         use.bytes.first, *place);
  }
}

void check_outputs(const Request& request) {
  for_each_written(request, [&](const View& view, const Role& role, bool /*by_row*/) {
    check_writable(request.call(), view, role);
  });
}

void check_memory(const Request& request, const Problem& problem, Uses& uses) {
  const bool has_offsets = problem.operation.arrangement == Arrangement::kSegments;
  for_each_used(request.inputs, "input",
                [&](const View& view, const Role& role) { uses.read(view, role, kItems); });
  if (const View* boundaries = Access::boundaries(*request.over)) {
    uses.read(*boundaries, {has_offsets ? "offsets" : "flags"}, has_offsets ? kNothing : kItems);
  }
  for (std::size_t number = 0; number < request.init.size(); ++number) {
    const View* array = Access::array(request.init[number]);
    if (array == nullptr) continue;
    const bool is_shared =
        count_items(request.call(), "init", array->shape()) != problem.rows.count;
    uses.read(*array, {"init", number, request.init.size()}, is_shared ? kNothing : kSeeds);
  }

  // Every tile of a scan needs the seed, but of a reduce only the thread that writes the result.
  unsigned by_totals = kNothing;
  if (request.primitive == Primitive::kReduce) {
    by_totals = kSeeds | (problem.rows.length == 1 && !has_offsets ? kItems : kNothing);
  }
  for_each_written(request, [&](const View& view, const Role& role, bool by_row) {
    uses.write(view, role, by_row ? by_totals : kItems);
  });
}

void check_offset(std::string_view subject, std::uint64_t index, std::int64_t offset,
                  std::int64_t previous, std::uint64_t items) {
  if (offset < 0 || static_cast<std::uint64_t>(offset) > items) {
    fail(ErrorCode::kInvalidArgument, "{}: offsets[{}] is {}, outside the {} items of the input",
         subject, index, offset, items);
  }
  if (offset < previous) {
    fail(ErrorCode::kInvalidArgument, "{}: offsets[{}] is {}, less than the {} before it", subject,
         index, offset, previous);
  }
}

void check_offsets(const Problem& problem, std::string_view call, runtime::Backend& backend,
                   const runtime::Queue& queue) {
  if (backend.is_capturing(queue)) {
    fail(ErrorCode::kInvalidArgument,
         "{}: offsets cannot be checked while the stream is being captured; check them before",
         call);
  }
  if (problem.operation.offsets == i32) {
    check_offsets_as<std::int32_t>(problem, call, backend, queue);
  } else {
    check_offsets_as<std::int64_t>(problem, call, backend, queue);
  }
}

}  // namespace warpfold::detail
