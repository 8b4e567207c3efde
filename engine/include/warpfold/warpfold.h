// All of the C++ API, bar the adapters <warpfold/mpi.h> and <warpfold/nccl.h>.
#pragma once

#include <warpfold/buffer.h>
#include <warpfold/cache.h>
#include <warpfold/call_list.h>
#include <warpfold/device.h>
#include <warpfold/dlpack.h>
#include <warpfold/dtype.h>
#include <warpfold/engine.h>
#include <warpfold/error.h>
#include <warpfold/gradient.h>
#include <warpfold/kernel.h>
#include <warpfold/log.h>
#include <warpfold/loop.h>
#include <warpfold/op.h>
#include <warpfold/options.h>
#include <warpfold/partition.h>
#include <warpfold/plan.h>
#include <warpfold/predicate.h>
#include <warpfold/scalar.h>
#include <warpfold/scratch.h>
#include <warpfold/shards.h>
#include <warpfold/view.h>
