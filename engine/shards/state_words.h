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

  // From words and the operator's seeds, to words or else to its outputs.
  [[nodiscard]] Op joining(bool gives_words) const;

  // From items to outputs, seeded with words or else with its own seeds.
  [[nodiscard]] Op scanning(bool takes_words) const;

  // Whether the first and the last of those have kShardOffset.
  [[nodiscard]] bool sees_index() const { return load_sees_index_ || store_sees_index_; }

 private:
  [[nodiscard]] OpSource with_offset() const;
  void give_words(OpSource& source) const;

  OpSource source_;
  bool load_sees_index_;
  bool store_sees_index_;
  std::vector<Field> words_;
  std::string pack_;    // a body, from `state`
  std::string unpack_;  // a body, from the words
};

}  // namespace warpfold::detail
