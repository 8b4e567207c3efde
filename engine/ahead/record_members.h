// The members of each object in a manifest, for writing and for reading. Each function calls
// `visit(name, member)`. Fallbacks are left out: a call's record has the values that count.
#pragma once

#include <concepts>
#include <type_traits>

#include "engine/ahead/call_record.h"

namespace warpfold::detail {

template <class Any, class... Plain>
concept OneOf = (std::same_as<std::remove_const_t<Any>, Plain> || ...);

void visit_members(OneOf<Field, Parameter, Constant> auto& field, auto visit) {
  visit("name", field.name);
  visit("type", field.type);
}

void visit_members(OneOf<TypeParameter, Vote> auto& named, auto visit) {
  visit("name", named.name);
}

void visit_members(OneOf<Step> auto& step, auto visit) {
  visit("name", step.name);
  visit("body", step.body);
}

void visit_members(OneOf<Reduction> auto& reduction, auto visit) {
  visit("name", reduction.name);
  visit("op", reduction.op);
  visit("accumulator", reduction.accumulator);
}

void visit_common_members(auto& source, auto visit) {
  visit("name", source.name);
  visit("inputs", source.inputs);
  visit("parameters", source.parameters);
  visit("helpers", source.helpers);
}

void visit_members(OneOf<OpSource> auto& op, auto visit) {
  visit_common_members(op, visit);
  visit("state", op.state);
  visit("identity", op.identity);
  visit("combine", op.combine);
  visit("load", op.load);
  visit("outputs", op.outputs);
  visit("store", op.store);
  visit("store_total", op.store_total);
  visit("empty", op.empty);
  visit("seeds", op.seeds);
  visit("seed", op.seed);
  visit("domain", op.domain);
  visit("commutative", op.commutative);
  visit("exact", op.exact);
}

void visit_members(OneOf<PredicateSource> auto& predicate, auto visit) {
  visit_common_members(predicate, visit);
  visit("keep", predicate.keep);
}

void visit_program_members(auto& program, auto visit) {
  visit_common_members(program, visit);
  visit("outputs", program.outputs);
  visit("types", program.types);
  visit("constants", program.constants);
}

void visit_members(OneOf<KernelSource> auto& kernel, auto visit) {
  visit_program_members(kernel, visit);
  visit("body", kernel.body);
}

void visit_members(OneOf<LoopSource> auto& loop, auto visit) {
  visit_program_members(loop, visit);
  visit("state", loop.state);
  visit("votes", loop.votes);
  visit("reductions", loop.reductions);
  visit("before", loop.before);
  visit("steps", loop.steps);
  visit("condition", loop.condition);
  visit("after", loop.after);
}

void visit_members(OneOf<ArrayRecord> auto& array, auto visit) {
  visit("type", array.type);
  visit("shape", array.shape);
  visit("strides", array.strides);
}

void visit_members(OneOf<ArgumentRecord> auto& argument, auto visit) {
  visit("name", argument.name);
  visit("array", argument.array);
  visit("type", argument.type);
  visit("value", argument.value);
}

void visit_members(OneOf<CallRecord> auto& record, auto visit) {
  visit("call", record.call);
  visit("op", record.op);
  visit("fetch", record.traits.fetch);
  visit("algebra", record.traits.algebra);
  visit("derived", record.traits.is_derived);
  visit("discards", record.traits.discards);
  visit("keep", record.keep);
  visit("inputs", record.inputs);
  visit("outputs", record.outputs);
  visit("total", record.total);
  visit("init", record.init);
  visit("count", record.count);
  visit("indices", record.indices);
  visit("axes", record.axes);
  visit("blocks", record.blocks);
  visit("segments", record.segments);
  visit("head_flags", record.head_flags);
  visit("exclusive", record.exclusive);
  visit("reverse", record.reverse);
  visit("accumulator", record.accumulator);
  visit("loop", record.loop);
  visit("kernel", record.kernel);
  visit("arguments", record.arguments);
  visit("threads", record.threads);
  visit("cooperative", record.cooperative);
  visit("cluster_blocks", record.cluster_blocks);
  visit("portable", record.portable);
  visit("id", record.id);
}

// In the order of each enum's values.
constexpr auto names_of(Domain /*any*/) { return std::array{"any", "real", "integer", "float"}; }
constexpr auto names_of(device::Fetch /*any*/) { return std::array{"own", "next", "nothing"}; }
constexpr auto names_of(Algebra /*any*/) {
  return std::array{"unknown", "sum", "product", "affine", "moments"};
}

template <class T>
inline constexpr bool kIsVector = false;
template <class T>
inline constexpr bool kIsVector<std::vector<T>> = true;

template <class T>
inline constexpr bool kIsOptional = false;
template <class T>
inline constexpr bool kIsOptional<std::optional<T>> = true;

}  // namespace warpfold::detail
