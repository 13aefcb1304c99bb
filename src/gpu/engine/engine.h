// A GPU behind an executor thread: launches, merged launches and the persistent kernel, on one
// stream.
#pragma once

#include "core/backend.h"

namespace sheaf::gpu {

Status open_engine(const EngineOptions& options, Counters& counters,
                   std::unique_ptr<Engine>* engine);

}  // namespace sheaf::gpu
