#include "engine/problem/saved_request.h"

namespace warpfold::detail {

SavedRequest::SavedRequest(const DefinitionHandle& op, const Request& given)
    : op_(op),
      inputs_(given.inputs.begin(), given.inputs.end()),
      outputs_(given.outputs.begin(), given.outputs.end()),
      totals_(given.totals.begin(), given.totals.end()),
      indices_(given.indices.begin(), given.indices.end()),
      over_(*given.over),
      init_(given.init.begin(), given.init.end()),
      parameters_(given.parameters.begin(), given.parameters.end()),
      request_(given) {
  parameter_names_.reserve(parameters_.size());
  for (Argument& argument : parameters_) {
    argument.name = parameter_names_.emplace_back(argument.name);
  }
  request_.inputs = inputs_;
  request_.outputs = outputs_;
  request_.totals = totals_;
  request_.indices = indices_;
  request_.over = &over_;
  request_.init = init_;
  request_.parameters = parameters_;
}

}  // namespace warpfold::detail
