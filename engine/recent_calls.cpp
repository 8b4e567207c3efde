#include "engine/recent_calls.h"

#include <bit>

#include "engine/access.h"

namespace warpfold::detail {
namespace {

// Each field is below 256.
template <class... Fields>
std::uint64_t joined(Fields... fields) {
  std::uint64_t word = 0;
  ((word = word << 8 | static_cast<std::uint64_t>(fields)), ...);
  return word;
}

}  // namespace

CallKey::CallKey(const Request& request) {
  const Partition& over = *request.over;
  if (!request.init.empty() || !request.parameters.empty() || Access::checks(over)) {
    is_usable_ = false;
    return;
  }
  const View* boundaries = Access::boundaries(over);
  add(joined(request.primitive, request.exclusive, request.reverse, request.accumulator.has_value(),
             request.accumulator.value_or(DType{}), Access::kind(over), Access::values(over).size(),
             request.scratch.has_value()));
  add(joined(request.inputs.size(), request.outputs.size(), request.totals.size(),
             request.indices.size(), boundaries != nullptr));
  // Its address may be that of one which is gone, and its digest leaves out fallbacks and domain.
  add(request.op->serial.value());
  for (const std::int64_t value : Access::values(over)) add(value);
  if (request.scratch) {
    add(reinterpret_cast<std::uintptr_t>(request.scratch->data));
    add(request.scratch->bytes);
  }
  for (const auto views : {request.inputs, request.outputs, request.totals, request.indices})
    add(views);
  if (boundaries != nullptr) add({boundaries, 1});
  hash_ *= 0x9e3779b97f4a7c15ULL;
}

void CallKey::add(std::uint64_t word) {
  if (words_.size() == kMaxWords) {
    is_usable_ = false;
    return;
  }
  words_.push_back(word);
  hash_ = std::rotl(hash_, 7) + word;
}

void CallKey::add(std::span<const View> views) {
  for (const View& view : views) {
    add(joined(view.dtype(), view.read_only(), view.is_unused(), view.shape().size(),
               view.strides().size()));
    add(reinterpret_cast<std::uintptr_t>(view.data()));
    for (const std::int64_t extent : view.shape()) add(extent);
    for (const std::int64_t stride : view.strides()) add(stride);
  }
}

}  // namespace warpfold::detail
