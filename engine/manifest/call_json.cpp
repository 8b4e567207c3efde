#include "engine/manifest/call_json.h"

#include "engine/call/invocation.h"
#include "engine/manifest/json.h"

namespace warpfold::detail {
namespace {

// Each is well beyond what a call has. They keep a wrong file from taking long to refuse.
constexpr int kMaxDepth = 16;
constexpr std::size_t kMaxMembers = 20'000;
constexpr std::size_t kMaxLineBytes = 16 << 20;
constexpr std::size_t kMaxValues = kMaxSourceBytes + kMaxMembers;  // a text may be a list of bytes

Json encode_arguments(const Call& call) {
  const Program& program = *call.program;
  Json all = Json::array();
  for (std::size_t i = 0; i < program.arrays.size(); ++i) {
    all.push_back(
        {{"name", program.arrays[i].field.name}, {"array", encode(call.of(Role::kArray)[i])}});
  }
  for (std::size_t i = 0; const Operand& type : call.of(Role::kType)) {
    const std::string name = i == 0 ? "T" : program.source.types[i - 1].name;
    if (type.kind == Operand::Kind::kType)
      all.push_back({{"name", name}, {"type", name_of(type.type)}});
    ++i;
  }
  for (std::size_t i = 0; i < program.source.constants.size(); ++i) {
    const std::int64_t bits = call.of(Role::kConstant)[i].offset;
    all.push_back(
        {{"name", program.source.constants[i].name},
         {"value", program.source.constants[i].type == u64 ? Json(static_cast<std::uint64_t>(bits))
                                                           : Json(bits)}});
  }
  return all;
}

// The members of a Call that have no one name.
struct Unnamed {
  void operator()(const OpHandle& op) const {
    if (op) object[op->is_predicate ? "keep" : "op"] = encode_definition(*op);
  }

  void operator()(const ProgramHandle& program) const {
    if (!program) return;
    object[program->is_loop ? "loop" : "kernel"] =
        program->is_loop ? encode(program->source) : encode(kernel_source_of(*program));
    if (Json arguments = encode_arguments(call); !arguments.empty())
      object["arguments"] = arguments;
  }

  void operator()(const Call::Operands& operands) const {
    for (const Operand& operand : operands) {
      if (operand.role >= Role::kParameter) continue;
      const Json array = operand.is_array() ? encode(operand) : Json();
      Json& member = object[names_of(operand.role).all];
      names_of(operand.role).is_list ? member.push_back(array) : void(member = array);
    }
  }

