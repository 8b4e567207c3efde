// Op and Predicate: thin handles over a definition.
#include <atomic>
#include <utility>

#include "engine/access.h"
#include "engine/operators/definition.h"
#include "engine/problem/types.h"

namespace warpfold {
namespace detail {

struct DefinitionHandle::Shared {
  OpDefinition definition;
  std::atomic<std::size_t> owners = 1;
};

DefinitionHandle::DefinitionHandle(OpDefinition&& definition)
    : shared_(new Shared{std::move(definition)}) {}

DefinitionHandle::DefinitionHandle(const DefinitionHandle& other) noexcept
    : built_in_(other.built_in_), shared_(other.shared_) {
  if (shared_ != nullptr) ++shared_->owners;
}

DefinitionHandle& DefinitionHandle::operator=(DefinitionHandle other) noexcept {
  built_in_ = other.built_in_;
  std::swap(shared_, other.shared_);
  return *this;
}

void DefinitionHandle::release() noexcept {
  if (--shared_->owners == 0) delete shared_;
}

const OpDefinition& DefinitionHandle::get() const {
  return shared_ != nullptr ? shared_->definition : built_in_definition(built_in_);
}

Op make_op(OpSource source, OpTraits traits) {
  return Access::op_of(DefinitionHandle(define(std::move(source), std::move(traits))));
}

Op derive_op(OpSource source, OpTraits traits) {
  traits.is_derived = true;
  return make_op(std::move(source), std::move(traits));
}

}  // namespace detail

Op::Op(const OpSource& source) : handle_(detail::define(source)) {}

std::string_view Op::name() const { return handle_.get().source.name; }

std::vector<DType> Op::output_types(std::span<const DType> inputs) const {
  return detail::usual_output_types(handle_.get(), inputs);
}

Predicate::Predicate(const PredicateSource& source) : handle_(detail::define(source)) {}

std::string_view Predicate::name() const { return handle_.get().source.name; }

}  // namespace warpfold
