// Op, Predicate, Kernel and Loop: thin handles over a definition.
#include "engine/op/built_in.h"
#include "engine/op/program.h"
#include "engine/op/promotion.h"

namespace warpfold {

Op::Op(const OpSource& source) : own_(share(detail::define(source))) {}

detail::OpHandle Op::definition() const { return own_ ? own_ : built_in_definition(built_in_); }

std::string_view Op::name() const { return definition()->source.name; }

std::vector<DType> Op::output_types(std::span<const DType> inputs) const {
  return usual_output_types(*definition(), inputs);
}

Predicate::Predicate(const PredicateSource& source) : own_(share(detail::define(source))) {}

detail::OpHandle Predicate::definition() const {
  return own_ ? own_ : built_in_definition(built_in_);
}

std::string_view Predicate::name() const { return definition()->source.name; }

Kernel::Kernel(const KernelSource& source)
    : program_(std::make_shared<const detail::Program>(detail::define(source))) {}

std::string_view Kernel::name() const { return program_->source.name; }

Loop::Loop(const LoopSource& source)
    : program_(std::make_shared<const detail::Program>(detail::define(source))) {}

std::string_view Loop::name() const { return program_->source.name; }

}  // namespace warpfold
