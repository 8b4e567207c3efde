// Matches a call's arguments with the names of a kernel or a loop.
#include <bitset>

#include "engine/call/invocation.h"
#include "engine/call/numbers.h"
#include "engine/op/names.h"

namespace warpfold::detail {
namespace {

class Finder {
 public:
  Finder(const Call& call, const KernelArguments& arguments) : call_(call), arguments_(arguments) {}

  // Null if the call does not give it.
  template <class Kind>
  const Kind* find(std::string_view name) {
    constexpr std::array kKindNames{"an array", "a number", "a type"};
    constexpr std::size_t kWanted = std::same_as<Kind, View>     ? 0
                                    : std::same_as<Kind, Scalar> ? 1
                                                                 : 2;
    const Kind* found = nullptr;
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      if (arguments_[i].name() != name) continue;
      if (found != nullptr) refuse(fmt::format("'{}' is given twice", name));
      found = std::get_if<Kind>(&arguments_[i].value());
      if (found == nullptr) {
        refuse(fmt::format("'{}' takes {}, but is given {}", name, kKindNames[kWanted],
                           kKindNames.at(arguments_[i].value().index())));
      }
      is_used_[i] = true;
    }
    return found;
  }

  template <class Kind>
  const Kind& given(std::string_view name, const std::optional<Kind>& fallback) {
    if (const auto* found = find<Kind>(name)) return *found;
    if (fallback) return *fallback;
    // A name that is missing is most often one that is misspelt.
    std::string names;
    for (const KernelArgument& argument : arguments_) {
      names += (names.empty() ? "" : ", ") + quoted(argument.name());
    }
    refuse(fmt::format("it needs '{}', but the call gives {}", name,
                       names.empty() ? "nothing" : names));
  }

  void refuse_unknown_names() const {
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      if (!is_used_[i]) refuse("it takes nothing named " + quoted(arguments_[i].name()));
    }
  }

 private:
  [[noreturn]] void refuse(const std::string& why) const {
    call_.refuse("{}: {}", call_.program->title(), why);
  }

  const Call& call_;
  const KernelArguments& arguments_;
  std::bitset<kMaxKernelArguments> is_used_;
};

}  // namespace

void Invocation::add(const KernelArguments& arguments) {
  const Program& program = *call.program;
  Finder finder(call, arguments);
  const std::optional<View> none;
  for (const ProgramArray& array : program.arrays) {
    add(Role::kArray, {&finder.given(array.field.name, none), 1});
  }
  for (const Parameter& parameter : program.source.parameters) {
    add(Role::kParameter, finder.given(parameter.name, parameter.fallback));
  }
  for (const ProgramReduction& reduction : program.reductions) {
    const std::vector<Parameter>& parameters = reduction.op().source.parameters;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      add(Role::kParameter, finder.given(reduction.parameter_names[i], parameters[i].fallback));
    }
  }
  const auto add_type = [&](const DType* type) {
    call.operands.push_back(type != nullptr ? Operand{Role::kType, Operand::Kind::kType, *type}
                                            : Operand{Role::kType});
  };
  add_type(finder.find<DType>("T"));
  for (const auto& [name, fallback] : program.source.types) add_type(&finder.given(name, fallback));
  for (const auto& [name, type, fallback] : program.source.constants) {
    const ValueBits bits = encode_value(call, name, finder.given(name, fallback), type);
    call.operands.emplace_back(constant(static_cast<std::int64_t>(bits[0]))).role = Role::kConstant;
  }
  finder.refuse_unknown_names();
}

}  // namespace warpfold::detail
