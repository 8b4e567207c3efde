#include "tests/support/programs.h"

#include <fmt/format.h>

#include <random>

namespace warpfold::test {

Kernel checked_kernel(const std::string& body, const std::string& helpers) {
  return Kernel({.name = "checked",
                 .inputs = {{"bytes", u8}},
                 .outputs = {{"checks", i32}, {"work", i64}},
                 .body = body,
                 .helpers = R"(
#define EXPECT(...) (checks[0] = 1, (__VA_ARGS__) ? 0 : atomic_max(&checks[1], __LINE__))
struct Span {
  i64 begin, end;
  bool operator==(const Span& other) const { return begin == other.begin && end == other.end; }
};
inline Span span_at(i64 rank) { return {rank, rank + 1}; }
struct Joined {
  Span operator()(Span l, Span r) const { return l.end == r.begin ? Span{l.begin, r.end} : Span{-7, -9}; }
};
constexpr Joined joined;
)" + helpers});
}

void check_on_device(const Kernel& kernel, const KernelOptions& options, const Engine& on) {
  std::vector<std::uint8_t> pattern(4096);
  for (std::size_t i = 0; i < pattern.size(); ++i) pattern[i] = static_cast<std::uint8_t>(7 * i);
  Buffer bytes = to_device(pattern, on);
  Buffer checks = to_device<int>({0, 0}, on);
  Buffer work = to_device(Numbers(4096), on);
  on.launch(kernel,
            {{"bytes", view_of(bytes, u8)},
             {"checks", view_of(checks, i32)},
             {"work", view_of(work, i64)}},
            options);
  const std::vector<int> result = to_host<int>(checks);
  INFO("threads along x: ", options.threads[0]);
  CHECK(result[0] == 1);
  CHECK_MESSAGE(result[1] == 0, "an EXPECT failed on that line of the body");
}

const std::vector<Setting>& loop_settings() {
  static const std::vector<Setting> all = [] {
    std::vector<Setting> settings;
    const auto add = [&](const Engine& on, const std::string& name) {
      settings.push_back({on, GridSync::kCooperative, "cooperative, " + name});
      settings.push_back({on, GridSync::kEnrolment, "enrolment, " + name});
    };
    add(engine(), "the shared engine");
    if (on_gpu()) {
      add(portable_engine(), "portable");
      return settings;
    }
    for (const auto& [resident, order] : {std::pair{1, BlockOrder::kForward},
                                          {2, BlockOrder::kReversed},
                                          {3, BlockOrder::kShuffled},
                                          {9, BlockOrder::kShuffled}}) {
      const auto seed = static_cast<std::uint64_t>(resident);
      add(Engine({.device = device(), .emulator = {seed, resident, order}}),
          fmt::format("{} resident", resident));
    }
    return settings;
  }();
  return all;
}

LoopStatus run_loop(const Loop& loop, const KernelArguments& arguments, const LoopOptions& options,
                    const Engine& on) {
  Buffer status = to_device(Numbers{-1, -1}, on);
  on.iterate_until(loop, arguments, view_of(status, i64), options);
  return on.fetch_status(view_of(status, i64), options.stream);
}

const Loop& feedback_loop() {
  static const Loop loop(
      {.name = "feedback",
       .outputs = {{"x"}},
       .parameters = {{"wanted", i64}},
       .state = {{"drift"}},
       .reductions = {{"mass"}},
       .steps = {{"weigh", "for (i64 i : this_grid().strided(x.size())) mass.add(x[i]);"},
                 {"spread", R"(
state.drift += mass.prefix() / mass.total();
for (i64 i : this_grid().strided(x.size())) x[i] = x[i] / mass.total() + state.drift;)"}},
       .condition = "return rounds == wanted;"});
  return loop;
}

std::vector<float> feedback_input(std::size_t size) {
  std::mt19937 random(5);
  std::vector<float> values(size);
  for (float& value : values) value = static_cast<float>(random() >> random() % 24) + 0.3F;
  return values;
}

}  // namespace warpfold::test
