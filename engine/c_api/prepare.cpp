// The C functions that compile ahead of a call: prepares, plans and call lists.
#include "engine/c_api/convert.h"

using namespace warpfold;
using namespace warpfold::c_api;

namespace {

std::size_t scratch_bytes_of(const Plan& plan) { return plan.scratch_bytes(); }
std::size_t scratch_bytes_of(const GridPlan& plan) { return plan.scratch_bytes; }
std::size_t scratch_bytes_of(std::size_t bytes) { return bytes; }

// A caller that asks for the size will bring its own scratch, so none of the engine's is reserved.
template <class Options, class Given, class Prepare>
wf_status prepared(Options (*convert)(const Given*), const Given* given, std::size_t* scratch_bytes,
                   const Prepare& prepare) {
  return guarded([&] {
    Options options = convert(given);
    if (scratch_bytes != nullptr) options.scratch = Scratch{};
    give(scratch_bytes, scratch_bytes_of(prepare(options)));
  });
}

template <class Program, class Given>
wf_status plan_grid(const wf_engine* engine, const Program* program, const wf_argument* arguments,
                    std::size_t argument_count, const Given* options, wf_grid_plan* grid) {
  return guarded([&] {
    const GridPlan plan = held(engine).prepare(
        held(program), to_arguments(arguments, argument_count), to_options(options));
    write_sized(grid, "grid",
                {0, plan.blocks, plan.launched_blocks, plan.cooperative, plan.scratch_bytes});
  });
}

}  // namespace

wf_status wf_prepare_scan(const wf_engine* engine, const wf_view* inputs, size_t input_count,
                          const wf_view* outputs, size_t output_count, const wf_op* op,
                          const wf_options* options, size_t* scratch_bytes) {
  const Operands operands{inputs, input_count, outputs, output_count};
  return prepared<ScanOptions>(to_scan_options, options, scratch_bytes, [&](const auto& planned) {
    return operands.pass(&Engine::plan_scan, engine, op, planned);
  });
}

wf_status wf_prepare_reduce(const wf_engine* engine, const wf_view* inputs, size_t input_count,
                            const wf_view* outputs, size_t output_count, const wf_op* op,
                            const wf_options* options, size_t* scratch_bytes) {
  const Operands operands{inputs, input_count, outputs, output_count};
  return prepared<ReduceOptions>(to_reduce_options, options, scratch_bytes,
                                 [&](const auto& planned) {
                                   return operands.pass(&Engine::plan_reduce, engine, op, planned);
                                 });
}

wf_status wf_prepare_select(const wf_engine* engine, const wf_view* inputs, size_t input_count,
                            const wf_view* outputs, size_t output_count, const wf_view* count,
                            const wf_predicate* keep, const wf_select_options* options,
                            size_t* scratch_bytes) {
  const Operands operands{inputs, input_count, outputs, output_count};
  return prepared<SelectOptions>(to_options, options, scratch_bytes, [&](const auto& planned) {
    return operands.pass(&Engine::plan_select, engine, count, keep, planned);
  });
}

wf_status wf_prepare_scan_vjp(const wf_engine* engine, const wf_gradient_arrays* arrays,
                              const wf_op* op, const wf_options* options, size_t* scratch_bytes) {
  return prepared<ScanOptions>(to_scan_options, options, scratch_bytes, [&](const auto& planned) {
    return held(engine).prepare_scan_vjp(to_arrays(arrays), held(op), planned);
  });
}

wf_status wf_prepare_reduce_vjp(const wf_engine* engine, const wf_gradient_arrays* arrays,
                                const wf_op* op, const wf_options* options, size_t* scratch_bytes) {
  return prepared<ReduceOptions>(
      to_reduce_options, options, scratch_bytes, [&](const auto& planned) {
        return held(engine).prepare_reduce_vjp(to_arrays(arrays), held(op), planned);
      });
}

wf_status wf_prepare_kernel(const wf_engine* engine, const wf_kernel* kernel,
                            const wf_argument* arguments, size_t argument_count,
                            const wf_kernel_options* options, size_t* scratch_bytes) {
  return prepared<KernelOptions>(to_options, options, scratch_bytes, [&](const auto& planned) {
    return held(engine).prepare(held(kernel), to_arguments(arguments, argument_count), planned);
  });
}

wf_status wf_prepare_loop(const wf_engine* engine, const wf_loop* loop,
                          const wf_argument* arguments, size_t argument_count,
                          const wf_loop_options* options, size_t* scratch_bytes) {
  return prepared<LoopOptions>(to_options, options, scratch_bytes, [&](const auto& planned) {
    return held(engine).prepare(held(loop), to_arguments(arguments, argument_count), planned);
  });
}

