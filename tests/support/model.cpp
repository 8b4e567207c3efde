#include "tests/support/model.h"

#include "tests/support/cases.h"

namespace warpfold::test {
namespace {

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

}  // namespace warpfold::test
