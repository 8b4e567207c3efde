// Draws scenarios.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/scenario.h"

namespace warpfold::test {
namespace {

using Random = std::mt19937_64;

bool one_in(Random& random, std::uint64_t count) { return random() % count == 0; }

template <class List>
auto one_of(Random& random, const List& list) {
  return list[random() % list.size()];
}

// From 1 to `most`, with each magnitude as likely as any other.
std::int64_t any_size(Random& random, double most) {
  return std::llround(std::pow(std::max(most, 1.0), static_cast<double>(random() % 1000) / 999));
}

Request random_request(Random& random) {
  Request request{.is_scan = !one_in(random, 3)};
  request.op = one_of(
      random, std::array<std::string_view, 10>{kAffine, kAffine, kMixer, kMixer, kMaxWithIndex,
                                               "sum", "sum", "min", "prod", "xor"});
  do {
    request.input = request.output = one_of(random, kAllTypes);
    if (request.op == "sum" && one_in(random, 2)) request.output = one_of(random, kAllTypes);
  } while (request.op == "xor" && is_real(request.input));
  if (request.op == kAffine) request.input = request.output = u64;
  if (request.op == kMixer) request.input = request.output = u32;
  request.exclusive = request.is_scan && one_in(random, 2);
  request.reverse = request.is_scan && one_in(random, 2);
  return request;
}

// `weights` say which extents are long.
Shape random_shape(const std::vector<double>& weights, bool rounds_up, double items,
                   Random& random) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  Shape shape;
  for (const double weight : weights) {
    const double extent =
        std::pow(items, weight / total) * (0.7 + 0.001 * static_cast<double>(random() % 600));
    shape.push_back(std::max<std::int64_t>(2, std::llround(extent)));
  }
  if (rounds_up && !shape.empty()) shape.back() = (shape.back() + 3) / 4 * 4;
  if (!shape.empty() && one_in(random, 12))
    shape[random() % shape.size()] = one_in(random, 2) ? 0 : 1;
  return shape;
}

// Empty, tiny and huge segments, in runs and mixed.
Shape random_offsets(std::int64_t size, Random& random) {
  const std::int64_t last = one_in(random, 4) ? size - any_size(random, 5000) : size;
  Shape offsets{one_in(random, 4) ? std::min(size, any_size(random, 5000)) : 0};
  while (offsets.back() < last || one_in(random, 2)) {
    const double longest = one_of(random, std::array{0.0, 3.0, 40.0, 400.0, 1e5});
    for (std::int64_t run = any_size(random, longest == 0 ? 6000 : 2e3 / longest); run > 0; --run) {
      const std::int64_t length = longest == 0 ? 0 : any_size(random, longest + 1) - 1;
      offsets.push_back(std::max(offsets.back(), std::min(last, offsets.back() + length)));
    }
  }
  return offsets;
}

void choose_cut(Scenario& scenario, std::size_t rank, Random& random) {
  const bool is_scan = scenario.request.is_scan;
  scenario.cut = one_of(
      random, std::array{Cut::kFlat, Cut::kAxes, Cut::kAxes, Cut::kAxes, Cut::kAxes, Cut::kBlocks,
                         Cut::kSegments, Cut::kSegments, is_scan ? Cut::kFlags : Cut::kAxes});
  if (scenario.cut == Cut::kAxes && rank == 0) scenario.cut = Cut::kFlat;
  const bool has_one_axis = scenario.cut == Cut::kAxes && is_scan && !one_in(random, 4);
  if (has_one_axis) scenario.axes = {static_cast<std::int64_t>(random() % rank)};
  for (std::size_t axis = 0; scenario.cut == Cut::kAxes && !has_one_axis && axis < rank; ++axis) {
    if (one_in(random, 2)) scenario.axes.push_back(static_cast<std::int64_t>(axis));
  }
  scenario.offset_type = one_in(random, 2) ? i32 : i64;
}

}  // namespace

Scenario random_scenario(std::uint64_t recipe, std::uint64_t sizes) {
  Random random(recipe);
  Scenario scenario{random_request(random), {}};
  const Request& request = scenario.request;
  const std::size_t rank = one_of(random, std::array{0, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4, 5, 8});
  choose_cut(scenario, rank, random);
  const bool has_flags = scenario.cut == Cut::kFlags;
  const bool has_two = request.op == kMixer || request.op == kMaxWithIndex;
  scenario.seed = static_cast<SeedKind>(one_in(random, 3) ? 0 : random() % (has_flags ? 3 : 4));
  scenario.gives_total = request.is_scan && !has_flags && one_in(random, 2);
  scenario.unused_output = has_two && one_in(random, 3) ? static_cast<int>(random() % 2) : -1;
  scenario.in_place = request.is_scan && request.input == request.output &&
                      scenario.unused_output != 0 && one_in(random, 4);
  scenario.scatters_rows = one_in(random, 3);
  scenario.tiles =
      one_of(random, std::array{Tiles::kUsual, Tiles::kUsual, Tiles::kSmall, Tiles::kSmall,
                                Tiles::kSmall, Tiles::kFull, Tiles::kFewThreads});
  scenario.portable = one_in(random, 4);
  const bool share_a_layout = one_in(random, 3);
  for (std::size_t i = 0; i < scenario.layouts.size(); ++i) {
    const bool may_broadcast = i < 2 && !share_a_layout && !scenario.in_place;
    scenario.layouts[i] =
        share_a_layout && i != 0 ? scenario.layouts[0] : random_layout(rank, may_broadcast, random);
  }
  std::vector<double> weights(rank);
  for (double& weight : weights) weight = one_of(random, std::array{0.1, 0.4, 1.0});
  const bool rounds_up = one_in(random, 2);
  const double items = one_of(random, std::array{40.0, 3e3, 3e4, 6e4});
  const auto block = static_cast<double>(any_size(random, items));

  random.seed(recipe * 1000 + sizes + 1);
  scenario.shape = random_shape(weights, rounds_up, items, random);
  // An index of nothing is an error, which has a test of its own.
  if (request.op == kMaxWithIndex) std::ranges::replace(scenario.shape, 0, 1);
  if (scenario.cut == Cut::kBlocks)
    scenario.request.block = std::llround(block) + 4 * any_size(random, block / 8) - 4;
  if (scenario.cut == Cut::kSegments || has_flags) {
    scenario.offsets = random_offsets(static_cast<std::int64_t>(items_in(scenario.shape)), random);
  }
  return scenario;
}

