#include "engine/call/call.h"

#include <algorithm>

namespace warpfold::detail {

static_assert(lists_every_member<Call>() && lists_every_member<Operand>() &&
              lists_every_member<Modes>() && lists_every_member<Shard>() &&
              lists_every_member<Chunking>() && lists_every_member<GridOptions>());

void fail_too_many(std::size_t count, const char* what, std::size_t limit) {
  runtime::fail(ErrorCode::kInvalidArgument, "{} {} are more than the limit of {}", count, what,
                limit);
}

std::span<const Operand> Call::of(Role role) const {
  const auto first = std::ranges::find(operands, role, &Operand::role);
  return {first, std::find_if(first, operands.end(),
                              [=](const Operand& operand) { return operand.role != role; })};
}

const Operand* Call::array(Role role) const {
  const std::span<const Operand> all = of(role);
  const auto found = std::ranges::find_if(all, &Operand::is_array);
  return found != all.end() ? &*found : nullptr;
}

void Call::set(Role role, std::span<const Operand> given) {
  std::vector<Operand> added(given.begin(), given.end());  // they may be its own
  for (Operand& operand : added) operand.role = role;
  std::erase_if(operands, [=](const Operand& operand) { return operand.role == role; });
  operands.insert(operands.end(), added.begin(), added.end());
}

bool Call::reduces() const {
  return function == Function::kReduce || function == Function::kReduceVjp ||
         function == Function::kReduceSharded;
}

std::string Call::label(const Operand& operand) const {
  if (operand.role == Role::kStatus) return "status";
  if (operand.role == Role::kOffsets && has(Role::kEnds)) return "begins";
  if (function == Function::kOffsetsFromIds)
    return operand.role == Role::kInput ? "ids" : "offsets";
  const std::span<const Operand> all = of(operand.role);
  const auto number = static_cast<std::size_t>(&operand - all.data());
  if (operand.role == Role::kArray) return program->arrays[number].role;
  if (operand.role == Role::kTable && number < op->source.tables.size()) {
    return fmt::format("table '{}'", op->source.tables[number].name);
  }
  // A gradient's are named as the members of GradientArrays are.
  const RoleNames& names = names_of(operand.role);
  const char* text = names.is_list && is_backward() ? names.all : names.one;
  return all.size() > 1 ? fmt::format("{} {}", text, number) : text;
}

bool operator==(const Call& a, const Call& b) { return are_equal(a, b); }

std::uint64_t hash_of(const Call& call) {
  constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15ULL;
  std::uint64_t hash = 0;
  const auto add = [&](std::uint64_t word) { hash = std::rotl(hash, 27) + word * kOdd; };
  flatten(call, add);
  return hash * kOdd;
}

}  // namespace warpfold::detail
