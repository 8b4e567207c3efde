// What a backward call's arrays are to an operator that has a vjp, for
// templates/adaptors/parts.cuh.
#pragma once

#include <fmt/ranges.h>

#include "engine/compose/backward_call.h"

namespace warpfold::detail {

// Arrays of a stage, each of which holds a part of one of the operator's structs.
struct Parts {
  void add(std::string part, const Field& field, const Operand& array = {},
           device::Fetch how = device::Fetch::kOwn) {
    parts.push_back(std::move(part));
    fields.push_back(field);
    arrays.push_back(array);
    fetch.push_back(how);
  }

  void append(const Parts& more) {
    for (std::size_t i = 0; i < more.parts.size(); ++i) {
      add(more.parts[i], more.fields[i], more.arrays[i], more.fetch[i]);
    }
  }

  [[nodiscard]] std::string list() const {
    return fmt::format(", List<{}>", fmt::join(parts, ", "));
  }

  std::vector<std::string> parts;
  std::vector<Field> fields;
  OperandList arrays;
  std::vector<device::Fetch> fetch;
};

inline constexpr const char* kNoPart = "Part<Of::kNothing, u8>";

// It borrows the call.
class VjpParts {
 public:
  explicit VjpParts(const BackwardCall& backward)
      : call_(backward.call),
        source_(call_.op->source),
        accumulator_(backward.sequence.accumulator) {}

  // `whole` is the struct that has the `fields`, as a value of `Of`.
  void add(Parts& parts, std::string_view whole, std::span<const Field> fields, std::size_t number,
           const Operand& array = {}) const;

  // Null unless it is an array.
  [[nodiscard]] const Operand* given(Role role, std::size_t number) const;

  // These throw if one is missing. The second may leave out those that the vjp ignores.
  [[nodiscard]] const Operand& input(std::size_t number) const;
  [[nodiscard]] Parts inputs(bool are_all) const;

  // These have those that the call gives.
  [[nodiscard]] Parts item_gradients() const;
  [[nodiscard]] Parts total_gradients() const;
  [[nodiscard]] Parts input_gradients() const { return listed(Role::kInputGradient, "kInputs"); }
  [[nodiscard]] Parts init_gradients() const;

  // These have no arrays: all the fields of the state, and those that the vjp needs before an item.
  [[nodiscard]] Parts state() const;
  [[nodiscard]] Parts before() const;

  // The last with the forward outputs for its arrays, if they hold those fields.
  [[nodiscard]] std::optional<Parts> before_from_outputs() const;

  // With no `seeds` it takes those of the forward call.
  [[nodiscard]] OpHandle pullback(const Parts& items, const Parts& results, const Parts* seeds,
                                  const Parts& totals) const;
  [[nodiscard]] OperandList pullback_parameters(std::int64_t first_index) const;

 private:
  [[nodiscard]] bool can_stand_for(DType type, const Field& field) const;
  [[nodiscard]] bool ignores(const std::string& name) const;
  [[nodiscard]] bool dl_ignores(const std::string& name) const;
  [[nodiscard]] Parts listed(Role role, std::string_view whole) const;
  [[nodiscard]] Parts state_parts(const std::function<bool(const Field&)>& holds) const;

  const Call& call_;
  const OpSource& source_;
  DType accumulator_;
};

}  // namespace warpfold::detail
