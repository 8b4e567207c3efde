#include "engine/call/overlap.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>
#include <span>

namespace warpfold::detail {
namespace {

using std::int64_t;

constexpr int kMaxSteps = 100'000;

// `step` times a whole number from `least` to `most`.
struct Term {
  int64_t step;
  int64_t least;
  int64_t most;
};

// Terms by falling step, which is positive.
class Terms {
 public:
  void add(Term term, bool merges) {
    if (term.step < 0) term = {-term.step, -term.most, -term.least};
    Term* place = std::find_if(terms_.data(), terms_.data() + count_,
                               [&](const Term& other) { return other.step <= term.step; });
    if (merges && place != terms_.data() + count_ && place->step == term.step) {
      place->least += term.least;
      place->most += term.most;
    } else {
      std::move_backward(place, terms_.data() + count_, terms_.data() + count_ + 1);
      *place = term;
      ++count_;
    }
  }

  std::span<Term> all() { return {terms_.data(), count_}; }

 private:
  std::array<Term, 2 * kMaxRank> terms_;
  std::size_t count_ = 0;
};

int64_t divide_down(int64_t value, int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

// Whether the terms can add up to something in [low, high].
bool can_reach(std::span<const Term> terms, int64_t low, int64_t high, int& steps) {
  if (terms.empty()) return low <= 0 && high >= 0;
  int64_t rest_least = 0;
  int64_t rest_most = 0;
  int64_t divisor = terms[0].step;
  for (const Term& term : terms.subspan(1)) {
    rest_least += term.step * term.least;
    rest_most += term.step * term.most;
    divisor = std::gcd(divisor, term.step);
  }
  if (divide_down(high, divisor) * divisor < low) return false;
  const Term& term = terms[0];
  const int64_t last = std::min(term.most, divide_down(high - rest_least, term.step));
  for (int64_t times = std::max(term.least, -divide_down(rest_most - low, term.step));
       times <= last; ++times) {
    const int64_t part = times * term.step;
    ++steps;
    if (steps > kMaxSteps || can_reach(terms.subspan(1), low - part, high - part, steps)) {
      return true;
    }
  }
  return false;
}

}  // namespace

Footprint::Footprint(DType type, const Dims& extents, const Strides& item_strides)
    : shape(extents),
      strides(item_strides),
      item_bytes(static_cast<int64_t>(size_of(type))),
      high(item_bytes) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    strides[axis] *= item_bytes;
    (strides[axis] < 0 ? low : high) += strides[axis] * (shape[axis] - 1);
  }
}

bool may_overlap(const Footprint& a, const Footprint& b, int64_t gap) {
  if (gap >= a.high - b.low || gap <= a.low - b.high) return false;
  Terms terms;
  for (const auto& [array, sign] : {std::pair{&a, 1}, {&b, -1}}) {
    for (std::size_t axis = 0; axis < array->shape.size(); ++axis) {
      if (array->strides[axis] == 0) continue;
      terms.add({sign * array->strides[axis], 0, array->shape[axis] - 1}, true);
    }
  }
  int steps = 0;
  return can_reach(terms.all(), gap - a.item_bytes + 1, gap + b.item_bytes - 1, steps);
}

// Two places differ first in some axis, say upwards, and then in any way.
bool may_overlap_itself(const Footprint& array) {
  Terms terms;
  for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
    const int64_t last = array.shape[axis] - 1;
    if (last == 0) continue;
    if (array.strides[axis] == 0) return true;
    terms.add({array.strides[axis], -last, last}, false);
  }
  int steps = 0;
  for (std::span<Term> rest = terms.all(); rest.size() > 1; rest = rest.subspan(1)) {
    rest[0].least = 1;
    if (can_reach(rest, 0, 0, steps)) return true;
  }
  return false;
}

}  // namespace warpfold::detail
