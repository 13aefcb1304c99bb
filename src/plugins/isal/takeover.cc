#include "plugins/isal/takeover.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <utility>

#include "plugins/isal/calls.h"
#include "plugins/isal/library.h"
#include "plugins/isal/loader.h"
#include "plugins/isal/setup_lock.h"
#include "plugins/isal/signal_stack.h"

namespace sheaf::isal {
namespace {

// Any further copies of ISA-L run their own code.
constexpr size_t kMaxCopies = 8;

// ---- Recognising a function of ISA-L's ----

// On x86-64 its entry is an indirect jump, perhaps behind endbr64. Just before that is the call
// that sets the pointer, which falls through to the entry.
void** dispatch_pointer([[maybe_unused]] const uint8_t* entry) {
#if defined(__x86_64__)
  constexpr uint8_t kCall = 0xE8;
  constexpr uint8_t kEndBranch[] = {0xF3, 0x0F, 0x1E, 0xFA};
  constexpr uint8_t kJump[] = {0xFF, 0x25};
  const uint8_t* jump =
      std::memcmp(entry, kEndBranch, sizeof kEndBranch) == 0 ? entry + sizeof kEndBranch : entry;
  if (std::memcmp(jump, kJump, sizeof kJump) != 0 || entry[-5] != kCall) return nullptr;
  int32_t distance = 0;
  std::memcpy(&distance, jump + sizeof kJump, sizeof distance);
  return reinterpret_cast<void**>(const_cast<uint8_t*>(jump) + sizeof kJump + sizeof distance +
                                  distance);
#else
  return nullptr;
#endif
}

bool are_in_one_library(const void* a, const void* b) {
  Dl_info of_a{};
  Dl_info of_b{};
  return dladdr(a, &of_a) != 0 && dladdr(b, &of_b) != 0 && of_a.dli_fbase == of_b.dli_fbase;
}

template <class... Arguments>
bool returns_zero(int (*function)(Arguments...), Arguments... arguments) {
  return function(arguments...) == 0;
}
template <class... Arguments>
bool returns_zero(void (*function)(Arguments...), Arguments... arguments) {
  function(arguments...);
  return true;
}

// ---- Standing in for it ----

template <class Call, class Signature = typename Call::Signature>
class Takeover;

template <class Call, class Result, class... Arguments>
class Takeover<Call, Result(Arguments...)> {
  using Function = Result(Arguments...);

 public:
  static void attempt(void* handle) {
    char base_name[64];
    std::snprintf(base_name, sizeof base_name, "%s_base", Call::kName);
    // A namesake has no portable form beside it.
    const void* base = find_symbol(handle, base_name);
    auto* entry = base != nullptr ? find_symbol<uint8_t>(handle, Call::kName) : nullptr;
    if (entry == nullptr || is_taken(entry) || !are_in_one_library(entry, base)) return;
    void** pointer = dispatch_pointer(entry);
    if (pointer == nullptr || !are_in_one_library(pointer, base)) return;
    const SetupLock lock;
    if (!lock.is_held() || is_taken(entry) || !load_sheaf()) return;

    // The trial's calls also make ISA-L choose its own code, so that it will not do so later.
    const TableForm* form = find_form(reinterpret_cast<Function*>(entry));
    void* own = __atomic_load_n(pointer, __ATOMIC_ACQUIRE);
    if (form != nullptr && are_in_one_library(own, base)) install(entry, pointer, own, form);
  }

 private:
  // The release of the dispatch pointer publishes these.
  struct Copy {
    std::atomic<const uint8_t*> entry{nullptr};
    std::atomic<Function*> own{nullptr};
    std::atomic<const TableForm*> form{nullptr};
    std::atomic<int> min_len{0};  // while calls are being counted, none is too short
  };
  static inline Copy copies_[kMaxCopies];

