#include "operations.h"

#if OPEN_MPI
#include <mpi-ext.h>
#endif

#include <algorithm>
#include <array>
#include <complex>
#include <cstring>
#include <functional>
#include <stdexcept>
#include <vector>

// Some builds of Open MPI have no float16.
#if OPEN_MPI && defined(MPIX_C_FLOAT16)
#pragma weak ompi_mpi_short_float
#endif

namespace sheaf::collectives {
namespace {

// The columns of a row. Sheaf has the first ten built in.
enum Column { kSum, kProd, kMin, kMax, kLand, kLor, kLxor, kBand, kBor, kBxor, kMinLoc, kMaxLoc };
constexpr size_t kColumns = kMaxLoc + 1;
constexpr sheaf_op_t kBuiltIn[] = {SHEAF_SUM, SHEAF_PROD, SHEAF_MIN,  SHEAF_MAX, SHEAF_LAND,
                                   SHEAF_LOR, SHEAF_LXOR, SHEAF_BAND, SHEAF_BOR, SHEAF_BXOR};

// Sets of columns.
constexpr unsigned kArithmetic = 1 << kSum | 1 << kProd | 1 << kMin | 1 << kMax;
constexpr unsigned kLogical = 1 << kLand | 1 << kLor | 1 << kLxor;
constexpr unsigned kBitwise = 1 << kBand | 1 << kBor | 1 << kBxor;

template <class Value, class Index>
struct Located {
  Value value;
  Index index;
};

template <class IsBetter>
struct Best {
  template <class T>
  T operator()(const T& a, const T& b) const {
    return IsBetter()(b.value, a.value) || (b.value == a.value && b.index < a.index) ? b : a;
  }
};

template <class T, class Combine>
Operation own_operation(const char* name) {
  sheaf_op_params_t params{};
  params.size = sizeof params;
  params.name = name;
  params.element_size = sizeof(T);
  params.element_alignment = alignof(T);
  params.combine = [](void* results, const void* next, size_t count, void*) {
    T* const totals = static_cast<T*>(results);
    std::transform(totals, totals + count, static_cast<const T*>(next), totals, Combine());
  };
  Operation made{SHEAF_CUSTOM, {}, sizeof(T), alignof(T), 0, 0};
  if (sheaf_op_register(&params, &made.op) != SHEAF_OK)
    throw std::runtime_error(sheaf_last_error());
  return made;
}

// Unlike MPI_Type_size, it takes the null handle that stands for a type which this build lacks.
size_t size_of(MPI_Datatype datatype) {
  int bytes = 0;
  if (datatype != MPI_DATATYPE_NULL && datatype != MPI_Datatype{}) PMPI_Type_size(datatype, &bytes);
  return bytes;
}

class Table {
 public:
  // The usual types come first, since the search is linear.
  Table() {
    const auto floats = {SHEAF_FLOAT16, SHEAF_FLOAT32, SHEAF_FLOAT64};
    const auto integers = {SHEAF_INT8, SHEAF_INT16, SHEAF_INT32, SHEAF_INT64};
    const auto naturals = {SHEAF_UINT8, SHEAF_UINT16, SHEAF_UINT32, SHEAF_UINT64};
    add({MPI_DOUBLE, MPI_FLOAT, MPI_DOUBLE_PRECISION, MPI_REAL}, floats, kArithmetic);
    add({MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_INT64_T, MPI_INT32_T, MPI_INT16_T, MPI_INT8_T,
         MPI_SHORT, MPI_SIGNED_CHAR},
        integers, kArithmetic | kLogical | kBitwise);
    add({MPI_INTEGER, MPI_AINT, MPI_OFFSET, MPI_COUNT}, integers, kArithmetic | kBitwise);
    add({MPI_UNSIGNED, MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT64_T, MPI_UINT32_T,
         MPI_UINT16_T, MPI_UINT8_T, MPI_UNSIGNED_SHORT, MPI_UNSIGNED_CHAR},
        naturals, kArithmetic | kLogical | kBitwise);
    add({MPI_LOGICAL, MPI_C_BOOL, MPI_CXX_BOOL}, naturals, kLogical);
    add({MPI_BYTE}, naturals, kBitwise);
    add_complex({MPI_C_DOUBLE_COMPLEX, MPI_C_FLOAT_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX,
                 MPI_CXX_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX});
    add_located<double, int>(MPI_DOUBLE_INT, "double_int");
    add_located<float, int>(MPI_FLOAT_INT, "float_int");
    add_located<long, int>(MPI_LONG_INT, "long_int");
    add_located<short, int>(MPI_SHORT_INT, "short_int");
    add_located<int, int>(MPI_2INT, "2int");
    add_located<int, int>(MPI_2INTEGER, "2integer");
    add_located<float, float>(MPI_2REAL, "2real");
    add_located<double, double>(MPI_2DOUBLE_PRECISION, "2double_precision");
#ifdef MPI_REAL8  // an Open MPI without Fortran names none of these
    add({MPI_REAL8, MPI_REAL4}, floats, kArithmetic);
    add({MPI_INTEGER8, MPI_INTEGER4, MPI_INTEGER2, MPI_INTEGER1}, integers, kArithmetic | kBitwise);
    add_complex({MPI_COMPLEX16, MPI_COMPLEX8});
#endif
#ifdef MPIX_C_FLOAT16
    add({MPIX_C_FLOAT16}, floats, kArithmetic);
#endif
  }