Scenario random_cut_scenario(std::uint64_t recipe, std::uint64_t sizes) {
  Random random(recipe);
  Scenario scenario{.request = random_request(random), .shape = {}, .axes = {1}};
  const Request& request = scenario.request;
  scenario.cut =
      one_of(random, std::array{Cut::kSegments, Cut::kSegments, Cut::kSegments, Cut::kBlocks,
                                Cut::kAxes, request.is_scan ? Cut::kFlags : Cut::kSegments,
                                request.is_scan ? Cut::kKeys : Cut::kSegments});
  const bool has_heads = scenario.cut >= Cut::kFlags;
  const bool has_offsets = scenario.cut == Cut::kSegments;
  const bool has_length = scenario.cut == Cut::kAxes || (!has_offsets && one_in(random, 4));
  const bool has_ends = has_offsets && one_in(random, 3);
  scenario.is_batched = (has_offsets || has_heads) && one_in(random, 3);
  scenario.offset_type = one_of(random, std::array{i32, i64, u32, u64, u16, i16, u8});
  scenario.seed = static_cast<SeedKind>(one_in(random, 3) ? 0 : random() % (has_heads ? 3 : 4));
  scenario.gives_total = request.is_scan && !has_heads && one_in(random, 2);
  scenario.in_place = request.is_scan && request.input == request.output && one_in(random, 4);
  scenario.zero_gaps = request.is_scan && one_in(random, 3);
  scenario.scatters_rows = one_in(random, 4);
  scenario.tiles =
      one_of(random, std::array{Tiles::kUsual, Tiles::kSmall, Tiles::kSmall, Tiles::kFull});
  scenario.portable = one_in(random, 4);
  for (std::size_t i = 0; i < 4 && one_in(random, 3); ++i)
    scenario.layouts[i] = random_layout(3, false, random);
  const bool has_batches = one_in(random, 2);
  const bool has_columns = !one_in(random, 5);

  random.seed(recipe * 1000 + sizes + 1);
  const std::int64_t batches = has_batches ? 1 + any_size(random, 6) : 1;
  const std::int64_t columns = has_columns ? 1 + any_size(random, 299) : 1;
  const double most_steps = std::min(6e4 / static_cast<double>(batches * columns),
                                     static_cast<double>(highest_of(scenario.offset_type)));
  const std::int64_t steps = std::max(any_size(random, most_steps), any_size(random, most_steps));
  // An index of nothing is an error, which has a test of its own.
  scenario.shape = {batches, request.op != kMaxWithIndex && one_in(random, 15) ? 0 : steps,
                    columns};
  scenario.request.block =
      scenario.cut == Cut::kBlocks ? any_size(random, static_cast<double>(steps)) : 0;
  if (has_length)
    scenario.length = std::min<std::int64_t>(random() % (steps + 2), steps + (steps < 100));
  if (!has_offsets && !has_heads) return scenario;

  // Each line has as many offsets as the first, which has too few to outweigh its items.
  std::size_t count = 0;
  for (std::int64_t line = 0; line < (scenario.is_batched ? batches : 1); ++line) {
    Shape offsets = random_offsets(scenario.shape[1], random);
    if (line == 0) count = std::min<std::size_t>(offsets.size(), 3 + 40'000 / (batches * columns));
    Shape chosen;
    std::ranges::sample(offsets, std::back_inserter(chosen), static_cast<std::int64_t>(count),
                        random);
    chosen.resize(count, chosen.back());
    for (std::size_t i = 0; has_ends && i < count; ++i) {
      const std::int64_t room = (i + 1 < count ? chosen[i + 1] : scenario.shape[1]) - chosen[i];
      scenario.ends.push_back(chosen[i] + (one_in(random, 3)
                                               ? any_size(random, static_cast<double>(room) + 1) - 1
                                               : room));
    }
    scenario.offsets.insert(scenario.offsets.end(), chosen.begin(), chosen.end());
  }
  return scenario;
}

}  // namespace warpfold::test
