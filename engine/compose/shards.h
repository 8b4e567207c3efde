// Variants of any operator that give and take its whole state as u64 words, which can cross ranks.
#pragma once

#include "engine/call/call.h"

namespace warpfold::detail {

// Throws unless the call's rows are whole, flat or along axes.
void check_shardable(const Call& call);

class StateWords {
 public:
  StateWords(const OpHandle& op, DType accumulator);

  [[nodiscard]] std::size_t count() const { return words_.size(); }

  // From items to words. It takes the last item first if `reverse`.
  [[nodiscard]] OpHandle summing_up(bool reverse) const;

  // The same as a scan, whose outputs are planned but not written. Its totals are then the scan's
  // own last results, bit for bit.
  [[nodiscard]] OpHandle rehearsing() const;

  // From its seed and words, strictly from the left, to words or else to its outputs.
  [[nodiscard]] OpHandle joining(bool gives_words) const;

  // From items to outputs, with words for its seed.
  [[nodiscard]] OpHandle resuming() const;

 private:
  OpHandle op_;
  std::vector<Field> words_;
};

}  // namespace warpfold::detail