  Json& object;
  const Call& call;
};

View decode_view(const Node& node) {
  if (node.json.is_null()) return unused;
  const auto array = decode<Operand>(node);
  node.require(node.json.contains("type"), "an array with a \"type\"");
  return {nullptr, array.type, array.shape, array.strides};
}

void add_operands(Invocation& made, const Node& node, Role role) {
  if (!names_of(role).is_list) return made.add_if_used(role, decode_view(node));
  node.require(node.json.is_array(), "a list");
  if (node.json.size() > kMaxOperands) fail_too_many(node.json.size(), "arrays", kMaxOperands);
  for (const Json& item : node.json) {
    const View view = decode_view({item, node.name});
    view.is_unused() && role == Role::kInit ? made.add(Role::kInit, 0) : made.add(role, {&view, 1});
  }
}

void add_arguments(Invocation& made, const Json& given) {
  KernelArguments arguments;
  Node{given, "arguments"}.require(given.is_array(), "a list");
  for (const Json& item : given) {
    for_each_member({item, "arguments"}, [&](const Node& member) {
      const auto name = item.find("name");
      member.require(name != item.end() && name->is_string(), "beside a \"name\"");
      const std::string_view text = name->get_ref<const std::string&>();
      if (member.name == "array") arguments.push_back({text, decode_view(member)});
      if (member.name == "type") arguments.push_back({text, decode<DType>(member)});
      if (member.name == "value") arguments.push_back({text, decode<Scalar>(member)});
      return is_listed(" name array type value ", member.name);
    });
  }
  made.add(arguments);
}

// The member that has its operator or its program, which it takes.
const char* take_source(Call& call, const Json& json) {
  if (call.function == Function::kOffsetsFromIds) return "call";
  const bool is_kernel = call.function == Function::kLaunch;
  const bool is_loop = call.function == Function::kIterateUntil;
  const bool selects = call.function == Function::kSelect;
  const char* name = is_kernel ? "kernel" : is_loop ? "loop" : selects ? "keep" : "op";
  if (!json.contains(name)) runtime::fail(ErrorCode::kInvalidArgument, "\"{}\" is missing", name);
  const Node node{json[name], name};
  if (is_kernel || is_loop) {
    call.program = is_kernel ? Kernel(decode<KernelSource>(node)).program()
                             : Loop(decode<LoopSource>(node)).program();
  } else if (!selects) {
    call.op = decode<Op>(node).definition();
  } else {
    call.op = (node.json.is_string() ? parse_predicate(decode_text(node))
                                     : Predicate(decode<PredicateSource>(node)))
                  .definition();
  }
  return name;
}

Json parse_json(std::string_view line) {
  if (line.size() > kMaxLineBytes) {
    runtime::fail(ErrorCode::kInvalidArgument, "it is past a line's limit of 16 MiB");
  }
  std::size_t members = 0;
  std::size_t values = 0;
  const auto check = [&](int depth, Json::parse_event_t event, const Json&) {
    members += event == Json::parse_event_t::key || event == Json::parse_event_t::object_start ||
               event == Json::parse_event_t::array_start;
    if (depth > kMaxDepth || members > kMaxMembers || ++values > kMaxValues) {
      runtime::fail(ErrorCode::kInvalidArgument, "it is too deep or too large to be a call");
    }
    return true;
  };
  try {
    return Json::parse(line, check);
  } catch (const Json::parse_error& error) {
    runtime::fail(ErrorCode::kInvalidArgument,
                  "it is not JSON at byte {}; a manifest has one whole object on each line",
                  error.byte);
  } catch (const Json::out_of_range&) {
    runtime::fail(ErrorCode::kInvalidArgument, "it has a number that is too large");
  }
}

}  // namespace

std::string format_line(const ManifestLine& line) {
  Json object{{kManifestMark, kManifestVersion}};
  add_members(object, line.call, Unnamed{object, line.call});
  if (line.portable) object["portable"] = true;
  if (!line.id.empty()) object["id"] = line.id;
  return object.dump();
}

ManifestLine parse_line(std::string_view text) {
  const Json json = parse_json(text);
  const auto mark = json.find(std::string(kManifestMark));
  if (mark == json.end()) {
    runtime::fail(ErrorCode::kInvalidArgument,
                  "it has no \"{}\"; record a manifest with WARPFOLD_MANIFEST", kManifestMark);
  }
  if (const auto version = decode<std::int64_t>({*mark, kManifestMark});
      version != kManifestVersion) {
    runtime::fail(ErrorCode::kInvalidArgument,
                  "it is in format {}, and this release reads {}; use a newer Warpfold", version,
                  kManifestVersion);
  }
  ManifestLine line{.call = {.function = decode<Function>({json.value("call", Json()), "call"})}};
  const std::string_view source = take_source(line.call, json);
  Invocation made(line.call);
  for_each_member({json, "the call"}, [&](const Node& member) {
    const auto* named = std::ranges::find(kRoleNames, member.name, &RoleNames::all);
    if (named != kRoleNames.end() && !made.call.program) {
      add_operands(made, member, static_cast<Role>(named - kRoleNames.begin()));
      return true;
    }
    if (member.name == "portable") line.portable = decode<bool>(member);
    line.has_fetch |= member.name == "fetch";
    return take_member(made.call, member) || member.name == source ||
           member.name == kManifestMark || is_listed(" arguments portable id fetch ", member.name);
  });
  if (made.call.program) add_arguments(made, json.value("arguments", Json::array()));
  // No kernel depends on the size of its grid.
  if (made.call.function == Function::kLaunch)
    made.call.grid.blocks = made.call.grid.cluster_blocks.value_or(1);
  line.call = made.call;
  return line;
}

}  // namespace warpfold::detail
