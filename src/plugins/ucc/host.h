// The UCC that has loaded this component.
#pragma once

#include <string>

#include "layout.h"

namespace sheaf::ucc {

// Puts `calls` where this UCC will look for them, going by its own CPU component. If that layout is
// unknown, `calls.init` goes wherever that component has any call, and the result says why it must
// refuse. Otherwise the result is nullptr.
const char* lay_out(const Calls& calls, Component* component);

// Empty if this release of UCC is one whose layout we know.
std::string why_release_is_unknown();

// UCC's own component of that name, such as "cpu", or nullptr if it is not running.
const ExecutorCalls* find_stock(const char* name);

}  // namespace sheaf::ucc
