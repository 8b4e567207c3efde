#include "tests/support/model.h"

#include <utility>

#include "tests/support/cases.h"

namespace warpfold::test {
namespace {

using std::uint32_t;

Op mixer() {
  return Op({.name = "mixer",
             .state = {{"gain", u32}, {"shift", u32}},
             .identity = "{1, 0}",
             .combine = "return {l.gain * r.gain, r.gain * l.shift + r.shift};",
             .inputs = {{"a", u32}, {"b", u16}},
             .load = "return {a | 1, b + salt * u32(index)};",
             .outputs = {{"shift", u32}, {"wide", u64}},
             .store = "return {state.shift, u64(state.gain + b) << 32 | u32(index)};",
             .store_total = "return {state.shift, state.gain};",
             .seeds = {{"start", u32}},
             .seed = "return {3, start};",
             .parameters = {{"salt", u32}}});
}

// `show(state, item)` gives an item's outputs, and with no item the totals.
template <class State, class Step, class Show>
Model::Row run_serially(const Request& request, std::size_t size, State state, Step step,
                        Show show) {
  Model::Row row{{Values(size), Values(size)}, {}};
  for (std::size_t taken = 0; taken < size; ++taken) {
    const std::size_t item = request.reverse ? size - 1 - taken : taken;
    const State before = std::exchange(state, step(state, item));
    const Values results = show(request.exclusive ? before : state, item);
    row.scanned[0][item] = results[0];
    row.scanned[1][item] = results[1];
  }
  row.totals = show(state, std::nullopt);
  return row;
}

Model::Row run_mixer(const Request& request, const std::vector<Values>& inputs, const Values& seed,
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

Model::Row run_max_with_index(const Request& request, const Values& input, const Values& seed,
                              std::int64_t first_index) {
  return run_serially(
      request, input.size(), seed.empty() ? Values{lowest_of(request.input), -1} : seed,
      [&](const Values& best, std::size_t item) {
        const bool wins = best[1] < 0 || input[item] > best[0];
        return wins ? Values{input[item], static_cast<Value>(first_index + item)} : best;
      },
      [](const Values& best, std::optional<std::size_t> /*item*/) { return best; });
}

}  // namespace

Model::Model(const Request& given)
    : request(given),
      op(given.op == kMixer ? mixer() : op_named(given.op)),
      inputs{given.input},
      outputs{given.output},
      seeds{accumulator_of(given)} {
  if (request.op == kMixer) {
    inputs = {u32, u16};
    outputs = {u32, u64};
    seeds = {u32};
    parameters = {{"salt", kMixerSalt}};
  } else if (request.op == kMaxWithIndex) {
    outputs.push_back(i64);
    seeds.push_back(i64);
  }
}

std::vector<Values> Model::random_inputs(std::size_t size, std::mt19937_64& random) const {
  std::vector<Values> lists;
  for (const DType type : inputs) {
    Request one = request;
    one.input = type;
    if (request.op == kMixer) one.output = type;
    lists.push_back(exact_input(one, size, random));
  }
  return lists;
}

Values Model::random_seed(std::mt19937_64& random) const {
  Values values;
  for (const DType type : seeds) {
    const std::uint64_t most = type == boolean || request.op == "prod" ? 2 : 100;
    values.push_back(static_cast<Value>(random() % most));
  }
  if (request.op == "prod") values[0] = 1;  // any other would hide the items, or round
  return values;
}

Model::Row Model::run(const std::vector<Values>& items, const Values& seed,
                      std::int64_t first_index) const {
  if (request.op == kMixer) return run_mixer(request, items, seed, first_index);
  if (request.op == kMaxWithIndex) return run_max_with_index(request, items[0], seed, first_index);
  Request one = request;
  one.block = 0;
  if (!seed.empty()) one.init = seed[0];
  Row row{{one.is_scan ? reference(one, items[0]) : Values{}}, {}};
  one.is_scan = false;
  row.totals = reference(one, items[0]);
  return row;
}

}  // namespace warpfold::test
