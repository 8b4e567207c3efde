// Operators, predicates, kernels and loops from their C sources.
#include <map>
#include <vector>

#include "engine/c_api/convert.h"

namespace warpfold::c_api {
namespace {

// Converts the lists of one source, and checks that each wf_detail is about an item of them.
class SourceLists {
 public:
  SourceLists(const wf_detail* details, std::size_t count) {
    if (list_of(details, count, "details").empty()) return;
    // The caller's wf_detail may be another release's, so its own size is the stride.
    const std::size_t stride = checked_size(details, "detail");
    const auto* bytes = reinterpret_cast<const char*>(details);
    for (std::size_t i = 0; i < count; ++i) {
      const auto* given = reinterpret_cast<const wf_detail*>(bytes + i * stride);
      if (given->size != stride) {
        refuse("details[{}].size is {}, but the first one's is {}", i, given->size, stride);
      }
      const wf_detail detail = read_sized(given, "detail");
      if (!unclaimed_.emplace(detail.of, list_of(detail.shape, detail.rank, "a detail's shape"))
               .second) {
        refuse("details[{}] is of the same item as an earlier one", i);
      }
    }
  }

  std::vector<Field> fields(const wf_fields& given, std::string_view name) {
    return convert(given, name, [](const Field& field, const wf_field&) { return field; });
  }

  std::vector<Parameter> parameters(const wf_fields& given) {
    return convert(given, "parameters", [](const Field& field, const wf_field& item) {
      return Parameter{field.name, field.type, fallback_of(item)};
    });
  }

  std::vector<TypeParameter> types(const wf_fields& given) {
    return convert(given, "types", [](const Field& field, const wf_field&) {
      return TypeParameter{field.name, field.type};
    });
  }

  std::vector<Constant> constants(const wf_fields& given) {
    return convert(given, "constants", [](const Field& field, const wf_field& item) {
      return Constant{field.name, field.type.value_or(i32), fallback_of(item)};
    });
  }

  std::vector<Vote> votes(const wf_fields& given) {
    return convert(given, "votes",
                   [](const Field& field, const wf_field&) { return Vote{field.name}; });
  }

  std::vector<Reduction> reductions(const wf_reduction* given, std::size_t count) {
    std::vector<Reduction> all;
    for (const wf_reduction& item : list_of(given, count, "reductions")) {
      const std::string name = claim(item);
      all.push_back(
          {name, item.op != nullptr ? item.op->value : ops::sum, to_type(item.accumulator, name)});
    }
    return all;
  }

  std::vector<Step> steps(const wf_step* given, std::size_t count) {
    std::vector<Step> all;
    for (const wf_step& item : list_of(given, count, "steps")) {
      all.push_back({claim(item), text_of(item.body)});
    }
    return all;
  }

  // A detail of a copy of an item would otherwise be dropped in silence.
  void check_all_claimed() const {
    if (!unclaimed_.empty()) refuse("a detail's `of` is no field, step or reduction of the source");
  }

 private:
  static std::optional<Scalar> fallback_of(const wf_field& field) {
    if (field.fallback.kind == WF_VALUE_NONE) return std::nullopt;
    return to_scalar(field.fallback, "the fallback of " + text_of(field.name));
  }

  // Returns the item's name. Only an item that has a place for a `shape` may have one.
  template <class Item>
  std::string claim(const Item& item, Dims* shape = nullptr) {
    if (const auto detail = unclaimed_.extract(&item); detail && !detail.mapped().empty()) {
      if (shape == nullptr) refuse("'{}' cannot have a shape", text_of(item.name));
      *shape = detail.mapped();
    }
    return text_of(item.name);
  }

  template <class Make, class Made = std::invoke_result_t<Make, Field, wf_field>>
  std::vector<Made> convert(const wf_fields& given, std::string_view list, Make make) {
    std::vector<Made> all;
    for (const wf_field& item : list_of(given.items, given.count, list)) {
      Dims shape;
      const std::string name = claim(item, std::same_as<Made, Field> ? &shape : nullptr);
      all.push_back(make({name, to_type(item.dtype, name), shape}, item));
    }
    return all;
  }

