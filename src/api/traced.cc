#include "api/traced.h"

#include <cstdio>

#include "core/catalog.h"
#include "core/custom.h"

namespace sheaf::api {

// A copy has no operator.
trace::Label label_of(const char* kind, Tasks tasks, unsigned dtype, unsigned op) {
  const Fold& first = tasks.first->fold;
  const custom::Operator* own = custom::is_custom(first) ? &custom::of(first.reduction) : nullptr;
  const char* name = own != nullptr ? own->name : catalog::op_name(op);
  trace::Label label{
      kind, own != nullptr ? "custom" : catalog::kTypes[dtype].name, "", tasks.count, 0, 0};
  if (name != nullptr) std::snprintf(label.op, sizeof label.op, "%s", name);
  for (const Task& task : tasks) label.bytes += task.fold.bytes;
  label.count = label.bytes / (own != nullptr ? own->element_size : catalog::kTypes[dtype].size);
  return label;
}

trace::Label label_of(const Coding& task, const char* kind) {
  return {kind, "uint8", "", 1, task.stripes * task.bytes, task.stripes * task.bytes};
}

}  // namespace sheaf::api
