// The fused sum: its operands are checked, and taken apart into a list of buffers.
#include <cstdio>

#include "api/boundary.h"
#include "api/ranges.h"
#include "api/short_sum.h"
#include "api/traced.h"

using namespace sheaf;

namespace {

struct Call {
  const sheaf_output_t* outputs;
  size_t n_outputs;
  const sheaf_input_t* inputs;
  size_t n_inputs;
  sheaf_sum_options_t options;
};

// What the caller calls an operand.
struct Operand {
  const char* array;  // or nullptr for the addend
  size_t index;
};

// Calls `visit(operand, buffers)` in the order of the task's list, until that fails.
template <class Visit>
SHEAF_ALWAYS_INLINE Status each_operand(const Call& call, Visit visit) {
  for (size_t i = 0; i < call.n_inputs; ++i) SHEAF_TRY(visit({"inputs", i}, call.inputs[i]));
  if (call.options.addend != nullptr) SHEAF_TRY(visit({nullptr, 0}, *call.options.addend));
  for (size_t i = 0; i < call.n_outputs; ++i) SHEAF_TRY(visit({"outputs", i}, call.outputs[i]));
  return SHEAF_OK;
}

// ---- Messages ----

struct Name {
  [[gnu::cold]] Name(const Operand& operand, const char* field) { set(operand, field); }

  // Of a range of the task.
  [[gnu::cold]] Name(const Call& call, const Range& range) {
    const bool is_scales = range.operand % 2 != 0;
    size_t first = 0;
    each_operand(call, [&](const Operand& operand, const auto& buffers) {
      const size_t j = range.operand / 2 - std::exchange(first, first + buffers.n);
      if (j >= buffers.n) return SHEAF_OK;
      const size_t used = set(operand, is_scales ? "scales" : "data");
      if (j != 0) {
        std::snprintf(text + used, sizeof text - used, " + %zu * %s", j,
                      is_scales ? "scales_stride" : "stride");
      }
      return SHEAF_OK;
    });
  }

  size_t set(const Operand& operand, const char* field) {
    return operand.array == nullptr ? std::snprintf(text, sizeof text, "addend->%s", field)
                                    : std::snprintf(text, sizeof text, "%s[%zu].%s", operand.array,
                                                    operand.index, field);
  }

  char text[96] = "non_finite";
};

[[gnu::cold]] Status refuse_format(const char* name, unsigned format) {
  return fail(SHEAF_ERR_INVALID_ARG, "%s is %d; it must be a sheaf_format_t, from 0 to %zu", name,
              static_cast<int>(format), kFormatCount - 1);
}

[[gnu::cold]] Status refuse_range(const Call& call, const api::Violation& violation,
                                  size_t alignment) {
  const Range& range = violation.range;
  const Name name(call, range);
  switch (violation.rule) {
    case api::Rule::kNotNull:
      return fail(SHEAF_ERR_INVALID_ARG, "%s is NULL, and count is not 0", name.text);
    case api::Rule::kAligned:
      return fail(SHEAF_ERR_INVALID_ARG, "%s is %#zx; it must be aligned to %zu bytes", name.text,
                  range.start, alignment);
    case api::Rule::kApart:
      return fail(
          SHEAF_ERR_INVALID_ARG,
          "%s (%#zx, %zu bytes) overlaps %s (%#zx, %zu bytes); a destination may be exactly "
          "a source or the addend, with the same format, data and scales, and otherwise "
          "what is written must be apart",
          Name(call, violation.written).text, violation.written.start, violation.written.bytes,
          name.text, range.start, range.bytes);
    default:
      return fail(SHEAF_ERR_INVALID_ARG,
                  "%s is %#zx, and count makes it %zu bytes long, which overflows an address",
                  name.text, range.start, range.bytes);
  }
}

// ---- Checks ----

Status check_count(size_t count) {
  if (count <= FormatFacts::kMaxElements) return SHEAF_OK;
  return fail(SHEAF_ERR_INVALID_ARG, "count is %zu; it must be at most %zu", count,
              FormatFacts::kMaxElements);
}

Status check_options(const sheaf_sum_options_t* given, sheaf_sum_options_t* options) {
  if (given == nullptr) return SHEAF_OK;
  SHEAF_TRY(api::check_size(given, "options"));
  *options = *given;
  if (const unsigned order = options->order; order > SHEAF_ORDER_TREE) {
    return fail(SHEAF_ERR_INVALID_ARG, "options->order is %d; it must be a sheaf_order_t, 0 or 1",
                static_cast<int>(order));
  }
  if (const unsigned rule = options->scale_rule; rule > SHEAF_SCALE_FLOOR) {
    return fail(SHEAF_ERR_INVALID_ARG,
                "options->scale_rule is %d; it must be a sheaf_scale_rule_t, 0 or 1",
                static_cast<int>(rule));
  }
  if (options->addend == nullptr) return SHEAF_OK;
  SHEAF_TRY(api::require_array(options->addend, "options->addend"));
  if (options->addend->n <= 1) return SHEAF_OK;
  return fail(SHEAF_ERR_INVALID_ARG, "addend->n is %u; the addend is one buffer",
              options->addend->n);
}

// A stride that wraps round could land on memory that would pass every later check.
Status check_stride(const Operand& operand, const char* field, const void* first, size_t stride,
                    uint32_t n, size_t alignment) {
  if (stride % alignment != 0) {
    return fail(SHEAF_ERR_INVALID_ARG, "%s is %zu; it must keep every buffer aligned to %zu bytes",
                Name(operand, field).text, stride, alignment);
  }
  size_t reach = 0;
  if (!__builtin_mul_overflow(stride, size_t{n} - 1, &reach) && reach <= PTRDIFF_MAX &&
      reach <= UINTPTR_MAX - address(first)) {
    return SHEAF_OK;
  }
  return fail(SHEAF_ERR_INVALID_ARG, "%s is %zu, which overflows an address with n %u",
              Name(operand, field).text, stride, n);
}

struct SumOperands {
  size_t alignment_of(const Range& range) const {
    if (range.role == Role::kVerdicts) return alignof(int32_t);
    return range.operand % 2 == 0 ? task.format(range.operand / 2).alignment() : 1;
  }
  bool may_coincide(const Range& range, const Range& written) const {
    if (range.is_written() || written.role != Role::kDestination) return false;
    const size_t a = range.operand / 2;
    const size_t b = written.operand / 2;
    return range.operand % 2 == written.operand % 2 && task.formats[a] == task.formats[b] &&
           task.data(a) == task.data(b) && task.scales(a) == task.scales(b);
  }

