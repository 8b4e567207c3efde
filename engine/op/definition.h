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

#include "engine/op/fields.h"
#include "kernels/arguments.cuh"

namespace warpfold::detail {

using SourceKey = std::array<char, 32>;

// What the kernels may take a state of floats for. Each but the first two has a shortcut in
// templates/shortcuts/, which names the state's fields.
enum class Algebra : std::uint8_t { kUnknown, kSum, kProduct, kAffine, kMoments };

// What the engine's own operators have beyond their text.
struct OpTraits {
  std::vector<device::Fetch> fetch = {};  // for each input; none means each item's own
  bool discards = false;   // a scan is planned for its outputs, but writes only its totals
  bool is_serial = false;  // one thread reduces each row, strictly from the left
};

// The results of the forward call whose gradients a kernel takes.
enum class VjpOf : std::uint8_t { kNothing, kItems, kTotals, kBoth };

// The parts of an operator's text that a kernel may compile, beside its identity and `combine`.
struct TextParts {
  bool load = true;
  bool inputs = true;  // or else an adaptor hands `load` values of the operator's own types
  bool store = true;
  bool finish = true;  // the store of a row's total
  bool seed = true;
  VjpOf vjp = VjpOf::kNothing;
};

struct OpDefinition {
  // A predicate's body is in `load`. Its outputs are its inputs and then the index, and its state
  // counts the items that it keeps.
  OpSource source;
  std::vector<Field> totals = {};  // its outputs, unless an adaptor gives others
  bool is_predicate = false;
  bool is_built_in = false;
  bool store_sees_inputs = false;
  bool may_lack_inputs = false;  // a call may give none
  bool lacks_identity = false;
  bool needs_items = false;                      // a reduce of nothing is an error
  std::optional<std::size_t> index_output = {};  // must be of a type that holds every index
  bool may_find_no_index = false;                // even among some items, and then gives -1
  bool gives_count = false;  // so an output of integers must hold a row's length
  Algebra algebra = Algebra::kUnknown;
  OpTraits traits = {};
  // These take its place, where it has them.
  OpHandle for_floats = {};
  std::array<OpHandle, 2> for_complex = {};  // complex64, and complex128; its domain has no say
  SourceKey key{};                           // of all but its fallbacks
  SourceKey kernel_key{};                    // of all that but its name

  // Of an operator from adapt(), whose `source` says only what arrays and numbers it takes.
  OpHandle core = {};  // the one whose text is compiled
  TextParts core_parts = {};
  bool is_checked = false;        // by the emulator, as a user's operator is
  std::string type = "Operator";  // the adaptors' templates around that one's struct
  std::string includes = {};

  [[nodiscard]] const OpDefinition& text() const { return core ? *core : *this; }

  // Whether a scan keeps its levels apart, as templates/tile/prefix.cuh describes.
  [[nodiscard]] bool nests(DType accumulator) const;

  // Whether any of its fields is a small array.
  [[nodiscard]] bool has_shapes() const;

  // "operator 'sum'"
  [[nodiscard]] std::string title() const;
};

OpDefinition define(OpSource given, Algebra algebra = Algebra::kUnknown, OpTraits traits = {});
OpDefinition define(const PredicateSource& given);

inline OpHandle share(OpDefinition definition) {
  return std::make_shared<const OpDefinition>(std::move(definition));
}

// The definition whose state and text a kernel with this accumulator has. It has an identity.
OpHandle specialised(const OpHandle& op, DType accumulator);

// With a state that can say that it holds nothing, and that for its identity.
OpHandle with_empty_state(const OpHandle& op, DType accumulator);

// What would define it again.
OpSource op_source_of(const OpDefinition& definition);
PredicateSource predicate_source_of(const OpDefinition& definition);

// A template of templates/adaptors/, and the lists of fields that it has in place of those of the
// operator inside it.
struct Adaptor {
  std::string_view header = {};   // "words"
  std::string_view wrapper = {};  // "GivingWords"
  std::string arguments = {};     // after the inner operator, each with a comma before it
  std::optional<std::vector<Field>> inputs = {};
  std::optional<std::vector<Field>> outputs = {};
  std::optional<std::vector<Field>> totals = {};
  std::optional<std::vector<Field>> seeds = {};
  std::vector<Parameter> parameters = {};  // after the inner operator's
  std::vector<Field> state = {};           // before the inner operator's
  bool replaces_state = false;
  bool calls_load = true;
  VjpOf vjp = VjpOf::kNothing;
  std::optional<OpTraits> traits = {};
  std::string_view suffix = {};  // of the name
};

// `inner` must be specialised.
OpHandle adapt(const OpHandle& inner, const Adaptor& adaptor);

// It works on that many neighbouring columns at once. No field of `inner` may be a small array.
OpHandle widened(const OpHandle& inner, DType accumulator, std::uint32_t columns);

}  // namespace warpfold::detail
