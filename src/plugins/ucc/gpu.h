// What the CUDA and ROCm components share: all but their names.
#pragma once

#include "component.h"

namespace sheaf::ucc {

void publish_gpu(Component* component);

}  // namespace sheaf::ucc
