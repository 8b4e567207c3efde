// Memory that lives as long as a captured graph. The context must be current in each call.
#pragma once

#include <memory>

#include "runtime/backend.h"
#include "runtime/cuda/driver.h"

namespace warpfold::runtime {

// Zeroed memory for the graph that `stream` is capturing. When the graph is gone it is kept for a
// later capture, since freeing it would wait for the device.
void* slab_for_graph(unsigned long long context_id, CUstream stream, std::size_t bytes,
                     ScratchAccount& account);
void free_spare_slabs(unsigned long long context_id);

// The graph holds `memory` of someone else's. Once it is gone, the second call releases that.
void give_to_graph(CUstream stream, std::shared_ptr<void> memory, std::size_t bytes,
                   ScratchAccount& account);
void release_what_graphs_left();

}  // namespace warpfold::runtime
