// A launch in the driver's terms.
#pragma once

#include "runtime/backend.h"
#include "runtime/cuda/driver.h"

namespace warpfold::runtime {

class LaunchConfig {
 public:
  LaunchConfig(const Launch& launch, CUstream stream, bool capturing) {
    // No launch has two attributes.
    if (launch.cooperative) {
      attribute_.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
      attribute_.value.cooperative = 1;
    } else if (launch.cluster_blocks != 1) {
      attribute_.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
      attribute_.value.clusterDim = {launch.cluster_blocks, 1, 1};
    } else if (launch.may_start_early && (!capturing || driver().version >= 12030)) {
      // In a graph it makes a kind of edge that older drivers refuse.
      attribute_.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
      attribute_.value.programmaticStreamSerializationAllowed = 1;
    }
    config_.gridDimX = launch.blocks.x;
    config_.gridDimY = launch.blocks.y;
    config_.gridDimZ = launch.blocks.z;
    config_.blockDimX = launch.threads.x;
    config_.blockDimY = launch.threads.y;
    config_.blockDimZ = launch.threads.z;
    config_.sharedMemBytes = launch.shared_bytes;
    config_.hStream = stream;
    config_.attrs = &attribute_;
    config_.numAttrs = attribute_.id == CU_LAUNCH_ATTRIBUTE_IGNORE ? 0 : 1;
  }
  LaunchConfig(const LaunchConfig&) = delete;
  LaunchConfig& operator=(const LaunchConfig&) = delete;

  [[nodiscard]] const CUlaunchConfig* get() const { return &config_; }

 private:
  CUlaunchAttribute attribute_{};
  CUlaunchConfig config_{};
};

}  // namespace warpfold::runtime