  std::map<const void*, Dims> unclaimed_;
};

std::vector<std::string> texts_of(const char* const* given, std::size_t count,
                                  std::string_view name) {
  std::vector<std::string> texts;
  for (const char* text : list_of(given, count, name)) texts.push_back(text_of(text));
  return texts;
}

OpSource to_source(const wf_op_source& given, SourceLists& lists) {
  if (given.limit_doublings < 0 || given.limit_doublings > 2) {
    refuse("limit_doublings is {}, but must be from 0 to 2", given.limit_doublings);
  }
  return {.state = lists.fields(given.state, "state"),
          .identity = text_of(given.identity),
          .combine = text_of(given.combine),
          .inputs = lists.fields(given.inputs, "inputs"),
          .load = text_of(given.load),
          .outputs = lists.fields(given.outputs, "outputs"),
          .store = text_of(given.store),
          .store_total = text_of(given.store_total),
          .empty = text_of(given.empty),
          .seeds = lists.fields(given.seeds, "seeds"),
          .seed = text_of(given.seed),
          .tables = lists.fields(given.tables, "tables"),
          .domain = enumerator(given.domain, Domain::kFloat, "domain"),
          .commutative = given.commutative != 0,
          .exact = given.exact != 0,
          .vjp = {text_of(given.combine_vjp), text_of(given.load_vjp), text_of(given.store_vjp),
                  text_of(given.store_total_vjp), text_of(given.vjp_add),
                  texts_of(given.vjp_ignores, given.vjp_ignore_count, "vjp_ignores"),
                  texts_of(given.dl_ignores, given.dl_ignore_count, "dl_ignores"),
                  given.takes_rounded_outputs != 0, given.vjp_in_order != 0},
          .limit_doublings = static_cast<std::uint8_t>(given.limit_doublings)};
}

PredicateSource to_source(const wf_predicate_source& given, SourceLists& lists) {
  return {.inputs = lists.fields(given.inputs, "inputs"),
          .keep = text_of(given.keep),
          .tables = lists.fields(given.tables, "tables")};
}

KernelSource to_source(const wf_kernel_source& given, SourceLists& lists) {
  return {.inputs = lists.fields(given.inputs, "inputs"),
          .outputs = lists.fields(given.outputs, "outputs"),
          .types = lists.types(given.types),
          .constants = lists.constants(given.constants),
          .body = text_of(given.body)};
}

LoopSource to_source(const wf_loop_source& given, SourceLists& lists) {
  return {.inputs = lists.fields(given.inputs, "inputs"),
          .outputs = lists.fields(given.outputs, "outputs"),
          .types = lists.types(given.types),
          .constants = lists.constants(given.constants),
          .state = lists.fields(given.state, "state"),
          .votes = lists.votes(given.votes),
          .reductions = lists.reductions(given.reductions, given.reduction_count),
          .before = text_of(given.before),
          .steps = lists.steps(given.steps, given.step_count),
          .condition = text_of(given.condition),
          .after = text_of(given.after)};
}

// Every source has a name, parameters, helpers and details. `to_source` converts the rest.
template <class Source, class Handle>
wf_status create_from(const Source* source, Handle** handle) {
  return create(handle, [&] {
    const Source given = read_sized(source, "source");
    SourceLists lists(given.details, given.detail_count);
    auto made = to_source(given, lists);
    if (!text_of(given.name).empty()) made.name = given.name;
    made.parameters = lists.parameters(given.parameters);
    made.helpers = text_of(given.helpers);
    lists.check_all_claimed();
    return decltype(Handle::value)(made);
  });
}

template <class Handle>
const char* name_of_handle(const Handle* handle) {
  return handle != nullptr ? handle->name.c_str() : "";
}

Predicate predicate_named(std::string_view name) {
  if (name == "nonzero") return predicates::nonzero;
  if (name == "masked") return predicates::masked;
  refuse("unknown predicate '{}'; the predicates are nonzero and masked", name);
}

}  // namespace
}  // namespace warpfold::c_api

using namespace warpfold;
using namespace warpfold::c_api;

wf_status wf_op_create(const wf_op_source* source, wf_op** op) { return create_from(source, op); }

wf_status wf_op_create_named(const char* name, wf_op** op) {
  return create(op, [&] { return parse_op(&required(name, "name")); });
}

void wf_op_destroy(wf_op* op) { delete op; }

const char* wf_op_name(const wf_op* op) { return name_of_handle(op); }

wf_status wf_op_output_types(const wf_op* op, const wf_dtype* inputs, size_t input_count,
                             wf_dtype* outputs, size_t* output_count) {
  return guarded([&] {
    std::size_t& count = required(output_count, "output_count");
    std::vector<DType> given;
    for (const wf_dtype type : list_of(inputs, input_count, "inputs")) {
      given.push_back(to_required_type(type, "an input"));
    }
    const std::vector<DType> types = held(op).output_types(given);
    if (outputs != nullptr) {
      if (count < types.size()) {
        refuse("outputs has room for {}, but {} has {} outputs", count, op->name, types.size());
      }
      std::ranges::transform(types, outputs, from_type);
    }
    count = types.size();
  });
}

wf_status wf_predicate_create(const wf_predicate_source* source, wf_predicate** predicate) {
  return create_from(source, predicate);
}

wf_status wf_predicate_create_named(const char* name, wf_predicate** predicate) {
  return create(predicate, [&] { return predicate_named(&required(name, "name")); });
}

void wf_predicate_destroy(wf_predicate* predicate) { delete predicate; }

const char* wf_predicate_name(const wf_predicate* predicate) { return name_of_handle(predicate); }

wf_status wf_kernel_create(const wf_kernel_source* source, wf_kernel** kernel) {
  return create_from(source, kernel);
}

void wf_kernel_destroy(wf_kernel* kernel) { delete kernel; }

const char* wf_kernel_name(const wf_kernel* kernel) { return name_of_handle(kernel); }

wf_status wf_loop_create(const wf_loop_source* source, wf_loop** loop) {
  return create_from(source, loop);
}

void wf_loop_destroy(wf_loop* loop) { delete loop; }

const char* wf_loop_name(const wf_loop* loop) { return name_of_handle(loop); }
