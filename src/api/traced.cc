#include "api/traced.h"

#include <cstdio>

#include "core/catalog.h"
#include "core/custom.h"

namespace sheaf::api {

// A copy has no operator.
trace::Label label_of(const char* kind, const Fold& fold, unsigned dtype, unsigned op) {
  const custom::Operator* own = custom::is_custom(fold) ? &custom::of(fold.reduction) : nullptr;
  const char* name = own != nullptr ? own->name : catalog::op_name(op);
  const char* type = own != nullptr ? "custom" : catalog::kTypes[dtype].name;
  const size_t element = own != nullptr ? own->element_size : catalog::kTypes[dtype].size;
  trace::Label label{kind, type, "", 1, fold.bytes / element, fold.bytes};
  if (name != nullptr) std::snprintf(label.op, sizeof label.op, "%s", name);
  return label;
}

trace::Label label_of(const char* kind, Batch reductions, unsigned dtype, unsigned op) {
  Fold total = static_cast<const ReduceTask&>(reductions[0]).fold;
  for (size_t i = 1; i < reductions.size(); ++i) total.bytes += Volume(reductions[i]).written;
  trace::Label label = label_of(kind, total, dtype, op);
  label.tasks = reductions.size();
  return label;
}

// The type and the bytes are those of the first destination.
trace::Label label_of(const SumTask& task) {
  const FormatFacts& format = task.format(task.sum.n_inputs);
  const size_t count = task.sum.count;
  return {"sum", format.name, "", 1, count, format.data_bytes(count) + format.scale_bytes(count)};
}

// The bytes are those of x.
trace::Label label_of(const TotalTask& task, unsigned dtype) {
  return {"total", catalog::kTypes[dtype].name, "",
          1,       task.terms() / task.parts,   task.terms() * task.element_bytes};
}

trace::Label label_of(const CodingTask& task, const char* kind) {
  return {kind, "uint8", "", 1, task.stripes * task.bytes, task.stripes * task.bytes};
}

}  // namespace sheaf::api
