#include "tests/support/reference.h"

#include <algorithm>
#include <utility>

namespace warpfold::test {
namespace {

using std::uint32_t;

Value extreme(bool is_min, Value a, Value b) {
  if (std::isnan(a) || std::isnan(b)) return std::nanl("");
  const bool a_is_lower = a == b ? std::signbit(a) : a < b;
  return a_is_lower == is_min ? a : b;
}

Value combine(std::string_view op, DType type, Value left, Value right) {
  if (op == "min" || op == "max") return extreme(op == "min", left, right);
  if (is_real(type)) return round_to(op == "sum" ? left + right : left * right, type);
  const std::uint64_t l = integer_bits(left);
  const std::uint64_t r = integer_bits(right);
  if (op == kAffine) {
    const std::uint64_t a = (l >> 32) * (r >> 32);
    const std::uint64_t b = (r >> 32) * l + r;
    return wrap(a << 32 | (b & 0xffffffff), type);
  }
  if (op == "sum") return wrap(l + r, type);
  if (op == "prod") return wrap(l * r, type);
  if (op == "and") return wrap(l & r, type);
  return wrap(op == "or" ? l | r : l ^ r, type);
}

Value of_nothing(std::string_view op, DType type) {
  if (op == "min") return highest_of(type);
  if (op == "max") return lowest_of(type);
  if (op == "and") return wrap(~std::uint64_t{0}, type);
  if (op == kAffine) return 0x1p32L;
  return op == "prod" ? 1 : 0;
}

// `show(state, item)` gives an item's outputs, and with no item the totals.
template <class State, class Step, class Show>
RowResults run_serially(const Request& request, std::size_t size, State state, Step step,
                        Show show) {
  RowResults row{std::vector(show(state, std::nullopt).size(), Values(size)), {}};
  for (std::size_t taken = 0; taken < size; ++taken) {
    const std::size_t item = request.reverse ? size - 1 - taken : taken;
    const State before = std::exchange(state, step(state, item));
    const auto results = show(request.exclusive ? before : state, item);
    for (std::size_t i = 0; i < results.size(); ++i) row.scanned[i][item] = results[i];
  }
  const auto totals = show(state, std::nullopt);
  row.totals.assign(totals.begin(), totals.end());
  return row;
}

RowResults run_mixer(const Request& request, const std::vector<Values>& inputs, const Values& seed,
                     std::int64_t first_index) {
  using State = std::array<uint32_t, 2>;
  const auto input = [&](std::size_t which, std::size_t item) {
    return static_cast<uint32_t>(inputs[which][item]);
  };
  const auto index = [&](std::size_t item) { return static_cast<uint32_t>(first_index + item); };
  return run_serially(
      request, inputs[0].size(),
      seed.empty() ? State{1, 0} : State{3, static_cast<uint32_t>(seed[0])},
      [&](State state, std::size_t item) {
        const uint32_t gain = input(0, item) | 1;
        return State{state[0] * gain, gain * state[1] + input(1, item) + kMixerSalt * index(item)};
      },
      [&](State state, std::optional<std::size_t> item) {
        const std::uint64_t wide =
            item ? std::uint64_t{state[0] + input(1, *item)} << 32 | index(*item) : state[0];
        return Values{static_cast<Value>(state[1]), static_cast<Value>(wide)};
      });
}

RowResults run_max_with_index(const Request& request, const Values& input, const Values& seed,
                              std::int64_t first_index) {
  return run_serially(
      request, input.size(), seed.empty() ? Values{lowest_of(request.input), -1} : seed,
      [&](const Values& best, std::size_t item) {
        const bool wins = best[1] < 0 || input[item] > best[0];
        return wins ? Values{input[item], static_cast<Value>(first_index + item)} : best;
      },
      [](const Values& best, std::optional<std::size_t> /*item*/) { return best; });
}

RowResults run_plain(const Request& request, const Values& input, const Values& seed) {
  using State = std::optional<Value>;
  const DType type = accumulator_of(request);
  return run_serially(
      request, input.size(), seed.empty() ? State() : seed[0],
      [&](State total, std::size_t item) {
        const Value next = cast(input[item], request.input, type);
        return total ? combine(request.op, type, *total, next) : next;
      },
      [&](State total, std::optional<std::size_t> /*item*/) {
        return std::array{total ? cast(*total, type, request.output)
                                : of_nothing(request.op, request.output)};
      });
}

}  // namespace

DType accumulator_of(const Request& request) {
  if (!request.accumulator && !is_real(request.input) && is_real(request.output)) {
    return size_of(request.input) == 8 || request.output == f64 ? f64 : f32;
  }
  const bool input_is_wider =
      request.output == boolean || size_of(request.input) > size_of(request.output);
  const DType type = request.accumulator.value_or(input_is_wider ? request.input : request.output);
  return type == f16 || type == bf16 ? f32 : type;
}

RowResults reference_row(const Request& request, const std::vector<Values>& items,
                         const Values& seed, std::int64_t first_index) {
  if (request.op == kMixer) return run_mixer(request, items, seed, first_index);
  if (request.op == kMaxWithIndex) return run_max_with_index(request, items[0], seed, first_index);
  return run_plain(request, items[0], seed);
}

Values reference(const Request& request, const Values& input) {
  Values output;
  auto first = input.begin();
  if (request.block != 0 && input.empty()) return output;
  do {
    const auto end =
        request.block != 0 ? first + std::min(request.block, input.end() - first) : input.end();
    const RowResults row = reference_row(request, {Values(std::exchange(first, end), end)},
                                         request.init ? Values{*request.init} : Values{});
    const Values& results = request.is_scan ? row.scanned[0] : row.totals;
    output.insert(output.end(), results.begin(), results.end());
  } while (first != input.end());
  return output;
}

}  // namespace warpfold::test