wf_status wf_plan_scan(const wf_engine* engine, const wf_view* inputs, size_t input_count,
                       const wf_view* outputs, size_t output_count, const wf_op* op,
                       const wf_options* options, wf_plan** plan) {
  const Operands operands{inputs, input_count, outputs, output_count};
  return create(plan, [&] {
    return operands.pass(&Engine::plan_scan, engine, op, to_scan_options(options));
  });
}

wf_status wf_plan_reduce(const wf_engine* engine, const wf_view* inputs, size_t input_count,
                         const wf_view* outputs, size_t output_count, const wf_op* op,
                         const wf_options* options, wf_plan** plan) {
  const Operands operands{inputs, input_count, outputs, output_count};
  return create(plan, [&] {
    return operands.pass(&Engine::plan_reduce, engine, op, to_reduce_options(options));
  });
}

wf_status wf_plan_select(const wf_engine* engine, const wf_view* inputs, size_t input_count,
                         const wf_view* outputs, size_t output_count, const wf_view* count,
                         const wf_predicate* keep, const wf_select_options* options,
                         wf_plan** plan) {
  const Operands operands{inputs, input_count, outputs, output_count};
  return create(plan, [&] {
    return operands.pass(&Engine::plan_select, engine, count, keep, to_options(options));
  });
}

void wf_plan_destroy(wf_plan* plan) { delete plan; }

size_t wf_plan_scratch_bytes(const wf_plan* plan) {
  return plan != nullptr ? plan->value.scratch_bytes() : 0;
}

wf_status wf_launch_plan(const wf_plan* plan, const wf_view* inputs, size_t input_count,
                         const wf_view* outputs, size_t output_count,
                         const wf_launch_options* options) {
  return guarded([&] {
    held(plan).launch(to_views(inputs, input_count, "inputs"),
                      to_views(outputs, output_count, "outputs"), to_options(options));
  });
}

wf_status wf_plan_kernel(const wf_engine* engine, const wf_kernel* kernel,
                         const wf_argument* arguments, size_t argument_count,
                         const wf_kernel_options* options, wf_grid_plan* grid) {
  return plan_grid(engine, kernel, arguments, argument_count, options, grid);
}

wf_status wf_plan_loop(const wf_engine* engine, const wf_loop* loop, const wf_argument* arguments,
                       size_t argument_count, const wf_loop_options* options, wf_grid_plan* grid) {
  return plan_grid(engine, loop, arguments, argument_count, options, grid);
}

wf_status wf_call_list_create(wf_call_list** list) {
  return create(list, [] { return CallList(); });
}

void wf_call_list_destroy(wf_call_list* list) { delete list; }

size_t wf_call_list_size(const wf_call_list* list) {
  return list != nullptr ? list->value.size() : 0;
}

wf_status wf_call_list_add_scan(wf_call_list* list, const wf_view* inputs, size_t input_count,
                                const wf_view* outputs, size_t output_count, const wf_op* op,
                                const wf_options* options) {
  const Operands operands{inputs, input_count, outputs, output_count};
  return guarded([&] { operands.pass(&CallList::add_scan, list, op, to_scan_options(options)); });
}

wf_status wf_call_list_add_reduce(wf_call_list* list, const wf_view* inputs, size_t input_count,
                                  const wf_view* outputs, size_t output_count, const wf_op* op,
                                  const wf_options* options) {
  const Operands operands{inputs, input_count, outputs, output_count};
  return guarded(
      [&] { operands.pass(&CallList::add_reduce, list, op, to_reduce_options(options)); });
}

wf_status wf_call_list_add_select(wf_call_list* list, const wf_view* inputs, size_t input_count,
                                  const wf_view* outputs, size_t output_count, const wf_view* count,
                                  const wf_predicate* keep, const wf_select_options* options) {
  const Operands operands{inputs, input_count, outputs, output_count};
  return guarded(
      [&] { operands.pass(&CallList::add_select, list, count, keep, to_options(options)); });
}

wf_status wf_call_list_add_kernel(wf_call_list* list, const wf_kernel* kernel,
                                  const wf_argument* arguments, size_t argument_count,
                                  const wf_kernel_options* options) {
  return guarded([&] {
    held(list).add_kernel(held(kernel), to_arguments(arguments, argument_count),
                          to_options(options));
  });
}

wf_status wf_call_list_add_loop(wf_call_list* list, const wf_loop* loop,
                                const wf_argument* arguments, size_t argument_count,
                                const wf_loop_options* options) {
  return guarded([&] {
    held(list).add_loop(held(loop), to_arguments(arguments, argument_count), to_options(options));
  });
}

wf_status wf_prepare_calls(const wf_engine* engine, const wf_call_list* list,
                           const wf_prepare_options* options) {
  return guarded([&] { held(engine).prepare(held(list), to_options(options)); });
}
