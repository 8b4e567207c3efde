#include "tests/support/cases.h"

namespace warpfold::test {
namespace {

TEST_CASE("every type with every operator") {
  std::vector<Case> cases;
  for (const DType type : kAllTypes) {
    for (const std::string_view op : {"sum", "prod", "min", "max", "and", "or", "xor"}) {
      if (is_real(type) && (op == "and" || op == "or" || op == "xor")) continue;
      const std::size_t long_row = 70'000 / size_of(type) + 3;
      // An exclusive scan shows the identity too. The two kernels take turns at each primitive.
      const bool turn = cases.size() % 4 == 0;
      cases.push_back(
          {{.op = op, .input = type, .block = turn ? 0 : 301, .exclusive = true}, long_row});
      cases.push_back(
          {{.is_scan = false, .op = op, .input = type, .block = turn ? 301 : 0}, long_row});
    }
  }
  check_cases(cases);
}

}  // namespace
}  // namespace warpfold::test
