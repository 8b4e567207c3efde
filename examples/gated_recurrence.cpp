// A gated linear RNN layer in one pass: the gate, the recurrence and the output map are fused, and
// the last hidden state is left on the device for the next chunk of the sequence.
#include "example.h"

namespace wf = warpfold;

namespace {

constexpr std::size_t kSteps = 2000;
constexpr std::size_t kChannels = 8;

void gated_recurrence(const wf::Engine& engine) {
  const wf::Op layer{{
      .name = "gated",
      .state = {{"a"}, {"b"}},  // the map h -> a * h + b
      .identity = "{1, 0}",
      .combine = "return {l.a * r.a, r.a * l.b + r.b};",
      .inputs = {{"gate"}, {"x"}},
      .load = "const T keep = sigmoid(gate + bias); return {keep, (1 - keep) * x};",
      .outputs = {{"y"}},
      .store = "return {tanh(state.b) + x};",
      .store_total = "return {state.b};",
      .seeds = {{"h"}},
      .seed = "return {0, h};",
      .parameters = {{"bias"}},
      .helpers = "T sigmoid(T z) { return 1 / (1 + exp(-z)); }",
  }};

  std::vector<float> gates(kSteps * kChannels);
  std::vector<float> items(gates.size());
  std::vector<float> hidden(kChannels, 0.5F);
  for (std::size_t i = 0; i < gates.size(); ++i) {
    gates[i] = std::sin(static_cast<float>(i));
    items[i] = std::cos(static_cast<float>(3 * i));
  }
  wf::Buffer gate = example::upload(engine, gates);
  wf::Buffer x = example::upload(engine, items);
  wf::Buffer first = example::upload(engine, hidden);
  wf::Buffer y = engine.allocate(x.size_bytes());
  wf::Buffer last = engine.allocate(first.size_bytes());

  const wf::Dims shape{kSteps, kChannels};
  engine.scan({{gate.data(), wf::f32, shape}, {x.data(), wf::f32, shape}},
              {y.data(), wf::f32, shape}, layer,
              {.over = wf::axis(0),
               .init = {first.data(), wf::f32, {kChannels}},
               .total = {last.data(), wf::f32, {kChannels}},
               .parameters = {{"bias", 2.0}}});

  std::vector<float> expected(items.size());
  for (std::size_t i = 0; i < items.size(); ++i) {
    const float keep = 1 / (1 + std::exp(-gates[i] - 2));
    float& h = hidden[i % kChannels];
    h = keep * h + (1 - keep) * items[i];
    expected[i] = std::tanh(h) + items[i];
  }
  example::show("outputs", y, expected);
  example::show("last hidden state", last, hidden);
}

}  // namespace

int main() { return example::run(gated_recurrence); }
