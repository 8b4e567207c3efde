// Runs each row of the table in docs/cub.md.
#include <map>

#include "tests/support/arrays.h"
#include "tests/support/cases.h"

namespace warpfold::test {
namespace {

// The names that the table uses. Outputs start as zeros.
struct CubTable {
  View named(const char* name, const Values& items, const Shape& shape = {6}) {
    Array& array = arrays.emplace(name, blank(i32, shape)).first->second;
    array.assign(items.empty() ? Values(items_in(shape)) : items);
    return array.view();
  }

  static Op adding(const char* load, std::vector<Field> tables = {}) {
    return Op({.state = {{"x"}},
               .identity = "{0}",
               .combine = "return {l.x + r.x};",
               .load = load,
               .tables = std::move(tables)});
  }

  static Predicate keeping(const char* body, std::vector<Field> inputs = {{"x"}}) {
    return Predicate({.inputs = std::move(inputs), .keep = body});
  }

  const Engine& engine = test::engine();
  std::map<std::string, Array> arrays;
  View x = named("x", {1, 2, 3, 6, 5, 4});
  View keys = named("keys", {7, 7, 2, 3, 3, 3});
  View flags = named("flags", {0, 1, 0, 2, 3, 0});
  View begins = named("begins", {0, 3}, {2});
  View ends = named("ends", {2, 6}, {2});
  View first = named("first", {20}, {});
  View y = named("y", {});
  View others = named("others", {});
  View second = named("second", {});
  View unique = named("unique", {});
  View lengths = named("lengths", {});
  View rows = named("rows", {}, {2});
  View r = named("r", {}, {});
  View index = named("index", {}, {});
  View count = named("count", {}, {});
  View second_count = named("second_count", {}, {});

  Op sum_of_squares = adding("return {x * x};");
  Op count_changes =
      adding("return {index != 0 && keys[index] / 2 != keys[index - 1] / 2};", {{"keys"}});
  Op leftmost{{.state = {{"x"}}, .combine = "return l;"}};
  Op start_and_length{{.state = {{"start"}, {"length"}},
                       .combine = "return {l.start, l.length + r.length};",
                       .load = "return {index, 1};"}};
  Predicate is_odd = keeping("return x % 2 == 1;");
  Predicate is_even = keeping("return x % 2 == 0;");
  Predicate is_large = keeping("return x > 3;");
  Predicate flag_is_odd = keeping("return flag % 2 == 1;", {{"x"}, {"flag"}});
  Predicate is_long = keeping("return length > 1;", {{"start"}, {"length"}});

  void run(std::string_view wanted) const {
    using namespace ops;
#define ROW(name, ...) \
  if (wanted == (name)) return __VA_ARGS__;
#include "snippets/cub.inc"
#undef ROW
    FAIL("the table has no row ", wanted);
  }
};

// What the named arrays start with.
using Starts = std::map<std::string, Values>;

TEST_CASE("each row of the table from CUB's calls") {
  const std::map<std::string_view, Starts> expected{
      {"DeviceScan::InclusiveSum, InclusiveScan", {{"y", {1, 3, 6, 12, 17, 21}}}},
      {"DeviceScan::InclusiveScanInit", {{"y", {11, 13, 16, 22, 27, 31}}}},
      {"DeviceScan::ExclusiveSum", {{"y", {0, 1, 3, 6, 12, 17}}}},
      {"DeviceScan::ExclusiveScan", {{"y", {20, 21, 23, 26, 32, 37}}}},
      {"DeviceScan::InclusiveSumByKey, InclusiveScanByKey", {{"y", {1, 3, 3, 6, 11, 15}}}},
      {"DeviceScan::ExclusiveSumByKey, ExclusiveScanByKey", {{"y", {10, 11, 10, 10, 16, 21}}}},
      {"DeviceSegmentedScan", {{"y", {1, 3, 0, 6, 11, 15}}}},
      {"DeviceReduce::Sum, Min, Max", {{"r", {6}}}},
      {"DeviceReduce::Reduce", {{"r", {31}}}},
      {"DeviceReduce::TransformReduce", {{"r", {91}}}},
      {"DeviceReduce::ArgMin, ArgMax", {{"r", {6}}, {"index", {3}}}},
      {"DeviceReduce::ReduceByKey", {{"unique", {7, 2, 3}}, {"y", {3, 3, 15}}, {"count", {3}}}},
      {"DeviceSegmentedReduce::Sum, Min, Max, Reduce", {{"rows", {3, 15}}}},
      {"DeviceSegmentedReduce::ArgMin, ArgMax", {{"rows", {1, 0}}}},
      {"DeviceSelect::If", {{"y", {1, 3, 5}}, {"count", {3}}}},
      {"DeviceSelect::Flagged", {{"y", {2, 6, 5}}, {"count", {3}}}},
      {"DeviceSelect::FlaggedIf", {{"y", {2, 5}}, {"count", {2}}}},
      {"DeviceSelect::Unique", {{"unique", {7, 2, 3}}, {"count", {3}}}},
      {"DeviceSelect::UniqueByKey", {{"unique", {7, 2, 3}}, {"y", {1, 3, 6}}}},
      {"DevicePartition::If", {{"y", {1, 3, 5}}, {"others", {2, 6, 4}}, {"count", {3}}}},
      {"DevicePartition::Flagged", {{"y", {2, 6, 5}}, {"others", {1, 3, 4}}}},
      {"DevicePartition::If with three parts",
       {{"y", {1, 3, 5}}, {"second", {6, 4}}, {"others", {2}}, {"second_count", {2}}}},
      {"DeviceRunLengthEncode::Encode", {{"unique", {7, 2, 3}}, {"lengths", {2, 1, 3}}}},
      {"DeviceRunLengthEncode::NonTrivialRuns",
       {{"y", {0, 3}}, {"lengths", {2, 3}}, {"second_count", {2}}}},
      {"A custom equality_op", {{"y", {0, 0, 1, 1, 1, 1}}}}};
  const std::vector<std::string_view> names{
#define ROW(name, ...) name,
#include "snippets/cub.inc"
#undef ROW
  };
  CHECK(names.size() == expected.size());
  in_parallel(names.size(), [&](std::size_t row) {
    const CubTable table;
    table.run(names[row]);
    for (const auto& [name, start] : expected.at(names[row])) {
      Values found = table.arrays.at(name).values();
      found.resize(start.size());
      require_same(std::string(names[row]) + ": " + name, found, start);
    }
  });
}

}  // namespace
}  // namespace warpfold::test