  const SumTask& task;
};

Status check_ranges(const Call& call, const SumTask& task) {
  const api::RulesFor<SumOperands> rules{{task}};
  Status status = SHEAF_OK;
  const auto report = [&](const api::Violation& violation) {
    status = refuse_range(call, violation, rules.operands.alignment_of(violation.range));
  };
  rules.check(report, task);
  return status;
}

// ---- The task ----

// `Buffers` is an input or an output.
template <class Buffers>
Status append(const Operand& operand, const Buffers& buffers, SumTask* task, const void** list) {
  FusedSum* sum = &task->sum;
  const uint32_t n = buffers.n;
  if (n == 0) return SHEAF_OK;
  const unsigned id = buffers.format;
  if (id >= kFormatCount) return refuse_format(Name(operand, "format").text, id);
  if (n > FusedSum::kMaxBuffers - sum->n_buffers) {
    return fail(SHEAF_ERR_INVALID_ARG,
                "%s is %u, after %u buffers; a sum has at most %zu, counting sources, the addend "
                "and destinations",
                Name(operand, "n").text, n, sum->n_buffers, FusedSum::kMaxBuffers);
  }
  const FormatFacts& format = kFormatFacts[id];
  const void* scales = format.has_scales ? buffers.scales : nullptr;
  const size_t scales_stride = format.has_scales ? buffers.scales_stride : 0;
  if (n > 1 && sum->count != 0) {
    SHEAF_TRY(check_stride(operand, "stride", buffers.data, buffers.stride, n, format.alignment()));
    SHEAF_TRY(check_stride(operand, "scales_stride", scales, scales_stride, n, 1));
  }
  for (size_t k = 0, j = sum->n_buffers; k < n; ++k, ++j) {
    task->formats[j] = static_cast<uint8_t>(id);
    list[2 * j] = reinterpret_cast<const void*>(address(buffers.data) + k * buffers.stride);
    list[2 * j + 1] = reinterpret_cast<const void*>(address(scales) + k * scales_stride);
  }
  sum->n_buffers += n;
  return SHEAF_OK;
}

Status list_buffers(const Call& call, SumTask* task, const void** list) {
  FusedSum* sum = &task->sum;
  if (call.n_inputs != 0) SHEAF_TRY(api::require_array(call.inputs, "inputs"));
  if (call.n_outputs != 0) SHEAF_TRY(api::require_array(call.outputs, "outputs"));
  sum->n_buffers = sum->n_inputs = sum->n_sources = 0;
  SHEAF_TRY(each_operand(call, [&](const Operand& operand, const auto& buffers) {
    SHEAF_TRY(append(operand, buffers, task, list));
    if (std::is_same_v<decltype(buffers), const sheaf_input_t&>) {
      sum->n_inputs = sum->n_buffers;
      if (operand.array != nullptr) sum->n_sources = sum->n_buffers;
    }
    return SHEAF_OK;
  }));
  if (sum->n_sources == 0) {
    return fail(SHEAF_ERR_INVALID_ARG, "inputs has no buffer, with n_inputs %zu; a sum needs one",
                call.n_inputs);
  }
  if (sum->n_buffers == sum->n_inputs) {
    return fail(SHEAF_ERR_INVALID_ARG, "outputs has no buffer, with n_outputs %zu; a sum needs one",
                call.n_outputs);
  }
  return SHEAF_OK;
}

void set_arithmetic(const sheaf_sum_options_t& options, SumTask* task) {
  FusedSum* sum = &task->sum;
  sum->non_finite = options.non_finite;
  sum->floors_scales = options.scale_rule == SHEAF_SCALE_FLOOR;
  sum->min_overflow = kernel::kInfinityBits;
  for (size_t j = sum->n_inputs; j < sum->n_buffers; ++j) {
    sum->min_overflow =
        std::min(sum->min_overflow, task->format(j).min_overflow_with(sum->floors_scales));
  }
  sum->divisor = std::max(options.divisor, 1U);
  sum->is_tree = options.order == SHEAF_ORDER_TREE && sum->n_sources > 3;  // fewer add alike
  sum->is_weighted = options.weights != nullptr;
  if (sum->is_weighted) std::memcpy(task->weights, options.weights, sum->n_sources * sizeof(float));
}

// Out of line, so that its frame is gone before the sum needs the stack for its tile.
[[gnu::noinline]] Status describe(Call call, const sheaf_sum_options_t* options, SumTask* task,
                                  const void** list) {
  SHEAF_TRY(check_options(options, &call.options));
  SHEAF_TRY(check_count(task->sum.count));
  SHEAF_TRY(list_buffers(call, task, list));
  if (task->sum.count == 0) return SHEAF_OK;
  task->list_size = 2 * task->sum.n_buffers;
  set_arithmetic(call.options, task);
  return check_ranges(call, *task);
}

}  // namespace

