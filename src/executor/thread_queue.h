// The posters' side of SHEAF_MODE_THREAD and SHEAF_MODE_PERSISTENT.
#pragma once

#include "core/backend.h"
#include "executor/failure.h"

namespace sheaf {

// The counters and the failure outlive the queue. Destroying it finishes posted work.
Status open_thread_queue(const sheaf_executor_params_t& params, std::unique_ptr<Engine> engine,
                         Counters& counters, Failure& failure, std::unique_ptr<WorkQueue>* queue);

}  // namespace sheaf
