// Variants of any operator that give and take its whole state as u64 words, which can cross ranks.
#pragma once

#include <warpfold/op.h>

#include <string>
#include <vector>

#include "engine/operators/definition.h"

namespace warpfold::detail {

// The parameter of those that see items: how many of the row's are in earlier shards.
inline constexpr const char* kShardOffset = "warpfold_offset";

class StateWords {
 public:
  StateWords(const OpDefinition& op, DType accumulator);

  [[nodiscard]] std::size_t count() const { return words_.size(); }

  // From items to words. It takes the last item first if `reverse`.
  [[nodiscard]] Op summing_up(bool reverse) const;

  // The same as a scan, whose first output is planned but not written, and whose other outputs are
  // the words of its totals. They are then the scan's own last results, bit for bit.
  [[nodiscard]] Op rehearsing() const;

  // From words, to words or else to its outputs. Its seeds are words or else the operator's.
  [[nodiscard]] Op joining(bool takes_words, bool gives_words) const;

  // From items to outputs, with seeds likewise.
  [[nodiscard]] Op scanning(bool takes_words) const;

 private:
  [[nodiscard]] OpSource with_offset() const;
  void give_words(OpSource& source) const;
  void take_words(OpSource& source) const;

  OpSource source_;
  OpTraits traits_;
  std::vector<Field> words_;
  std::string packed_;  // the words, from `state`
  std::string unpack_;  // a body, from the words
};

}  // namespace warpfold::detail