  template <size_t kCopy>
  static Result stand_in(Arguments... arguments) {
    const Copy& copy = copies_[kCopy];
    if (Call::len(arguments...) >= copy.min_len.load(std::memory_order_relaxed))
      return serve_or_pass<kCopy>(arguments...);
    return copy.own.load(std::memory_order_relaxed)(arguments...);
  }

  // Out of line, so that a short call reaches ISA-L with one comparison and one jump.
  template <size_t kCopy>
  [[gnu::noinline]] static Result serve_or_pass(Arguments... arguments) {
    const Copy& copy = copies_[kCopy];
    const TableForm& form = *copy.form.load(std::memory_order_relaxed);
    const bool suits = Call::len(arguments...) >= Call::kMinLen.over(form) &&
                       !is_on_signal_stack(__builtin_frame_address(0));
    const size_t bytes = suits ? Call::serve(form, arguments...) : 0;
    if (bytes != 0) {
      tally.add_own(bytes);
      return Result();
    }
    tally.add_passed();
    return copy.own.load(std::memory_order_relaxed)(arguments...);
  }

  // The form of tables with which Sheaf does just what the function does.
  static const TableForm* find_form(Function* function) {
    for (const TableForm& form : kTableForms) {
      Trial theirs(form);
      Trial ours(form);
      const auto serve = [&form](Arguments... arguments) {
        return Call::serve(form, arguments...);
      };
      const auto succeeds = [function](Arguments... arguments) {
        return returns_zero(function, arguments...);
      };
      if (Call::try_on(theirs, succeeds) && Call::try_on(ours, serve) != 0 &&
          ours.has_bytes_of(theirs))
        return &form;
    }
    return nullptr;
  }

  template <size_t... kCopies>
  static constexpr std::array<Function*, kMaxCopies> list_stand_ins(
      std::index_sequence<kCopies...>) {
    return {stand_in<kCopies>...};
  }
  static void* stand_in_for(const Copy& copy) {
    constexpr auto kStandIns = list_stand_ins(std::make_index_sequence<kMaxCopies>{});
    return reinterpret_cast<void*>(kStandIns[&copy - copies_]);
  }

  // A library that was closed and opened again at the same address has its own code back.
  static bool is_taken(const uint8_t* entry) {
    return std::any_of(std::begin(copies_), std::end(copies_), [entry](const Copy& copy) {
      void** pointer = copy.entry == entry ? dispatch_pointer(entry) : nullptr;
      return pointer != nullptr && __atomic_load_n(pointer, __ATOMIC_RELAXED) == stand_in_for(copy);
    });
  }

  static void install(const uint8_t* entry, void** pointer, void* own, const TableForm* form) {
    for (Copy& copy : copies_) {
      Dl_info library{};
      const bool is_free = copy.entry == entry || dladdr(copy.entry, &library) == 0;  // or closed
      if (!is_free) continue;
      copy.entry = entry;
      copy.own = reinterpret_cast<Function*>(own);
      copy.form = form;
      copy.min_len = tally.is_kept() ? INT32_MIN : Call::kMinLen.over(*form);
      return __atomic_store_n(pointer, stand_in_for(copy), __ATOMIC_RELEASE);
    }
  }
};

template <class... Calls>
struct AllOf {
  static void attempt(void* handle) { (Takeover<Calls>::attempt(handle), ...); }
  static bool has(const char* name) { return ((std::strcmp(name, Calls::kName) == 0) || ...); }
};
using CodingCalls = AllOf<Encode, Update, DotProduct, MultiplyAdd, Multiply>;
using RaidCalls = AllOf<XorGen, XorCheck, PqGen, PqCheck>;

}  // namespace

// A program may have compiled in either half alone.
void take_over(void* handle) {
  if (find_symbol(handle, "ec_encode_data_base") != nullptr) CodingCalls::attempt(handle);
  if (find_symbol(handle, "xor_gen_base") != nullptr) RaidCalls::attempt(handle);
}

bool is_served(const char* function) {
  return CodingCalls::has(function) || RaidCalls::has(function);
}

}  // namespace sheaf::isal
