// A request that owns its parts.
#pragma once

#include <string>
#include <vector>

#include "engine/problem/request.h"

namespace warpfold::detail {

class SavedRequest {
 public:
  // `op` is the request's.
  SavedRequest(const DefinitionHandle& op, const Request& given);
  SavedRequest(const SavedRequest&) = delete;
  SavedRequest& operator=(const SavedRequest&) = delete;

  [[nodiscard]] const Request& request() const { return request_; }

 private:
  DefinitionHandle op_;
  std::vector<View> inputs_;
  std::vector<View> outputs_;
  std::vector<View> totals_;
  std::vector<View> indices_;
  Partition over_;
  std::vector<SeedValue> init_;
  std::vector<std::string> parameter_names_;
  std::vector<Argument> parameters_;
  Request request_;
};

}  // namespace warpfold::detail
