// The calls that post coding tasks.
#include <alloca.h>

#include "api/shards.h"
#include "erasure/code.h"

using namespace sheaf;
using api::Shards;

namespace {

Status add_shards(const Code* code, const void* const* list, size_t len, Shards* shards) {
  SHEAF_TRY(api::require(code, "code"));
  shards->len = len;
  return len == 0 ? SHEAF_OK : add_list(list, code->k() + code->m(), shards);
}

Status add_shards(const Code* code, const sheaf_stripes_t* stripes, bool apart, Shards* shards) {
  SHEAF_TRY(api::require(code, "code"));
  return add_stripes(stripes, code->k() + code->m(), apart, shards);
}

bool is_empty(const Shards& shards) { return shards.len == 0 || shards.stripes == 0; }

CodingTask describe(const Plan& plan, Effect effect, const Shards& shards, const void* const* list,
                    size_t n_inputs) {
  CodingTask task(list, n_inputs, plan.outputs.size());
  task.plan = &plan;
  task.matrix.first = plan.coefficients.data();
  task.matrix.row_stride = plan.inputs.size();
  task.effect = effect;
  task.bytes = shards.len;
  task.stripes = shards.stripes;
  task.stripe_stride = shards.stripe_stride;
  return task;
}

Status encode(Executor* executor, const Code& code, const Shards& shards) {
  if (is_empty(shards)) return api::health(executor);
  const CodingTask task = describe(code.encoding(), Effect::kStore, shards, shards.at, code.k());
  SHEAF_TRY(check_ranges(task, shards));
  return api::post_coding(executor, task, "encode");
}

// Checks the shards as if all that are present were read, since one that the plan passes over must
// survive too. `list` has space for every shard.
[[gnu::noinline]] Status check_loss(const Code& code, const erasure::Loss& loss,
                                    const Shards& shards, const void** list) {
  uint8_t indices[SHEAF_MAX_SHARDS];
  size_t count = 0;
  for (const erasure::ShardSet* set : {&loss.present, &loss.wanted}) {
    for (size_t i = 0; i < shards.count; ++i) {
      if (!(*set)[i]) continue;
      indices[count] = static_cast<uint8_t>(i);
      list[count++] = shards.at[i];
    }
  }
  CodingTask task(list, loss.present.count(), loss.wanted.count());
  task.plan = &code.encoding();
  task.bytes = shards.len;
  return check_rules(task, shards, indices);
}

// A shard that is lost and not wanted is NULL.
Status reconstruct(Executor* executor, const Code& code, const Shards& shards,
                   const uint8_t* present) {
  if (is_empty(shards)) return api::health(executor);
  if (present == nullptr) return api::require(present, "present");
  // For the check, the present shards go at the front of this list, and the wanted at its back.
  // NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): a code has at least two shards
  auto** list = static_cast<const void**>(alloca(shards.count * sizeof(void*)));
  erasure::Loss loss;
  size_t n_present = 0;
  size_t n_wanted = 0;
  for (size_t i = shards.count; i-- != 0;) {
    if (present[i] != 0) {
      loss.present[i] = true;
      list[n_present++] = shards.at[i];
    } else if (shards.at[i] != nullptr) {
      loss.wanted[i] = true;
      list[shards.count - ++n_wanted] = shards.at[i];
    }
  }
  void* const* wanted = const_cast<void**>(list + shards.count - n_wanted);
  const bool is_sound = shards.has_checked_strides ||
                        (n_wanted != 0 && are_apart(list, n_present, wanted, n_wanted, shards.len));
  if (!is_sound) SHEAF_TRY(check_loss(code, loss, shards, list));
  if (n_wanted == 0) return api::health(executor);

  erasure::SharedPlan plan;
  SHEAF_TRY(guarded([&] { return code.rebuilding(loss, &plan); }));
  size_t count = 0;
  for (const uint8_t shard : plan->inputs) list[count++] = shards.at[shard];
  for (const uint8_t shard : plan->outputs) list[count++] = shards.at[shard];
  return api::post_coding(
      executor, describe(*plan, Effect::kStore, shards, list, plan->inputs.size()), "reconstruct");
}

// Multiplies each input by one column of the matrix.
template <size_t kInputs>
Status apply_column(Executor* executor, const Code* code, unsigned index, Effect effect,
                    const void* const (&inputs)[kInputs], const char* const (&names)[kInputs],
                    void* const* parity, size_t len) {
  SHEAF_TRY(api::require(code, "code"));
  if (index >= code->k()) {
    return fail(SHEAF_ERR_INVALID_ARG, "index is %u; the data shards are 0 to %zu", index,
                code->k() - 1);
  }
  if (len == 0) return api::health(executor);
  Shards shards;
  shards.len = len;
  shards.names = names;
  shards.n_names = kInputs;
  shards.array = "parity";
  SHEAF_TRY(add_list(inputs, kInputs, &shards));
  SHEAF_TRY(add_list(parity, code->m(), &shards));
  CodingTask task = describe(code->encoding(), effect, shards, shards.at, kInputs);
  task.matrix.first += index;
  task.matrix.column_stride = 0;
  SHEAF_TRY(check_ranges(task, shards));
  return api::post_coding(executor, task, kInputs == 1 ? "accumulate" : "update");
}

Status examine(Executor* executor, const Code& code, Effect effect, Shards& shards,
               sheaf_verdict_t* verdicts) {
  if (effect == Effect::kLocate && !code.can_locate()) {
    return fail(SHEAF_ERR_UNSUPPORTED, "code cannot locate damage, since %s",
                code.m() < 2 ? "m is 1 and must be at least 2"
                             : "its first two rows have a 0, or two columns in one ratio");
  }
  if (shards.stripes == 0 || (shards.len == 0 && verdicts == nullptr)) return api::health(executor);
  std::fill(shards.at + shards.count, shards.at + code.k() + code.m(), nullptr);  // if len is 0
  CodingTask task = describe(code.encoding(), effect, shards, shards.at, code.k());
  task.verdicts = verdicts;
  SHEAF_TRY(check_ranges(task, shards));
  return api::post_coding(executor, task, effect == Effect::kLocate ? "locate" : "verify");
}

[[gnu::noinline]] Status encode_listed(Executor* executor, const Code* code, void* const* shards,
                                       size_t len) {
  Shards checked;
  SHEAF_TRY(add_shards(code, shards, len, &checked));
  return encode(executor, *code, checked);
}

}  // namespace

