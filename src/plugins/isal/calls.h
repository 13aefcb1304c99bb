// The functions of ISA-L that Sheaf can serve. Each has:
//
// - `serve`, which returns the bytes that it wrote or checked. For whatever it leaves to ISA-L, it
//   writes nothing and returns 0: bad arguments, overlaps, unknown tables, and wrong parity.
//   What ISA-L makes of buffers that overlap depends on its loops.
// - `kMinLen`, below which ISA-L is the faster.
// - `try_on`, which makes one call on a trial's buffers.
#pragma once

#include "plugins/isal/tables.h"
#include "plugins/isal/trial.h"

namespace sheaf::isal {

struct MinLen {
  int over(const TableForm& form) const { return form.is_for_gfni ? with_gfni : without_gfni; }

  int without_gfni;
  int with_gfni = without_gfni;
};

struct CodingCall {
  template <class... Rest>
  static int len(int len, Rest...) {
    return len;
  }
};

struct Encode : CodingCall {
  using Signature = void(int len, int k, int rows, uint8_t* tables, void** data, void** coding);
  static constexpr char kName[] = "ec_encode_data";
  static constexpr MinLen kMinLen{1024, 2048};

  static size_t serve(const TableForm&, int len, int k, int rows, const uint8_t* tables,
                      void* const* data, void* const* coding);
  template <class Function>
  static auto try_on(Trial& trial, Function call) {
    return call(Trial::kLen, Trial::kSources, Trial::kRows, trial.tables, trial.shards,
                trial.parity());
  }
};

struct Update : CodingCall {
  using Signature = void(int len, int k, int rows, int index, uint8_t* tables, void* data,
                         void** coding);
  static constexpr char kName[] = "ec_encode_data_update";
  static constexpr MinLen kMinLen{4096, 64 << 10};

  static size_t serve(const TableForm&, int len, int k, int rows, int index, const uint8_t* tables,
                      const void* data, void* const* coding);
  template <class Function>
  static auto try_on(Trial& trial, Function call) {
    return call(Trial::kLen, Trial::kSources, Trial::kRows, 1, trial.tables, trial.shards[0],
                trial.parity());
  }
};

struct DotProduct : CodingCall {
  using Signature = void(int len, int k, uint8_t* tables, void** sources, void* destination);
  static constexpr char kName[] = "gf_vect_dot_prod";
  static constexpr MinLen kMinLen = Encode::kMinLen;

  static size_t serve(const TableForm& form, int len, int k, const uint8_t* tables,
                      void* const* sources, void* destination) {
    return Encode::serve(form, len, k, 1, tables, sources, &destination);
  }
  template <class Function>
  static auto try_on(Trial& trial, Function call) {
    return call(Trial::kLen, Trial::kSources, trial.tables, trial.shards, *trial.parity());
  }
};

struct MultiplyAdd : CodingCall {
  using Signature = void(int len, int k, int index, uint8_t* tables, void* source,
                         void* destination);
  static constexpr char kName[] = "gf_vect_mad";
  static constexpr MinLen kMinLen = Update::kMinLen;

  static size_t serve(const TableForm& form, int len, int k, int index, const uint8_t* tables,
                      const void* source, void* destination) {
    return Update::serve(form, len, k, 1, index, tables, source, &destination);
  }
  template <class Function>
  static auto try_on(Trial& trial, Function call) {
    return call(Trial::kLen, Trial::kSources, 1, trial.tables, trial.shards[0], *trial.parity());
  }
};

struct Multiply : CodingCall {
  using Signature = int(int len, uint8_t* table, void* source, void* destination);
  static constexpr char kName[] = "gf_vect_mul";
  static constexpr MinLen kMinLen{512};

  static size_t serve(const TableForm&, int len, const uint8_t* table, const void* source,
                      void* destination);
  template <class Function>
  static auto try_on(Trial& trial, Function call) {
    return call(Trial::kLen, trial.tables, trial.shards[0], *trial.parity());
  }
};

// Its array is the sources, and then kParities buffers of parity.
template <int kParities>
struct RaidCall {
  using Signature = int(int vectors, int len, void** array);

  static int len(int, int len, void**) { return len; }
  template <class Function>
  static auto try_on(Trial& trial, Function call) {
    return call(Trial::kSources + kParities, Trial::kLen, trial.shards);
  }
};

struct XorGen : RaidCall<1> {
  static constexpr char kName[] = "xor_gen";
  static constexpr MinLen kMinLen{16 << 10};

  static size_t serve(const TableForm&, int vectors, int len, void* const* array);
};

struct PqGen : RaidCall<2> {
  static constexpr char kName[] = "pq_gen";
  static constexpr MinLen kMinLen{4096};

  static size_t serve(const TableForm&, int vectors, int len, void* const* array);
};

// A check is tried on parity that Sheaf has made.
template <class Gen>
struct RaidCheck : Gen {
  template <class Function>
  static auto try_on(Trial& trial, Function call) {
    Gen::try_on(trial, [](auto... arguments) { return Gen::serve(kTableForms[0], arguments...); });
    return Gen::try_on(trial, call);
  }
};

struct XorCheck : RaidCheck<XorGen> {
  static constexpr char kName[] = "xor_check";
  static constexpr MinLen kMinLen{1024};

  static size_t serve(const TableForm&, int vectors, int len, void* const* array);
};

struct PqCheck : RaidCheck<PqGen> {
  static constexpr char kName[] = "pq_check";
  static constexpr MinLen kMinLen{1024};

  static size_t serve(const TableForm&, int vectors, int len, void* const* array);
};

}  // namespace sheaf::isal