  const Operation* find(MPI_Datatype datatype, MPI_Op op) const {
    const size_t column = std::find(ops_.begin(), ops_.end(), op) - ops_.begin();
    if (column == kColumns) return nullptr;
    const size_t row =
        std::find(datatypes_.begin(), datatypes_.end(), datatype) - datatypes_.begin();
    return row != rows_.size() && rows_[row][column].extent != 0 ? &rows_[row][column] : nullptr;
  }

 private:
  using Row = std::array<Operation, kColumns>;

  Row& add_row(MPI_Datatype datatype) {
    datatypes_.push_back(datatype);
    return rows_.emplace_back();
  }

  // Each datatype takes the dtype of its size, which for Fortran's depends on the MPI's build.
  void add(std::initializer_list<MPI_Datatype> datatypes,
           std::initializer_list<sheaf_dtype_t> dtypes, unsigned columns) {
    for (MPI_Datatype datatype : datatypes) {
      for (const sheaf_dtype_t dtype : dtypes) {
        const size_t bytes = sheaf_dtype_size(dtype);
        if (bytes != size_of(datatype)) continue;
        Row& row = add_row(datatype);
        for (size_t column = 0; column < std::size(kBuiltIn); ++column) {
          if ((columns >> column & 1) != 0)
            row[column] = {dtype, kBuiltIn[column], bytes, bytes, 0, 0};
        }
      }
    }
  }

  // The product is C's, which keeps an infinity where Sheaf's gives NaNs.
  template <class Part>
  void add_complex(std::initializer_list<MPI_Datatype> datatypes, sheaf_dtype_t dtype) {
    using T = std::complex<Part>;
    const Operation product = own_operation<T, std::multiplies<T>>("complex product");
    for (MPI_Datatype datatype : datatypes) {
      if (size_of(datatype) == sizeof(T))
        add_row(datatype) = {Operation{dtype, SHEAF_SUM, sizeof(T), alignof(T), 0, 0}, product};
    }
  }
  void add_complex(std::initializer_list<MPI_Datatype> datatypes) {
    add_complex<double>(datatypes, SHEAF_COMPLEX128);
    add_complex<float>(datatypes, SHEAF_COMPLEX64);
  }

  template <class Value, class Index>
  void add_located(MPI_Datatype datatype, const std::string& name) {
    using T = Located<Value, Index>;
    if (size_of(datatype) != sizeof(Value) + sizeof(Index)) return;
    Row& row = add_row(datatype);
    row[kMinLoc] = own_operation<T, Best<std::less<Value>>>(("minloc of " + name).c_str());
    row[kMaxLoc] = own_operation<T, Best<std::greater<Value>>>(("maxloc of " + name).c_str());
    if (sizeof(T) == sizeof(Value) + sizeof(Index)) return;
    row[kMinLoc].value_bytes = row[kMaxLoc].value_bytes = sizeof(Value);
    row[kMinLoc].index_offset = row[kMaxLoc].index_offset = offsetof(T, index);
  }

  const std::array<MPI_Op, kColumns> ops_{MPI_SUM,  MPI_PROD, MPI_MIN,    MPI_MAX,
                                          MPI_LAND, MPI_LOR,  MPI_LXOR,   MPI_BAND,
                                          MPI_BOR,  MPI_BXOR, MPI_MINLOC, MPI_MAXLOC};
  std::vector<MPI_Datatype> datatypes_;
  std::vector<Row> rows_;
};

}  // namespace

void Operation::copy(void* dst, const void* src, size_t count) const {
  auto* to = static_cast<char*>(dst);
  const auto* from = static_cast<const char*>(src);
  if (value_bytes == 0) {
    std::copy_n(from, count * extent, to);
    return;
  }
  for (size_t i = 0; i < count; ++i, to += extent, from += extent) {
    std::memcpy(to, from, value_bytes);
    std::memcpy(to + index_offset, from + index_offset, sizeof(int));
  }
}

const Operation* find_operation(MPI_Datatype datatype, MPI_Op op) {
  static const Table& table = *new Table;  // an exit handler may still reduce
  return table.find(datatype, op);
}

}  // namespace sheaf::collectives
