// An operator or a predicate, checked and with its defaults filled in.
#pragma once

#include <warpfold/op.h>
#include <warpfold/predicate.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/arguments.cuh"

namespace warpfold::detail {

using SourceKey = std::array<char, 32>;

// A number that no other object has had, not even the one that this was copied from.
class Serial {
 public:
  Serial() noexcept;
  Serial(const Serial& /*other*/) noexcept : Serial() {}
  Serial& operator=(const Serial& /*other*/) noexcept;
  ~Serial() = default;

  [[nodiscard]] std::uint64_t value() const { return value_; }

 private:
  std::uint64_t value_;
};

struct OpDefinition {
  // A predicate's body is in `load`. Its outputs are its inputs and then the index, and its state
  // counts the items that it keeps.
  OpSource source;
  bool is_predicate = false;
  bool is_built_in = false;
  bool store_sees_inputs = false;
  bool takes_seed = true;
  bool takes_any_float = false;                  // its domain has them, and no output is complex
  bool needs_items = false;                      // a reduce of nothing is an error
  std::optional<std::size_t> index_output = {};  // must be of a type that holds every index
  std::vector<device::Fetch> fetch = {};         // for each input; none means each item's own
  SourceKey key{};                               // of all that reaches the compiler
  Serial serial = {};

  // "operator 'sum'"
  [[nodiscard]] std::string title() const;
};

OpDefinition define(OpSource given, std::vector<device::Fetch> fetch = {});
OpDefinition define(const PredicateSource& given);

// What would define it again.
OpSource op_source_of(const OpDefinition& definition);

Op make_op(OpSource source, std::vector<device::Fetch> fetch);

const OpDefinition& built_in_definition(int number);

// The type that `field` is computed in.
DType type_of(const Field& field, DType accumulator);

// As a C++ compiler lays the struct out.
std::uint32_t struct_alignment(std::span<const Field> fields, DType accumulator);
std::uint32_t struct_bytes(std::span<const Field> fields, DType accumulator);

}  // namespace warpfold::detail
