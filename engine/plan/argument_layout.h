// The second argument of every kernel: addresses, strides and numbers, as 64-bit words. The stub
// and the launch both read this one list of them.
#pragma once

#include "engine/plan/blueprint.h"

namespace warpfold::detail {

// Every driver takes 4 KiB of arguments.
inline constexpr std::size_t kMaxOperandWords = 480;
static_assert(sizeof(device::Arguments) + sizeof(std::uint64_t) * kMaxOperandWords <= 4096);

// A list of a problem. All the arrays of a kernel or a loop count as its inputs.
enum class Side : std::uint8_t {
  kWalks,
  kInputs,
  kOutputs,
  kRejected,
  kTotals,
  kSeeds,
  kMarks,
  kTables,
  kNumbers
};

struct Word {
  // An operator's `dim` counts through the walks of its items, its columns and its rows, and its
  // strides are in bytes. A program's or a table's `dim` is the array's own axis, and its strides
  // are in items.
  enum Kind : std::uint8_t {
    kAddress,
    kStaging,
    kSize,
    kExtent,
    kStride,
    kOwnStride,
    kElementStride,
    kValue
  };

  Side side;
  std::uint8_t number;  // in that list
  Kind kind;
  std::uint8_t dim = 0;
};

class ArgumentLayout {
 public:
  explicit ArgumentLayout(const Blueprint& kernel);

  [[nodiscard]] std::span<const Word> words() const { return words_; }

  // Where the words of an array or a number start, or those of one kind among them.
  [[nodiscard]] std::uint32_t first(Side side, std::size_t number,
                                    std::optional<Word::Kind> kind = {}) const;

 private:
  void add(Side side, std::size_t number, Word::Kind kind, std::size_t count = 1,
           std::size_t first_dim = 0);

  void add_array(const Operation& operation, Side side, std::size_t number,
                 const OperandForm& array);

  // These return how many numbers follow.
  std::size_t add_arrays(const OpDefinition& op, const Operation& operation);
  std::size_t add_arrays(const Program& program, const ProgramSpec& spec);

  std::vector<Word> words_;
};

}  // namespace warpfold::detail
