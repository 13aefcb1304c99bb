// The CPU behind an executor thread, which runs small tasks itself and splits large ones.
#pragma once

#include "core/backend.h"

namespace sheaf::cpu {

Status open_engine(const EngineOptions& options, Counters& counters,
                   std::unique_ptr<Engine>* engine);

}  // namespace sheaf::cpu
