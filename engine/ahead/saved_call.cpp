#include "engine/ahead/saved_call.h"

#include <list>

#include "engine/access.h"
#include "engine/engine_state.h"
#include "engine/problem/memory.h"
#include "engine/problem/saved_request.h"
#include "engine/programs/binding.h"
#include "engine/stub/diagnostics.h"
#include "engine/stub/program_stub.h"
#include "engine/stub/stub.h"

namespace warpfold::detail {
namespace {

// It has every feature that an option may ask for.
constexpr int kAblestArchitecture = 90;

class SavedOperatorCall final : public SavedCall {
 public:
  SavedOperatorCall(const DefinitionHandle& op, const Request& request) : saved_(op, request) {
    describe(request);
    check_outputs(request);
  }

  [[nodiscard]] Stream stream() const override { return request().stream; }

  [[nodiscard]] std::optional<runtime::KernelSource> source(int architecture, bool portable,
                                                            const Tuning& tuning) const override {
    const Problem problem = describe(request());
    if (problem.writes_nothing()) return std::nullopt;
    return generate_source(plan_schedule(problem, {architecture}, portable, tuning).spec,
                           *problem.op);
  }

  [[noreturn]] void rethrow(const Error& error) const override {
    rethrow_explained(error, request().call(), *request().op);
  }

  void load(EngineState& engine, const runtime::Queue& queue) const override {
    const Schedule schedule =
        plan_schedule(describe(request()), queue.device, engine.is_portable(), engine.tuning());
    engine.kernel_for(schedule.spec, request(), queue);
  }

  void prepare(EngineState& engine) const override { engine.prepare(request()); }

 private:
  [[nodiscard]] const Request& request() const { return saved_.request(); }

  SavedRequest saved_;
};

class SavedProgramCall final : public SavedCall {
 public:
  SavedProgramCall(std::shared_ptr<const Program> program, const ProgramRequest& request)
      : program_(std::move(program)) {
    std::visit([&](const auto* options) { options_ = *options; }, request.options);
    for (const KernelArgument& argument : *request.arguments) {
      const std::string_view name = names_.emplace_back(argument.name());
      std::visit([&](const auto& value) { arguments_.emplace_back(name, value); },
                 Access::value(argument));
    }
    variant_of(request, kAblestArchitecture, false);
  }

  [[nodiscard]] Stream stream() const override {
    return std::visit([](const auto& options) { return options.stream; }, options_);
  }

  [[nodiscard]] std::optional<runtime::KernelSource> source(
      int architecture, bool portable, const Tuning& /*tuning*/) const override {
    return generate_source(variant_of(request(arguments_), architecture, portable), *program_);
  }

  [[noreturn]] void rethrow(const Error& error) const override {
    rethrow_explained(error, program_->call(), *program_);
  }

  void load(EngineState& engine, const runtime::Queue& queue) const override {
    const KernelArguments arguments(arguments_);
    const ProgramRequest call = request(arguments);
    engine.kernel_for(variant_of(call, queue.device.architecture, engine.is_portable()), call,
                      queue);
  }

  void prepare(EngineState& engine) const override { prepare_program(engine, request(arguments_)); }

 private:
  static Variant variant_of(const ProgramRequest& request, int architecture, bool portable) {
    Variant variant = bind(*request.program, *request.arguments).variant;
    complete_variant(variant, request, architecture, portable);
    return variant;
  }

  // A KernelArguments has room for the most that there may be, so it is made only when needed.
  [[nodiscard]] ProgramRequest request(const KernelArguments& arguments) const {
    return std::visit(
        [&](const auto& options) {
          return ProgramRequest{program_.get(), &arguments, &options};
        },
        options_);
  }

  std::shared_ptr<const Program> program_;
  std::list<std::string> names_;
  std::vector<KernelArgument> arguments_;
  std::variant<KernelOptions, LoopOptions> options_;
};

}  // namespace

std::shared_ptr<const SavedCall> save_call(const DefinitionHandle& op, const Request& request) {
  return std::make_shared<SavedOperatorCall>(op, request);
}

std::shared_ptr<const SavedCall> save_call(std::shared_ptr<const Program> program,
                                           const ProgramRequest& request) {
  return std::make_shared<SavedProgramCall>(std::move(program), request);
}

}  // namespace warpfold::detail
