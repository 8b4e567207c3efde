// An operator or a predicate, checked and with its defaults filled in.
#pragma once

#include <warpfold/op.h>
#include <warpfold/predicate.h>

#include <array>
#include <cstdint>
#include <memory>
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

// What the kernels may take a state of floats for. Each but the first two has a shortcut in
// templates/shortcuts/, which names the state's fields.
enum class Algebra : std::uint8_t { kUnknown, kSum, kProduct, kAffine, kMoments };

// What the engine's own operators have beyond their text.
struct OpTraits {
  std::vector<device::Fetch> fetch = {};  // for each input; none means each item's own
  Algebra algebra = Algebra::kUnknown;
  bool is_derived = false;  // from another operator, for a gradient or a shard
  bool discards = false;    // a scan is planned for its outputs, but writes only its totals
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
  OpTraits traits = {};
  std::shared_ptr<const OpDefinition> for_floats = {};  // takes its place, if it has one
  SourceKey key{};                                      // of all that reaches the compiler
  Serial serial = {};

  // The definition whose state and text a kernel with this accumulator has.
  [[nodiscard]] const OpDefinition& in(DType accumulator) const;

  // Whether a scan keeps its levels apart, as templates/tile/prefix.cuh describes.
  [[nodiscard]] bool nests(DType accumulator) const;

  // "operator 'sum'"
  [[nodiscard]] std::string title() const;
};

OpDefinition define(OpSource given, OpTraits traits = {});
OpDefinition define(const PredicateSource& given);

// What would define it again.
OpSource op_source_of(const OpDefinition& definition);

Op make_op(OpSource source, OpTraits traits);
Op derive_op(OpSource source, OpTraits traits = {});

const OpDefinition& built_in_definition(int number);

// The type that `field` is computed in.
DType type_of(const Field& field, DType accumulator);

// As a C++ compiler lays the struct out.
std::uint32_t struct_alignment(std::span<const Field> fields, DType accumulator);
std::uint32_t field_bytes(std::span<const Field> fields, DType accumulator);  // with no padding
std::uint32_t struct_bytes(std::span<const Field> fields, DType accumulator);

}  // namespace warpfold::detail