sheaf_status_t sheaf_sum(sheaf_executor_t* ex, const sheaf_output_t* outputs, size_t n_outputs,
                         const sheaf_input_t* inputs, size_t n_inputs, size_t count,
                         const sheaf_sum_options_t* options) {
  const void* list[2 * FusedSum::kMaxBuffers];
  if (Status status = SHEAF_OK;
      api::may_skip_task(ex) &&
      api::sum_if_short(outputs, n_outputs, inputs, n_inputs, count, options, list, &status))
    return status;
  SumTask task(list);
  task.sum.count = count;
  SHEAF_TRY(describe({outputs, n_outputs, inputs, n_inputs, {}}, options, &task, list));
  if (count == 0) return api::health(ex);
  SHEAF_TRACE_POST(ex, task);
  return ex == nullptr ? cpu::sum_here(task) : api::post(ex, {&task, 1});
}

sheaf_status_t sheaf_format_describe(sheaf_format_t format, sheaf_format_traits_t* traits) {
  const unsigned id = format;
  if (id >= kFormatCount) return refuse_format("format", id);
  SHEAF_TRY(api::check_size(traits, "traits"));
  const FormatFacts& facts = kFormatFacts[id];
  *traits = {sizeof *traits, facts.bits, facts.block_elements(), facts.scale_type};
  return SHEAF_OK;
}

sheaf_status_t sheaf_format_bytes(sheaf_format_t format, size_t count, size_t* data_bytes,
                                  size_t* scale_bytes) {
  const unsigned id = format;
  if (id >= kFormatCount) return refuse_format("format", id);
  SHEAF_TRY(check_count(count));
  if (data_bytes != nullptr) *data_bytes = kFormatFacts[id].data_bytes(count);
  if (scale_bytes != nullptr) *scale_bytes = kFormatFacts[id].scale_bytes(count);
  return SHEAF_OK;
}