sheaf_status_t sheaf_encode(sheaf_executor_t* ex, const sheaf_code_t* code, void* const* shards,
                            size_t len) {
  const auto as_task = [=] { return encode_listed(ex, code, shards, len); };
  if (!api::may_skip_task(ex) || code == nullptr || !api::is_array_of_pointers(shards) || len == 0)
    return as_task();
  const sheaf_coefficients_t& matrix = code->matrix();
  void* const* parity = shards + matrix.columns;
  OutputSpan written;
  const bool is_sound =
      written.check(shards, matrix.columns, parity, matrix.rows, len) &&
      written.is_apart_from(shards, (matrix.columns + matrix.rows) * sizeof *shards);
  return is_sound ? cpu::multiply_if_short(matrix, shards, parity, len, false, as_task) : as_task();
}

sheaf_status_t sheaf_encode_strided(sheaf_executor_t* ex, const sheaf_code_t* code,
                                    const sheaf_stripes_t* stripes) {
  Shards checked;
  SHEAF_TRY(add_shards(code, stripes, true, &checked));
  return encode(ex, *code, checked);
}

sheaf_status_t sheaf_reconstruct(sheaf_executor_t* ex, const sheaf_code_t* code,
                                 void* const* shards, const uint8_t* present, size_t len) {
  Shards checked;
  SHEAF_TRY(add_shards(code, shards, len, &checked));
  return reconstruct(ex, *code, checked, present);
}

sheaf_status_t sheaf_reconstruct_strided(sheaf_executor_t* ex, const sheaf_code_t* code,
                                         const sheaf_stripes_t* stripes, const uint8_t* present,
                                         const uint8_t* wanted) {
  Shards checked;
  SHEAF_TRY(add_shards(code, stripes, true, &checked));
  for (size_t i = 0; present != nullptr && wanted != nullptr && i < checked.count; ++i) {
    if (present[i] == 0 && wanted[i] == 0) checked.at[i] = nullptr;
  }
  return reconstruct(ex, *code, checked, present);
}

sheaf_status_t sheaf_update(sheaf_executor_t* ex, const sheaf_code_t* code, unsigned index,
                            const void* old_data, const void* new_data, void* const* parity,
                            size_t len) {
  return apply_column(ex, code, index, Effect::kAdd, {old_data, new_data}, {"old_data", "new_data"},
                      parity, len);
}

sheaf_status_t sheaf_accumulate(sheaf_executor_t* ex, const sheaf_code_t* code, unsigned index,
                                const void* data, void* const* parity, size_t len, int first) {
  return apply_column(ex, code, index, first != 0 ? Effect::kStore : Effect::kAdd, {data}, {"data"},
                      parity, len);
}

sheaf_status_t sheaf_verify(sheaf_executor_t* ex, const sheaf_code_t* code, void* const* shards,
                            size_t len, sheaf_verdict_t* verdict) {
  Shards checked;
  SHEAF_TRY(add_shards(code, shards, len, &checked));
  return examine(ex, *code, Effect::kVerify, checked, verdict);
}

sheaf_status_t sheaf_verify_strided(sheaf_executor_t* ex, const sheaf_code_t* code,
                                    const sheaf_stripes_t* stripes, sheaf_verdict_t* verdicts) {
  Shards checked;
  SHEAF_TRY(add_shards(code, stripes, false, &checked));
  return examine(ex, *code, Effect::kVerify, checked, verdicts);
}

sheaf_status_t sheaf_locate(sheaf_executor_t* ex, const sheaf_code_t* code, void* const* shards,
                            size_t len, sheaf_verdict_t* verdict) {
  Shards checked;
  SHEAF_TRY(add_shards(code, shards, len, &checked));
  return examine(ex, *code, Effect::kLocate, checked, verdict);
}

sheaf_status_t sheaf_locate_strided(sheaf_executor_t* ex, const sheaf_code_t* code,
                                    const sheaf_stripes_t* stripes, sheaf_verdict_t* verdicts) {
  Shards checked;
  SHEAF_TRY(add_shards(code, stripes, false, &checked));
  return examine(ex, *code, Effect::kLocate, checked, verdicts);
}
