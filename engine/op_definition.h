// An operator as source text, which the stub wraps in a struct.
#pragma once

#include <string_view>

namespace warpfold::detail {

// The expressions may use `State`, the accumulator's type, and templates/arithmetic.cuh.
struct OpDefinition {
  std::string_view name;
  std::string_view combine;   // of `l` and `r`
  std::string_view identity;  // changes no value that it is combined with, not even a -0
  std::string_view empty;     // the result for no items; here `State` is the output's type
  bool rounds_floats;         // so grouping matters
  bool takes_floats;
};

}  // namespace warpfold::detail
