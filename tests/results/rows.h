// Ways to cut an array into rows, between them through every kernel and level of the grouping.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <list>

#include "tests/support/arrays.h"
#include "tests/support/cases.h"
#include "tests/support/small_tiles.h"

namespace warpfold::test {

using Places = std::vector<std::size_t>;

struct Cutting {
  enum class Ragged { kNo, kOffsets, kFlags };

  std::string name;
  Shape shape;
  std::optional<int> axis = {};
  Tiles tiles = Tiles::kSmall;
  Ragged ragged = Ragged::kNo;
};

inline std::vector<Cutting> every_cut() {
  return {{"a thread a row", {9, 33}, 1, Tiles::kUsual},
          {"lanes share a row", {5, 1000}, 1, Tiles::kUsual},
          {"a block a row", {2, 9000}, 1, Tiles::kUsual},
          {"full tiles", {40'000}, {}, Tiles::kUsual},
          {"a thread for each tile", {2, 40'000}, 1},
          {"two levels", {75'000}},
          {"short columns", {12, 130}, 0, Tiles::kUsual},
          {"a team for a column", {2500, 5}, 0, Tiles::kUsual},
          {"columns in rounds", {2, 700, 20}, 1, Tiles::kFewThreads},
          {"a thread for a long column", {90, 260}, 0, Tiles::kFewThreads},
          {"long columns", {2500, 5}, 0, Tiles::kFull},
          {"levels of columns", {2, 3000, 12}, 1},
          {"walked columns", {2111, 34}, 0, Tiles::kWalked},
          {"segments", {90'000}, {}, Tiles::kSmall, Cutting::Ragged::kOffsets},
          {"segmented columns", {9000, 6}, 0, Tiles::kSmall, Cutting::Ragged::kOffsets},
          {"flags", {40'000}, {}, Tiles::kSmall, Cutting::Ragged::kFlags}};
}

class Rows {
 public:
  explicit Rows(const Cutting& cut) : cut_(cut), size_(items_in(cut.shape)) {
    if (cut.ragged == Cutting::Ragged::kNo) {
      const auto length = cut.axis ? static_cast<std::size_t>(cut.shape[*cut.axis]) : size_;
      const std::size_t inner =
          cut.axis ? items_in({cut.shape.begin() + *cut.axis + 1, cut.shape.end()}) : 1;
      for (std::size_t row = 0; row < size_ / length; ++row) {
        add_row(row / inner * inner * length + row % inner, length, inner);
      }
      return;
    }
    // Empty, short and long ones, and one of half the items.
    std::mt19937_64 random(size_);
    const std::size_t steps = cut.shape[0];
    const std::size_t columns = size_ / steps;
    for (std::size_t first = 0; first < steps; first += rows_.back().size()) {
      const std::size_t length = offsets_.size() == 41 ? steps / 2 : random() % (4 << random() % 9);
      for (std::size_t column = 0; column < columns; ++column) {
        add_row(first * columns + column, std::min(length, steps - first), columns);
      }
      offsets_.push_back(static_cast<Value>(first + rows_.back().size()));
    }
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t count() const { return rows_.size(); }

  [[nodiscard]] const Engine& engine() const { return engine_with(cut_.tiles); }

  // Calls `visit(the row's number, its items' places in the order of the scan)`.
  template <class Visitor>
  void for_each(bool reverse, Visitor visit) const {
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      const Places& places = rows_[row];
      visit(row, reverse ? Places(places.rbegin(), places.rend()) : places);
    }
  }

  [[nodiscard]] Array array(const Values& items, DType type) const {
    Array made = blank(type, cut_.shape, engine());
    made.assign(items);
    return made;
  }

  [[nodiscard]] Array array_for_rows(DType type) const {
    const Dims shape = reduced_shape(Dims(cut_.shape), over());
    return blank(type, {shape.begin(), shape.end()}, engine());
  }

  [[nodiscard]] Partition over() const {
    if (cut_.ragged == Cutting::Ragged::kNo) return cut_.axis ? axis(*cut_.axis) : Partition{};
    if (!has_flags())
      return segments(held_.emplace_back(array_of(i32, offsets_, engine())).view()).along(0);
    Values flags(size_);
    for (const Places& places : rows_) {
      if (!places.empty()) flags[places[0]] = 1;
    }
    return head_flags(held_.emplace_back(array_of(u8, flags, engine())).view());
  }

  [[nodiscard]] bool has_flags() const { return cut_.ragged == Cutting::Ragged::kFlags; }

  // With flags `totals` is left empty.
  Values scan(const std::vector<Values>& inputs, const Op& op, DType input, DType output,
              ScanOptions options = {}, Values* totals = nullptr) const {
    Array y = blank(output, cut_.shape, engine());
    std::optional<Array> ends;
    if (totals != nullptr && !has_flags())
      options.total = ends.emplace(array_for_rows(output)).view();
    options.over = over();
    engine().scan(views_of(inputs, input), y.view(), op, options);
    if (ends) *totals = ends->values();
    return y.values();
  }

  [[nodiscard]] Values reduce(const std::vector<Values>& inputs, const Op& op, DType input,
                              DType output, ReduceOptions options = {}) const {
    Array y = array_for_rows(output);
    options.over = over();
    engine().reduce(views_of(inputs, input), y.view(), op, options);
    return y.values();
  }

 private:
  void add_row(std::size_t first, std::size_t length, std::size_t step) {
    Places& places = rows_.emplace_back();
    for (std::size_t i = 0; i < length; ++i) places.push_back(first + i * step);
  }

  [[nodiscard]] Views views_of(const std::vector<Values>& inputs, DType type) const {
    Views views;
    for (const Values& items : inputs)
      views.push_back(held_.emplace_back(array(items, type)).view());
    return views;
  }

  Cutting cut_;
  std::size_t size_;
  std::vector<Places> rows_;
  Values offsets_{0};
  mutable std::list<Array> held_;
};

// Powers of two whose running product wanders far outside f32 and comes back, in steps of any size.
inline Values wandering_factors(const Rows& rows, bool reverse, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  Values factors(rows.size());
  rows.for_each(reverse, [&](std::size_t /*row*/, const Places& places) {
    int exponent = 0;
    for (const std::size_t i : places) {
      const int size = static_cast<int>(random() % (random() % 4 == 0 ? 149 : 4));
      const bool falls = static_cast<int>(random() % 600) - 300 < exponent;
      const int step = falls ? -size : std::min(size, 127);
      factors[i] = std::ldexp(random() % 2 == 0 ? 1.0L : -1.0L, step);
      exponent += step;
    }
  });
  return factors;
}

inline void for_each_cut(
    const std::function<void(const Cutting&, bool reverse, std::uint64_t seed)>& check) {
  const std::vector<Cutting> cuts = every_cut();
  in_parallel(cuts.size(), [&](std::size_t index) { check(cuts[index], index % 2 == 0, index); });
}

}  // namespace warpfold::test
