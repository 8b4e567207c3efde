// Release 0.1.0 recorded each kernel of a gradient or of a sharded call as a scan or a reduce, with
// the text of an operator that it had derived. This finds the calls that need those kernels today.
#pragma once

#include <set>

#include "engine/manifest/call_json.h"

namespace warpfold::detail {

// It takes a manifest's lines in order.
class Upgrader {
 public:
  // Any other line is its own call. Where an old one leaves something open there is a call for each
  // answer.
  std::vector<Call> calls_of(const ManifestLine& line);

 private:
  std::set<std::string> sharded_;  // the names of the operators of sharded calls so far
};

}  // namespace warpfold::detail
