// Gives the results of a gradient's scan values that belong to their whole row.
#pragma once

#include <warpfold/op.h>
#include <warpfold/options.h>

#include <initializer_list>

namespace warpfold::detail {

// Both stores of the result see `names`. If they are not `carried` they are parameters. Otherwise
// they are its seeds, and travel along the row as fields that the items leave at zero.
OpSource with_row_values(OpSource source, std::initializer_list<const char*> names, bool carried);

// For an operator with the one row value "first": whether it must be carried, and how it is given.
bool must_carry(const SeedValue& first);
void give_first(ScanOptions& options, const SeedValue& first);

}  // namespace warpfold::detail
