#include "engine/gradients/row_values.h"

#include <fmt/format.h>

#include "engine/access.h"

namespace warpfold::detail {

OpSource with_row_values(OpSource source, std::initializer_list<const char*> names, bool carried) {
  if (!carried) {
    for (const char* name : names) source.parameters.push_back({name});
    return source;
  }
  std::string added;
  std::string seeded;
  std::string opened;
  for (const char* name : names) {
    source.state.push_back({name});
    source.seeds.push_back({name});
    added += fmt::format("both.{0} = l.{0} + r.{0};\n", name);
    seeded += fmt::format("start.{0} = {0};\n", name);
    opened += fmt::format("const T {0} = state.{0};\n", name);
  }
  source.combine =
      fmt::format("State both = [&]() -> State {{{}\n}}();\n{}return both;", source.combine, added);
  source.seed = fmt::format("State start{};\n{}return start;", source.identity, seeded);
  source.store = opened + source.store;
  source.store_total = opened + source.store_total;
  return source;
}

bool must_carry(const SeedValue& first) { return Access::array(first) != nullptr; }

void give_first(ScanOptions& options, const SeedValue& first) {
  if (must_carry(first)) {
    options.init = first;
  } else {
    options.parameters.push_back({"first", *Access::scalar(first)});
  }
}

}  // namespace warpfold::detail
