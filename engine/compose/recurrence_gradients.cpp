// The gradient of a recurrence's scan. A product is the recurrence with no b, from 1. The operators
// are in templates/adaptors/recurrence_adjoints.cuh.
#include "engine/compose/backward_call.h"
#include "engine/op/built_in.h"

namespace warpfold::detail {
namespace {

using device::Fetch;

OpHandle recurrence_inside(Adaptor adaptor) {
  adaptor.header = "recurrence_adjoints";
  return adjoint(ops::recurrence, adaptor);
}

// In an exclusive scan it gives each item the one before it.
OpHandle latest() {
  return share(define(OpSource{.name = "latest",
                               .state = {{"x"}, {"is_there", boolean}},
                               .identity = "{T(0), false}",
                               .combine = "return r.is_there ? r : l;",
                               .inputs = {{"x"}},
                               .load = "return {x, true};",
                               .outputs = {{"x"}},
                               .seeds = {{"x"}},
                               .seed = "return {x, true};",
                               .exact = true}));
}

class RecurrenceStages {
 public:
  explicit RecurrenceStages(const BackwardCall& backward)
      : backward_(backward),
        forward_(backward.call.modes),
        is_product_(backward.op() == "prod"),
        da_(backward.input_gradient()),
        db_(is_product_ ? Operand{} : backward.call.of(Role::kInputGradient)[1]),
        first_(backward.init_or(is_product_ ? 1 : 0)) {}

  void add() const {
    const Operand& a = backward_.input();
    const Operand& b = backward_.call.of(Role::kInput).back();
    if (!da_.is_array()) return add_adjoint("kNone", {});
    if (!b.is_array()) return add_adjoint("kNothing", {});
    if (backward_.chunking && backward_.chunking->sums_steps != 0) {
      add_adjoint("kSlopes", {});
      return add_slopes(a, b);
    }
    // Mending makes b's gradient anew, from a flow that has been rounded as a's is.
    const bool has_room =
        db_.is_array() && (db_.type == da_.type || size_of(db_.type) < size_of(da_.type));
    // One as wide as an input is staged in that one's place.
    const std::size_t bytes = size_of(da_.type);
    const Operand exponents = has_room ? Operand{}
                                       : backward_.take(bytes == 2   ? i16
                                                        : bytes == 8 ? i64
                                                                     : i32);
    add_adjoint("kMending", exponents);
    add_mending(a, b, has_room ? db_ : exponents, has_room ? db_ : Operand{});
  }

 private:
  // An exclusive y is the previous state of its own item. An inclusive one is fetched from the item
  // before, bar at the index `edge`, where the row starts. If rows start at different ones, a scan
  // shifts the outputs.
  [[nodiscard]] bool needs_previous() const { return da_.is_array() && !forward_.exclusive; }
  [[nodiscard]] bool shifts() const { return needs_previous() && !backward_.first_index(); }

  void add_adjoint(const char* then, const Operand& exponents) const {
    const Operand& g = backward_.output_gradient();
    Operand y = da_.is_array() ? backward_.output() : g;
    if (shifts()) {
      const Operand previous = y.type == da_.type ? da_ : backward_.take(y.type);
      backward_.scan({y}, {previous}, made_once([] { return latest(); }),
                     {{.exclusive = true, .reverse = forward_.reverse}, {first_}});
      y = previous;
    }
    const Fetch fetch = !da_.is_array()                 ? Fetch::kNothing
                        : needs_previous() && !shifts() ? Fetch::kNext
                                                        : Fetch::kOwn;
    const OpHandle op = recurrence_inside(
        {.wrapper = "RecurrenceAdjoint",
         .arguments = fmt::format(", {}, GatesThen::{}, {}", forward_.exclusive, then,
                                  storage_name(da_.is_array() ? da_.type : f32)),
         .inputs = {{{"a"}, {"g"}, {"y"}}},
         .outputs = {{{"da"}, {"db"}, {"exponent", i32}}},
         .totals = {{{"d_first"}}},
         .seeds = std::vector<Field>{},
         .parameters = {{"first"}, {"edge", i64}},
         .traits = OpTraits{{Fetch::kOwn, Fetch::kOwn, fetch}}});
    StageOptions options = backward_.backward_options(true);
    options.parameters = {constant(backward_.first_index().value_or(-1))};
    options.chunking = backward_.chunking;
    const Operand first = fetch == Fetch::kNext ? first_ : constant(0);
    give_first(options, first);
    backward_.scan({backward_.input(), g, y}, {da_, db_, exponents},
                   carrying_if(first.is_array(), op), options);
  }

  void add_mending(const Operand& a, const Operand& b, const Operand& holder,
                   const Operand& db) const {
    const Operand& y = backward_.output();
    const OpHandle op = recurrence_inside(
        {.wrapper = "Mending",
         .arguments = fmt::format(", {}, {}, {}, {}", forward_.exclusive, is_product_, shifts(),
                                  storage_name(y.type)),
         .inputs = {{{"a"}, {"b"}, {"y"}, {"da"}, {"holder"}}},
         .outputs = {{{"da"}, {"db"}}},
         .state = {{"latest"}},
         .traits = OpTraits{{Fetch::kOwn, is_product_ ? Fetch::kNothing : Fetch::kOwn}},
         .suffix = " mending"});
    backward_.scan({a, b, y, da_, holder}, {da_, db}, op,
                   {.modes = {.exclusive = true, .reverse = forward_.reverse},
                    .init = {first_},
                    .stands_by = true});
  }

  void add_slopes(const Operand& a, const Operand& b) const {
    const auto slopes = [] {
      return recurrence_inside({.wrapper = "GateSlopes",
                                .inputs = {{{"a"}, {"b"}, {"g"}}},
                                .outputs = {{{"da"}}},
                                .state = {{"mantissas", {}, {4}}, {"exponents", i32, {4}}},
                                .replaces_state = true,
                                .suffix = " slopes"});
    };
    backward_.scan(
        {a, b, backward_.output_gradient()}, {da_}, made_once(slopes),
        {.modes = forward_, .init = {first_}, .chunking = backward_.chunking, .stands_by = true});
  }

  const BackwardCall& backward_;
  const Modes& forward_;
  bool is_product_;
  const Operand& da_;
  Operand db_;
  Operand first_;
};

}  // namespace

void recurrence_backward(const BackwardCall& backward) { RecurrenceStages(backward).add(); }

}  // namespace warpfold::detail
