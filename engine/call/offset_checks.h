// The host's check of offsets and of segment ids, for a call that may wait.
#pragma once

#include "engine/call/call.h"
#include "runtime/backend.h"

namespace warpfold::detail {

// Throws if the offset is out of range or below `previous`. `subject` starts the message.
void check_offset(std::string_view subject, std::uint64_t index, std::int64_t offset,
                  std::int64_t previous, std::uint64_t items);

// Waits for the queue, and throws for the first of the call's offsets or ids that is wrong.
void check_offsets(const Call& call, const Bindings& bindings, runtime::Backend& backend,
                   const runtime::Queue& queue);

}  // namespace warpfold::detail
