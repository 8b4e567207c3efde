// The operators and predicates that the library defines.
#pragma once

#include "engine/op/definition.h"

namespace warpfold::detail {

// It lives as long as the process, so the handle counts no owners.
OpHandle built_in_definition(BuiltIn which);

// Marks it as one of the library's own.
OpDefinition built_in(OpDefinition definition);

// "mean", "var" or "std", or one of those after "nan".
OpDefinition statistic(const char* name);

// Null if there is none of that name.
OpHandle find_built_in(std::string_view name);

// Throws for a name that no built-in predicate has.
Predicate parse_predicate(std::string_view name);

// The gradient of a running minimum or maximum, as an exclusive scan the other way: an item that
// `is_record` takes all that flows back to it. One of the `inputs` is `g`, its output's gradient.
OpSource record_gradient(const char* name, std::vector<Field> inputs, std::string_view is_record,
                         bool of_exclusive_scan);

// What PyTorch's functions need beyond those: "cummax", "cummin", "cummax and cummin gradient",
// "complex logsumexp" and "softmax gradient". To the engine they are a user's.
Op pytorch_op(std::string_view name);

}  // namespace warpfold::detail
