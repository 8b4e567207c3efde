#include "tests/support/arrays.h"

#include <algorithm>
#include <numeric>

#include "tests/support/cases.h"

namespace warpfold::test {
namespace {

constexpr char kFiller = '\x5b';

}  // namespace

std::size_t items_in(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies{});
}

Shape Layout::strides(const Shape& shape) const {
  Shape result(shape.size());
  std::int64_t run = 1;
  for (std::size_t place = shape.size(); place-- > 0;) {
    const std::size_t axis = order.empty() ? place : order[place];
    const std::int64_t step = steps.empty() ? 1 : steps[axis];
    result[axis] = run * step;
    run *= std::max<std::int64_t>(1, shape[axis] * std::abs(step));
    if (place == shape.size() - 1) run += padding;
  }
  return result;
}

Layout random_layout(std::size_t rank, bool may_broadcast, std::mt19937_64& random) {
  Layout layout{std::vector<std::size_t>(rank), Shape(rank, 1)};
  std::iota(layout.order.begin(), layout.order.end(), 0);
  if (random() % 3 == 0) std::shuffle(layout.order.begin(), layout.order.end(), random);
  for (int changes = 0; changes < 2 && rank != 0 && random() % 3 == 0; ++changes) {
    layout.steps[random() % rank] = std::array{-1, 2, -3, 0}[random() % (may_broadcast ? 4 : 3)];
  }
  if (random() % 4 == 0) layout.padding = std::array{1, 4, 16}[random() % 3];
  if (random() % 3 == 0) layout.offset = static_cast<std::int64_t>(random() % 17);
  return layout;
}

Array::Array(const Engine& on, DType type, const Shape& shape, const Layout& layout)
    : type_(type), shape_(shape), strides_(layout.strides(shape)), places_(items_in(shape)) {
  const auto size = static_cast<std::int64_t>(size_of(type));
  std::int64_t first = layout.offset;
  for (std::size_t axis = 0; axis < shape.size() && !places_.empty(); ++axis) {
    first -= std::min<std::int64_t>(0, strides_[axis] * (shape[axis] - 1));
  }
  first_ = first * size;
  std::size_t end = first_;
  for (std::size_t item = 0; item < places_.size(); ++item) {
    std::int64_t place = first;
    for (std::size_t axis = shape.size(), rest = item; axis-- > 0; rest /= shape[axis]) {
      place += static_cast<std::int64_t>(rest % shape[axis]) * strides_[axis];
    }
    places_[item] = place * size;
    end = std::max(end, places_[item] + size);
  }
  buffer_ = to_device(std::vector(end, kFiller), on);
}

View Array::view() {
  return {static_cast<char*>(buffer_.data()) + first_, type_, Dims(shape_), Dims(strides_)};
}

Values Array::assign(const Values& values) {
  const std::size_t size = size_of(type_);
  const std::string items = encode(values, type_);
  std::string image(buffer_.size_bytes(), kFiller);
  for (std::size_t i = 0; i < places_.size(); ++i) items.copy(&image[places_[i]], size, i * size);
  buffer_.upload(image.data(), image.size());
  return this->values();
}

Values Array::values() const {
  const std::size_t size = size_of(type_);
  std::vector<char> image = to_host<char>(buffer_);
  std::string items;
  for (const std::size_t place : places_) items.append(&image[place], size);
  for (const std::size_t place : places_) std::fill_n(&image[place], size, kFiller);
  if (std::ranges::count(image, kFiller) != std::ssize(image)) {
    throw std::runtime_error("memory between an array's items was written");
  }
  return decode(items, type_);
}

Array array_of(DType type, const Values& values, const Engine& on) {
  Array array = blank(type, {std::ssize(values)}, on);
  array.assign(values);
  return array;
}

Array blank(DType type, const Shape& shape, const Engine& on) { return {on, type, shape, {}}; }

Value unwritten(DType type) { return decode(std::string(size_of(type), kFiller), type)[0]; }

void check_values(const Array& array, const Values& expected) {
  CHECK_NOTHROW(require_same("the array", array.values(), expected));
}

}  // namespace warpfold::test
