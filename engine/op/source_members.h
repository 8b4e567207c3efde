// The members of a user's source, for its key, a manifest and Python. Fallbacks are left out: a
// call has the values that count.
#pragma once

#include <warpfold/loop.h>

#include "engine/op/definition.h"
#include "engine/op/members.h"
#include "runtime/digest.h"

namespace warpfold::detail {

template <class T, class... Any>
concept OneOf = (std::same_as<T, Any> || ...);

template <OneOf<Field, Parameter, Constant> T>
void list_members(Tag<T> /*tag*/, auto visit) {
  visit("name", &T::name);
  visit("type", &T::type);
  if constexpr (std::same_as<T, Field>) visit("shape", &T::shape);
}

template <OneOf<TypeParameter, Vote> T>
void list_members(Tag<T> /*tag*/, auto visit) {
  visit("name", &T::name);
}

void list_members(Tag<Step> /*tag*/, auto visit) {
  visit("name", &Step::name);
  visit("body", &Step::body);
}

void list_members(Tag<Reduction> /*tag*/, auto visit) {
  visit("name", &Reduction::name);
  visit("op", &Reduction::op);
  visit("accumulator", &Reduction::accumulator);
}

template <class T>
void list_common_members(Tag<T> /*tag*/, auto visit) {
  visit("name", &T::name);
  visit("inputs", &T::inputs);
  visit("parameters", &T::parameters);
  visit("helpers", &T::helpers);
}

void list_members(Tag<VjpSource> /*tag*/, auto visit) {
  visit("combine_vjp", &VjpSource::combine);
  visit("load_vjp", &VjpSource::load);
  visit("store_vjp", &VjpSource::store);
  visit("store_total_vjp", &VjpSource::store_total);
  visit("vjp_add", &VjpSource::add);
  visit("vjp_ignores", &VjpSource::ignores);
  visit("dl_ignores", &VjpSource::dl_ignores);
  visit("takes_rounded_outputs", &VjpSource::takes_rounded_outputs);
  visit("vjp_in_order", &VjpSource::in_order);
}

void list_members(Tag<OpSource> tag, auto visit) {
  list_common_members(tag, visit);
  visit("state", &OpSource::state);
  visit("identity", &OpSource::identity);
  visit("combine", &OpSource::combine);
  visit("load", &OpSource::load);
  visit("outputs", &OpSource::outputs);
  visit("store", &OpSource::store);
  visit("store_total", &OpSource::store_total);
  visit("empty", &OpSource::empty);
  visit("seeds", &OpSource::seeds);
  visit("seed", &OpSource::seed);
  visit("domain", &OpSource::domain);
  visit("commutative", &OpSource::commutative);
  visit("exact", &OpSource::exact);
  visit("tables", &OpSource::tables);
  visit("", &OpSource::vjp);
  visit("limit_doublings", &OpSource::limit_doublings);
}

void list_members(Tag<PredicateSource> tag, auto visit) {
  list_common_members(tag, visit);
  visit("keep", &PredicateSource::keep);
  visit("tables", &PredicateSource::tables);
}

template <class T>
void list_program_members(Tag<T> tag, auto visit) {
  list_common_members(tag, visit);
  visit("outputs", &T::outputs);
  visit("types", &T::types);
  visit("constants", &T::constants);
}

void list_members(Tag<KernelSource> tag, auto visit) {
  list_program_members(tag, visit);
  visit("body", &KernelSource::body);
}

void list_members(Tag<LoopSource> tag, auto visit) {
  list_program_members(tag, visit);
  visit("state", &LoopSource::state);
  visit("votes", &LoopSource::votes);
  visit("reductions", &LoopSource::reductions);
  visit("before", &LoopSource::before);
  visit("steps", &LoopSource::steps);
  visit("condition", &LoopSource::condition);
  visit("after", &LoopSource::after);
}

SourceKey key_of(const auto&... parts) {
  std::string text;
  const auto add = [&]<class Part>(const Part& part) {
    if constexpr (std::same_as<Part, std::string>) text += std::to_string(part.size()) + ':' + part;
    if constexpr (!std::same_as<Part, std::string>) text += std::to_string(part) + ' ';
  };
  (flatten(parts, add), ...);
  SourceKey key{};
  runtime::digest_of(text).copy(key.data(), key.size());
  return key;
}

}  // namespace warpfold::detail
