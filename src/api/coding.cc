// The calls that post coding tasks.
#include "api/shards.h"
#include "api/traced.h"
#include "erasure/code.h"

using namespace sheaf;
using api::Shards;

namespace {

Status take(const Code* code, const void* const* list, size_t len, Shards* shards) {
  SHEAF_TRY(api::require(code, "code"));
  shards->len = len;
  return len == 0 ? SHEAF_OK : take_list(list, code->k() + code->m(), shards);
}

Status take(const Code* code, const sheaf_stripes_t* stripes, bool apart, Shards* shards) {
  SHEAF_TRY(api::require(code, "code"));
  return take_stripes(stripes, code->k() + code->m(), apart, shards);
}

bool is_empty(const Shards& shards) { return shards.len == 0 || shards.stripes == 0; }

Coding describe(const Plan& plan, Effect effect, const Shards& shards,
                const void* const* pointers) {
  const auto n_inputs = static_cast<uint32_t>(plan.inputs.size());
  return {&plan,          {pointers},           n_inputs, 0, 1, effect, shards.len,
          shards.stripes, shards.stripe_stride, nullptr};
}

Status post(Executor* executor, const Coding& task, [[maybe_unused]] const char* kind) {
  SHEAF_TRACE_POST(executor, task, kind);
  return api::on_stream(executor, [&](auto& stream) { return stream.code(task); });
}

// The shards from `first_output` on are written.
Status check_all(const Shards& shards, size_t first_output) {
  if (lie_in_order(shards)) return SHEAF_OK;
  for (size_t i = 0; i < shards.count; ++i) SHEAF_TRY(check_shard(shards, i));
  for (size_t i = first_output; i < shards.count; ++i) SHEAF_TRY(check_output(shards, i));
  return SHEAF_OK;
}

Status encode(Executor* executor, const Code& code, const Shards& shards) {
  if (is_empty(shards)) return api::health(executor);
  SHEAF_TRY(check_all(shards, code.k()));
  return post(executor, describe(code.encoding(), Effect::kStore, shards, shards.at), "encode");
}

// A shard that is lost and not wanted is NULL.
Status reconstruct(Executor* executor, const Code& code, const Shards& shards,
                   const uint8_t* present) {
  if (is_empty(shards)) return api::health(executor);
  if (present == nullptr) return api::require(present, "present");
  erasure::Loss loss;
  const bool needs_checks = !lie_in_order(shards);
  for (size_t i = 0; i < shards.count; ++i) {
    if (present[i] == 0 && shards.at[i] == nullptr) continue;
    if (needs_checks) SHEAF_TRY(check_shard(shards, i));
    (present[i] != 0 ? loss.present : loss.wanted)[i] = true;
    if (needs_checks && present[i] == 0) SHEAF_TRY(check_output(shards, i));
  }
  if (loss.wanted.none()) return api::health(executor);

  erasure::SharedPlan plan;
  SHEAF_TRY(guarded([&] { return code.rebuilding(loss, &plan); }));
  const void* pointers[SHEAF_MAX_SHARDS];
  size_t count = 0;
  for (const uint8_t shard : plan->inputs) pointers[count++] = shards.at[shard];
  for (const uint8_t shard : plan->outputs) pointers[count++] = shards.at[shard];
  return post(executor, describe(*plan, Effect::kStore, shards, pointers), "reconstruct");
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
  SHEAF_TRY(take_list(inputs, kInputs, &shards));
  SHEAF_TRY(take_list(parity, code->m(), &shards));
  SHEAF_TRY(check_all(shards, kInputs));
  Coding task = describe(code->encoding(), effect, shards, shards.at);
  task.n_inputs = kInputs;
  task.first_column = index;
  task.column_step = 0;
  return post(executor, task, kInputs == 1 ? "accumulate" : "update");
}

Status examine(Executor* executor, const Code& code, Effect effect, Shards& shards,
               sheaf_verdict_t* verdicts) {
  if (effect == Effect::kLocate && !code.can_locate()) {
    return fail(SHEAF_ERR_UNSUPPORTED, "code cannot locate damage, since %s",
                code.m() < 2 ? "m is 1 and must be at least 2"
                             : "its first two rows have a 0, or two columns in one ratio");
  }
  if (shards.stripes == 0 || (shards.len == 0 && verdicts == nullptr)) return api::health(executor);
  SHEAF_TRY(check_all(shards, shards.count));
  SHEAF_TRY(check_verdicts(shards, verdicts));
  std::fill(shards.at + shards.count, shards.at + code.k() + code.m(), nullptr);  // if len is 0
  Coding task = describe(code.encoding(), effect, shards, shards.at);
  task.verdicts = verdicts;
  return post(executor, task, effect == Effect::kLocate ? "locate" : "verify");
}

}  // namespace

sheaf_status_t sheaf_encode(sheaf_executor_t* ex, const sheaf_code_t* code, void* const* shards,
                            size_t len) {
  Shards taken;
  SHEAF_TRY(take(code, shards, len, &taken));
  return encode(ex, *code, taken);
}

sheaf_status_t sheaf_encode_strided(sheaf_executor_t* ex, const sheaf_code_t* code,
                                    const sheaf_stripes_t* stripes) {
  Shards taken;
  SHEAF_TRY(take(code, stripes, true, &taken));
  return encode(ex, *code, taken);
}

sheaf_status_t sheaf_reconstruct(sheaf_executor_t* ex, const sheaf_code_t* code,
                                 void* const* shards, const uint8_t* present, size_t len) {
  Shards taken;
  SHEAF_TRY(take(code, shards, len, &taken));
  return reconstruct(ex, *code, taken, present);
}

sheaf_status_t sheaf_reconstruct_strided(sheaf_executor_t* ex, const sheaf_code_t* code,
                                         const sheaf_stripes_t* stripes, const uint8_t* present,
                                         const uint8_t* wanted) {
  Shards taken;
  SHEAF_TRY(take(code, stripes, true, &taken));
  for (size_t i = 0; present != nullptr && wanted != nullptr && i < taken.count; ++i) {
    if (present[i] == 0 && wanted[i] == 0) taken.at[i] = nullptr;
  }
  return reconstruct(ex, *code, taken, present);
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
  Shards taken;
  SHEAF_TRY(take(code, shards, len, &taken));
  return examine(ex, *code, Effect::kVerify, taken, verdict);
}

sheaf_status_t sheaf_verify_strided(sheaf_executor_t* ex, const sheaf_code_t* code,
                                    const sheaf_stripes_t* stripes, sheaf_verdict_t* verdicts) {
  Shards taken;
  SHEAF_TRY(take(code, stripes, false, &taken));
  return examine(ex, *code, Effect::kVerify, taken, verdicts);
}

sheaf_status_t sheaf_locate(sheaf_executor_t* ex, const sheaf_code_t* code, void* const* shards,
                            size_t len, sheaf_verdict_t* verdict) {
  Shards taken;
  SHEAF_TRY(take(code, shards, len, &taken));
  return examine(ex, *code, Effect::kLocate, taken, verdict);
}

sheaf_status_t sheaf_locate_strided(sheaf_executor_t* ex, const sheaf_code_t* code,
                                    const sheaf_stripes_t* stripes, sheaf_verdict_t* verdicts) {
  Shards taken;
  SHEAF_TRY(take(code, stripes, false, &taken));
  return examine(ex, *code, Effect::kLocate, taken, verdicts);
}
