#include "engine/call/offset_checks.h"

#include <fmt/ranges.h>

#include <cstring>

#include "engine/call/item_axes.h"
#include "engine/call/overlap.h"
#include "engine/op/dtype_traits.h"

namespace warpfold::detail {
namespace {

// What a number in an ascending list must not pass, and what a message says of that.
struct Limit {
  std::int64_t most;
  std::string text;

  [[nodiscard]] bool admits(std::int64_t value, std::int64_t previous) const {
    return value >= previous && value <= most;
  }

  [[noreturn]] void refuse(std::string_view subject, std::string_view item, std::int64_t value,
                           std::int64_t previous) const {
    runtime::fail(ErrorCode::kInvalidArgument, "{}: {} is {}, {}", subject, item, value,
                  value < 0 || value > most ? "outside the " + text
                                            : fmt::format("less than the {} before it", previous));
  }
};

Limit limit_of_items(std::uint64_t items, bool along_axis) {
  return {static_cast<std::int64_t>(items),
          fmt::format("{} items {}", items, along_axis ? "along the axis" : "of the input")};
}

// An array on the device, read in row-major order. A dense one is fetched a window at a time.
class Integers {
 public:
  Integers(const Call& call, const Operand& array, const Bindings& bindings,
           runtime::Backend& backend, const runtime::Queue& queue)
      : label_(call.label(array)),
        is_signed_(is_signed(array.type)),
        bytes_(array.type, array.shape, strides_of(call, array)),
        is_dense_(strides_of(call, array) == strides_of(call, {.shape = array.shape})),
        data_(static_cast<const std::byte*>(bindings.addresses[array.slot])),
        backend_(backend),
        queue_(queue) {}

  // A u64 past the highest i64 is read as that.
  std::int64_t at(std::uint64_t index) {
    std::int64_t byte = is_dense_ ? static_cast<std::int64_t>(index) * bytes_.item_bytes : 0;
    if (!is_dense_) {
      for_each_digit(index, [&](std::size_t axis, std::int64_t digit) {
        byte += digit * bytes_.strides[axis];
      });
    }
    if (window_.empty() || byte >= first_ + std::ssize(window_)) fetch(byte);
    std::uint64_t bits = 0;
    std::memcpy(&bits, &window_[byte - first_], bytes_.item_bytes);
    const int spare = 64 - 8 * static_cast<int>(bytes_.item_bytes);
    return is_signed_ ? static_cast<std::int64_t>(bits << spare) >> spare
                      : static_cast<std::int64_t>(std::min<std::uint64_t>(bits, INT64_MAX));
  }

  [[nodiscard]] std::string name_of_item(std::uint64_t index) const {
    std::vector<std::int64_t> digits(bytes_.shape.size());
    for_each_digit(index, [&](std::size_t axis, std::int64_t digit) { digits[axis] = digit; });
    return fmt::format("{}[{}]", label_, fmt::join(digits, ", "));
  }

 private:
  void for_each_digit(std::uint64_t index, auto visit) const {
    for (std::size_t axis = bytes_.shape.size(); axis-- > 0; index /= bytes_.shape[axis]) {
      visit(axis, static_cast<std::int64_t>(index % bytes_.shape[axis]));
    }
  }

  void fetch(std::int64_t byte) {
    constexpr std::int64_t kWindowBytes = 8 << 20;
    first_ = is_dense_ ? byte : bytes_.low;
    window_.resize(is_dense_ ? std::min(kWindowBytes, bytes_.high - byte) : bytes_.high - first_);
    backend_.download(queue_, window_.data(), data_ + first_, window_.size());
  }

  std::string label_;
  bool is_signed_;
  Footprint bytes_;
  bool is_dense_;
  const std::byte* data_;
  runtime::Backend& backend_;
  const runtime::Queue& queue_;
  std::vector<std::byte> window_;
  std::int64_t first_ = 0;
};

}  // namespace

void check_offset(std::string_view subject, std::uint64_t index, std::int64_t offset,
                  std::int64_t previous, std::uint64_t items) {
  if (offset >= previous && std::cmp_less_equal(offset, items)) return;
  limit_of_items(items, false).refuse(subject, fmt::format("offsets[{}]", index), offset, previous);
}

void check_offsets(const Call& call, const Bindings& bindings, runtime::Backend& backend,
                   const runtime::Queue& queue) {
  const bool are_ids = call.function == Function::kOffsetsFromIds;
  if (backend.is_capturing(queue)) {
    call.refuse("{} cannot be checked while the stream is being captured; check them before",
                are_ids ? "ids" : "offsets");
  }
  const Operand& first = call.of(are_ids ? Role::kInput : Role::kOffsets)[0];
  const std::uint64_t count = count_items(call.name(), call.label(first), first.shape);
  if (count == 0) return;
  const std::int64_t segments = are_ids ? call.of(Role::kOutput)[0].shape[0] - 1 : 0;
  const Call outer = without_item_axes(call);
  const Limit limit = are_ids ? Limit{segments - 1, fmt::format("{} segments", segments)}
                              : limit_of_items(cut_into_rows(outer, item_shape(outer)).line_length,
                                               call.axes.has_value());
  std::vector<Integers> lists{{call, first, bindings, backend, queue}};
  for (const Operand& ends : call.of(Role::kEnds))
    lists.emplace_back(call, ends, bindings, backend, queue);

  const std::uint64_t in_line = first.shape[first.shape.size() - 1];
  for (std::uint64_t start = 0; start < count; start += in_line) {
    std::int64_t previous = 0;
    for (std::uint64_t index = start; index < start + in_line; ++index) {
      for (Integers& list : lists) {
        const std::int64_t value = list.at(index);
        if (!limit.admits(value, previous)) {
          limit.refuse(call.name(), list.name_of_item(index), value, previous);
        }
        previous = value;
      }
    }
  }
}

}  // namespace warpfold::detail
