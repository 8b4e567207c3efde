// A call as a manifest holds it: in the terms of the public API, so that a later release can plan
// it afresh. It has no pointer, and no value but those that are compiled in.
#pragma once

#include <warpfold/warpfold.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/ahead/saved_call.h"
#include "engine/planner/kernel_spec.h"

namespace warpfold::detail {

using Numbers = std::vector<std::int64_t>;

struct ArrayRecord {
  std::optional<DType> type;
  Numbers shape;
  Numbers strides;
};

// None stands for `unused`, and among seeds for a number.
using MaybeArray = std::optional<ArrayRecord>;

// It has one of the three.
struct ArgumentRecord {
  std::string name;
  MaybeArray array = {};
  std::optional<DType> type = {};
  std::optional<std::variant<std::int64_t, std::uint64_t>> value = {};
};

struct CallRecord {
  std::string call;  // the name of the Engine's function
  std::string id;    // of its kernel, so that it is recorded once
  bool portable = false;

  std::optional<Op> op;
  OpTraits traits;
  std::optional<Predicate> keep;
  std::vector<MaybeArray> inputs;
  std::vector<MaybeArray> outputs;
  std::vector<MaybeArray> total;
  std::vector<MaybeArray> init;
  MaybeArray count;
  MaybeArray indices;
  std::optional<Numbers> axes;
  std::optional<std::int64_t> blocks;
  MaybeArray segments;
  MaybeArray head_flags;
  bool exclusive = false;
  bool reverse = false;
  std::optional<DType> accumulator;

  std::optional<LoopSource> loop;
  std::optional<KernelSource> kernel;
  std::vector<ArgumentRecord> arguments;
  Numbers threads;
  bool cooperative = false;
  std::optional<std::int64_t> cluster_blocks;
};

// What would define it again.
PredicateSource predicate_source_of(const OpDefinition& definition);

// Throws for a name that no built-in predicate has.
Predicate parse_predicate(std::string_view name);

// The second argument is what the request came to.
CallRecord record_of(const Request& request, const KernelSpec& spec, bool portable);
CallRecord record_of(const ProgramRequest& request, const Variant& variant, bool portable);

// Throws if it is not a call that an engine would take.
std::shared_ptr<const SavedCall> call_of(const CallRecord& record);

}  // namespace warpfold::detail
