// Shields arithmetic from the caller's rounding, flush-to-zero and trap modes.
#pragma once

#include <cfenv>
#include <cstdint>
#include <optional>

namespace sheaf {

// For float and double. Compilers move arithmetic across a change of mode, so call out-of-line code
// under this guard.
class DefaultFloatMode {
 public:
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

#if defined(__x86_64__) || defined(__aarch64__)
  DefaultFloatMode() : saved_(read()) {
    if (!is_default(saved_)) write(kDefault);
  }
  ~DefaultFloatMode() {
    if (!is_default(saved_)) write(saved_);
  }

  static bool is_in_force() { return is_default(read()); }

 private:
#if defined(__x86_64__)
  using Mode = uint32_t;
  static constexpr Mode kDefault = 0x1F80;
  static bool is_default(Mode mode) { return (mode & ~0x3FU) == kDefault; }  // flags aside
  static Mode read() { return __builtin_ia32_stmxcsr(); }
  static void write(Mode mode) { asm volatile("ldmxcsr %0" : : "m"(mode) : "memory"); }
#else
  using Mode = uint64_t;
  static constexpr Mode kDefault = 0;
  static bool is_default(Mode mode) { return mode == kDefault; }
  static Mode read() {
    Mode mode;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(Mode mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#endif
  Mode saved_;

#else
  DefaultFloatMode() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatMode() { std::fesetenv(&saved_); }

  static bool is_in_force() { return false; }

 private:
  std::fenv_t saved_;
#endif
};

// For long double too, which a user's operator may use. On x86 that has modes of its own.
class DefaultFloatEnvironment {
#if defined(__x86_64__)
 public:
  DefaultFloatEnvironment() {
    constexpr uint16_t kDefaultControl = 0x037F;
    uint16_t control = 0;
    asm volatile("fnstcw %0" : "=m"(control));
    if (control == kDefaultControl) return;
    std::fegetenv(&saved_.emplace());
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;
  ~DefaultFloatEnvironment() {
    if (saved_) std::fesetenv(&*saved_);
  }

 private:
  std::optional<std::fenv_t> saved_;
#endif
  const DefaultFloatMode mode_;
};

}  // namespace sheaf
