// The property test over shapes, strides, partitions, types and options.
#include <map>
#include <numeric>

#include "runtime/environment.h"
#include "tests/support/scenario.h"

namespace warpfold::test {
namespace {

using detail::Arrangement;
using detail::Form;
using detail::RowClass;
using detail::Schedule;

using Branch = std::function<bool(const Schedule&)>;

constexpr std::uint64_t kSizesForEachRecipe = 3;

void run_recipes(const std::vector<std::uint64_t>& recipes) {
  in_parallel(recipes.size(), [&](std::size_t index) {
    for (std::uint64_t sizes = 0; sizes < kSizesForEachRecipe; ++sizes) {
      run_scenario(random_scenario(recipes[index], sizes), sizes);
    }
  });
}

Arrangement arrangement(const Schedule& schedule) { return schedule.spec.operation.arrangement; }

// Every kernel, in each of its classes.
std::map<std::string, Branch> kernels() {
  std::map<std::string, Branch> branches;
  for (const auto& [name, kind, row_class] :
       {std::tuple{"columns in one thread's registers", Arrangement::kColumns,
                   RowClass::kOwnThread},
        {"columns in a team's registers", Arrangement::kColumns, RowClass::kOwnTeam},
        {"lanes share a row", Arrangement::kRows, RowClass::kLanes},
        {"a block a row", Arrangement::kRows, RowClass::kBlock},
        {"rows that look back", Arrangement::kRows, RowClass::kLookBack},
        {"a thread a column", Arrangement::kColumns, RowClass::kThread},
        {"a block for some columns", Arrangement::kColumns, RowClass::kBlock},
        {"columns that look back", Arrangement::kColumns, RowClass::kLookBack},
        {"segments", Arrangement::kSegments, RowClass::kLookBack}}) {
    branches[name] = [wanted = std::pair{kind, row_class}](const Schedule& schedule) {
      const RowClass found = schedule.spec.row_class;
      return std::pair{arrangement(schedule),
                       found > RowClass::kBlock ? RowClass::kLookBack : found} == wanted &&
             schedule.blocks > 1;
    };
  }
  return branches;
}

// The planner's other choices.
std::map<std::string, Branch> choices() {
  const auto columns = [](auto holds) {
    return [=](const Schedule& s) {
      return arrangement(s) == Arrangement::kColumns && !s.spec.is_direct() &&
             holds(s, s.arguments.columns);
    };
  };
  const auto team = [](auto holds) {
    return [=](const Schedule& s) {
      return s.spec.row_class == RowClass::kOwnTeam && holds(s.arguments.direct);
    };
  };
  const auto is_long = [](const Schedule& s) {
    return arrangement(s) == Arrangement::kRows && s.spec.row_class > RowClass::kBlock;
  };
  using S = const Schedule&;
  return {
      {"rounds", [=](S s) { return is_long(s) && s.arguments.long_rows.rounds > 1; }},
      {"paced",
       [=](S s) {
         return is_long(s) && s.arguments.long_rows.paced_tiles != 0 &&
                s.arguments.tiles_per_row > s.arguments.long_rows.pace;
       }},
      {"dense in, strided out",
       [=](S s) {
         return is_long(s) && s.spec.operation.inputs[0].form == Form::kDense &&
                s.spec.operation.outputs[0].form == Form::kStrided;
       }},
      {"strided in, dense out",
       [=](S s) {
         return is_long(s) && s.spec.operation.inputs[0].form == Form::kStrided &&
                s.spec.operation.outputs[0].form == Form::kDense;
       }},
      {"many dimensions of items", [](S s) { return s.spec.operation.item_dims > 5; }},
      {"many dimensions of rows", [](S s) { return s.spec.operation.row_dims > 3; }},
      {"empty rows",
       [](S s) { return s.blocks != 0 && s.arguments.size == 0 && s.arguments.rows > 1; }},
      {"flags in short rows",
       [](S s) { return s.spec.operation.is_flagged() && s.spec.row_class < RowClass::kBlock; }},
      {"flags forwards",
       [=](S s) {
         return is_long(s) && s.spec.operation.is_flagged() && !s.spec.operation.modes.reverse;
       }},
      {"flags in reverse",
       [=](S s) {
         return is_long(s) && s.spec.operation.is_flagged() && s.spec.operation.modes.reverse;
       }},
      {"two levels of segments",
       [](S s) { return arrangement(s) == Arrangement::kSegments && s.blocks > 64; }},
      {"three rounds of search",
       [](S s) {
         return arrangement(s) == Arrangement::kSegments && s.arguments.segments.search_shift >= 10;
       }},
      {"a reduce of one row of few tiles",
       [](S s) {
         return s.spec.row_class == RowClass::kFewTiles && s.spec.operation.is_reduce() &&
                s.arguments.rows == 1;
       }},
      {"a reduce of several such",
       [](S s) {
         return s.spec.row_class == RowClass::kFewTiles && s.spec.operation.is_reduce() &&
                s.arguments.rows > 1;
       }},
      {"a reduce that looks back",
       [=](S s) {
         return is_long(s) && s.spec.row_class == RowClass::kLookBack &&
                s.spec.operation.is_reduce();
       }},
      {"a thread a row",
       [](S s) {
         return s.spec.row_class == RowClass::kLanes && s.arguments.short_rows.lane_bits == 0;
       }},
      {"strided rows by vectors",
       [](S s) {
         return arrangement(s) == Arrangement::kRows && s.spec.operation.item_dims > 1 &&
                s.spec.operation.inputs[0].form > Form::kDense &&
                s.inputs[0].pattern.by_vectors != 0 &&
                s.spec.operation.outputs[0].form > Form::kDense &&
                s.outputs[0].pattern.by_vectors != 0;
       }},
      {"a team of one, in rounds", team([](auto t) { return t.rank_bits == 0 && t.rounds > 1; })},
      {"a team within a warp",
       team([](auto t) { return t.rank_bits > 0 && t.rank_bits + t.width_bits < 5; })},
      {"a team of warps, in rounds",
       team([](auto t) { return t.width_bits == 5 && t.rank_bits > 0 && t.rounds > 2; })},
      {"a team of lanes and warps",
       team([](auto t) { return t.width_bits < 4 && t.rank_bits > 5 && t.rounds > 1; })},
      {"columns by vectors", columns([](S s, auto) {
         return s.inputs[0].pattern.by_vectors != 0 && s.outputs[0].pattern.by_vectors != 0;
       })},
      {"columns transposed", columns([](S s, auto c) {
         return c.width > 8 && s.outputs[0].pattern.across == 1 && s.inputs[0].pattern.across > 8;
       })},
      {"padded lines", columns([](S, auto c) { return c.pitch != c.width; })},
      {"an odd width",
       columns([](S, auto c) { return c.width % 2 == 1 && c.width > 1 && c.levels > 0; })},
      {"columns in rounds", columns([](S, auto c) { return c.rounds > 1 && c.levels > 0; })},
      {"several strips", columns([](S, auto c) { return c.strips > 1 && c.levels > 1; })},
      {"three levels of columns", columns([](S, auto c) { return c.levels >= 3; })},
      {"columns along several axes",
       columns([](S s, auto) { return s.spec.operation.item_dims > 1; })},
      {"columns across several axes",
       columns([](S s, auto c) { return s.spec.operation.column_dims > 1 && c.levels > 0; })},
  };
}

// The first recipe that reaches the branch and that `suits`.
std::uint64_t find_recipe(const std::string& name, const Branch& branch,
                          const std::function<bool(const Request&)>& suits) {
  for (std::uint64_t recipe = 0; recipe < 50'000; ++recipe) {
    const Scenario scenario = random_scenario(recipe, 0);
    if (suits(scenario.request) && branch(schedule_of(scenario))) return recipe;
  }
  FAIL("no scenario reaches: ", name);
  return 0;
}

TEST_CASE("an exact operator that does not commute, on every kernel and in both directions") {
  std::vector<std::uint64_t> recipes;
  for (const auto& [name, branch] : kernels()) {
    for (const auto& way : {std::pair{false, false}, {true, false}, {true, true}}) {
      recipes.push_back(find_recipe(name, branch, [&](const Request& request) {
        return request.op == kMixer && std::pair{request.is_scan, request.reverse} == way;
      }));
    }
  }
  run_recipes(recipes);
}

TEST_CASE("blocks that share the columns of a reduce") {
  std::vector<Scenario> scenarios;
  for (const std::string_view op : {std::string_view("sum"), kMixer}) {
    for (const Shape& shape : {Shape{1, 40'001, 3}, {2, 17'000, 2}, {1, 14'003, 37}}) {
      scenarios.push_back({.request = {.is_scan = false, .input = u32},
                           .shape = shape,
                           .cut = Cut::kAxes,
                           .axes = {1},
                           .seed = SeedKind::kEachRowOnDevice});
      scenarios.back().request.op = op;
      CHECK(schedule_of(scenarios.back()).spec.row_class == RowClass::kOwnTeams);
    }
  }
  in_parallel(scenarios.size(), [&](std::size_t index) { run_scenario(scenarios[index], index); });
}

TEST_CASE("each of the planner's other choices") {
  std::vector<std::uint64_t> recipes;
  for (const auto& [name, branch] : choices()) {
    recipes.push_back(find_recipe(name, branch, [](const Request& request) {
      return request.op == kMixer || request.op == kAffine;
    }));
  }
  run_recipes(recipes);
}

TEST_CASE("a tile of columns with more levels than threads to share them") {
  for (const DType type : {u32, f32}) {
    const Scenario scenario{{.input = type}, {20'000, 50}, Cut::kAxes, {0}};
    const auto shape = schedule_of(scenario).arguments.columns;
    CHECK(shape.levels > shape.pieces);
    CHECK_NOTHROW(run_scenario(scenario, 1));
  }
}

TEST_CASE("random scenarios") {
  // Nearly each needs a kernel of its own, so many are best run as processes with other seeds.
  std::vector<std::uint64_t> recipes(40);
  const std::uint64_t seed = std::stoul(runtime::environment("WARPFOLD_TEST_SEED").value_or("0"));
  std::iota(recipes.begin(), recipes.end(), 1'000'000 + seed * recipes.size());
  run_recipes(recipes);
}

}  // namespace
}  // namespace warpfold::test
