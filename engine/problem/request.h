// A call as the user made it. It borrows everything.
#pragma once

#include <warpfold/options.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "engine/operators/definition.h"

namespace warpfold::detail {

enum class Primitive : std::uint8_t { kScan, kReduce, kSelect };

inline std::string_view name_of(Primitive primitive) {
  constexpr std::array<std::string_view, 3> kNames{"scan", "reduce", "select"};
  return kNames[static_cast<std::size_t>(primitive)];
}
using warpfold::name_of;

struct Request {
  Primitive primitive = Primitive::kScan;
  const OpDefinition* op = nullptr;
  std::span<const View> inputs = {};
  std::span<const View> outputs = {};  // with a result for each item, so none for a reduce
  std::span<const View> totals = {};  // with one for each row: a reduce's outputs, a select's count
  std::span<const View> indices = {};  // a select has one, which may be `unused`
  const Partition* over = nullptr;
  bool exclusive = false;
  bool reverse = false;
  std::span<const SeedValue> init = {};
  std::optional<DType> accumulator = {};
  std::span<const Argument> parameters = {};
  Stream stream = nullptr;
  std::optional<Scratch> scratch = {};
  const char* caller = nullptr;  // the call that this is one step of

  [[nodiscard]] std::string_view call() const {
    return caller != nullptr ? caller : name_of(primitive);
  }
};

Request scan_request(const Views& inputs, const Views& outputs, const Op& op,
                     const ScanOptions& options);
Request reduce_request(const Views& inputs, const Views& outputs, const Op& op,
                       const ReduceOptions& options);
Request select_request(const Views& inputs, const Views& outputs, const View& count,
                       const Predicate& keep, const SelectOptions& options);

// One of a request's arrays, for messages: "input", or among several "input 1".
struct Role {
  std::string_view kind;
  std::size_t number = 0;
  std::size_t among = 1;

  [[nodiscard]] std::string text() const {
    return among > 1 ? std::string(kind) + ' ' + std::to_string(number) : std::string(kind);
  }
};

inline std::string_view totals_role(const Request& request) {
  constexpr std::array<std::string_view, 3> kRoles{"total", "output", "count"};
  return kRoles[static_cast<std::size_t>(request.primitive)];
}

// Calls `visit(view, role)` on each view that is not `unused`.
template <class Visitor>
void for_each_used(std::span<const View> views, std::string_view kind, Visitor visit) {
  for (std::size_t number = 0; number < views.size(); ++number) {
    if (!views[number].is_unused()) visit(views[number], Role{kind, number, views.size()});
  }
}

}  // namespace warpfold::detail
