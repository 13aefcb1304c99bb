! Sheaf for Fortran 2018: exact totals and reductions. The calls that are bound to C are those of
! sheaf.h, and c_null_ptr as an executor means the calling thread.
module sheaf
  use, intrinsic :: iso_c_binding
  implicit none
  private :: add, check_shapes, must
  private :: packed_float32, packed_float64, packed_complex64, packed_complex128
  private :: add_float32, add_float64, add_complex64, add_complex128
  private :: sum_float32, sum_float64, sum_complex64, sum_complex128

  enum, bind(c)
    enumerator :: SHEAF_OK = 0
    enumerator :: SHEAF_IN_PROGRESS = 1
    enumerator :: SHEAF_ERR_INVALID_ARG = -1
    enumerator :: SHEAF_ERR_UNSUPPORTED = -2
    enumerator :: SHEAF_ERR_NO_MEMORY = -3
    enumerator :: SHEAF_ERR_NO_DEVICE = -4
    enumerator :: SHEAF_ERR_DEVICE = -5
    enumerator :: SHEAF_ERR_TIMEOUT = -6
    enumerator :: SHEAF_ERR_BUSY = -7
    enumerator :: SHEAF_ERR_UNRECOVERABLE = -8
    enumerator :: SHEAF_ERR_CORRUPT = -9
    enumerator :: SHEAF_ERR_IO = -10
    enumerator :: SHEAF_ERR_PEER = -11
  end enum
  enum, bind(c)
    enumerator :: SHEAF_INT8 = 0
    enumerator :: SHEAF_INT16 = 1
    enumerator :: SHEAF_INT32 = 2
    enumerator :: SHEAF_INT64 = 3
    enumerator :: SHEAF_UINT8 = 4
    enumerator :: SHEAF_UINT16 = 5
    enumerator :: SHEAF_UINT32 = 6
    enumerator :: SHEAF_UINT64 = 7
    enumerator :: SHEAF_FLOAT8_E4M3 = 8
    enumerator :: SHEAF_FLOAT8_E5M2 = 9
    enumerator :: SHEAF_FLOAT16 = 10
    enumerator :: SHEAF_BFLOAT16 = 11
    enumerator :: SHEAF_FLOAT32 = 12
    enumerator :: SHEAF_FLOAT64 = 13
    enumerator :: SHEAF_COMPLEX64 = 14
    enumerator :: SHEAF_COMPLEX128 = 15
  end enum
  enum, bind(c)
    enumerator :: SHEAF_SUM = 0
    enumerator :: SHEAF_PROD = 1
    enumerator :: SHEAF_MIN = 2
    enumerator :: SHEAF_MAX = 3
    enumerator :: SHEAF_AVG = 4
    enumerator :: SHEAF_LAND = 5
    enumerator :: SHEAF_LOR = 6
    enumerator :: SHEAF_LXOR = 7
    enumerator :: SHEAF_BAND = 8
    enumerator :: SHEAF_BOR = 9
    enumerator :: SHEAF_BXOR = 10
  end enum

  integer, parameter :: SHEAF_TOTAL_WORDS = 72

  ! It starts empty.
  type, bind(c) :: sheaf_total_t
    integer(c_int64_t) :: words(SHEAF_TOTAL_WORDS) = 0
  end type

  ! call sheaf_add(total, x) or sheaf_add(total, x, y), for arrays of any rank. A complex x takes an
  ! array of two totals, and no y.
  interface sheaf_add
    module procedure add_float32, add_float64, add_complex64, add_complex128
  end interface

  ! The sum of x, or of x * y, rounded once to the kind of x.
  interface sheaf_exact_sum
    module procedure sum_float32, sum_float64, sum_complex64, sum_complex128
  end interface

  interface
    integer(c_int) function sheaf_total_add(ex, total, x, y, count, dtype) bind(c)
      import
      type(c_ptr), value :: ex, total, x, y
      integer(c_size_t), value :: count
      integer(c_int), value :: dtype
    end function

    integer(c_int) function sheaf_total_add_strided(ex, total, x, y, rows, stride, count, dtype) &
        bind(c)
      import
      type(c_ptr), value :: ex, total, x, y
      integer(c_size_t), value :: rows, stride, count
      integer(c_int), value :: dtype
    end function

    integer(c_int) function sheaf_total_round(total, dtype, result) bind(c)
      import
      type(sheaf_total_t), intent(in) :: total
      integer(c_int), value :: dtype
      type(c_ptr), value :: result
    end function

    integer(c_int) function sheaf_reduce(ex, dst, srcs, n_srcs, count, dtype, op, alpha) bind(c)
      import
      type(c_ptr), value :: ex, dst
      type(c_ptr), intent(in) :: srcs(*)
      integer(c_size_t), value :: n_srcs, count
      integer(c_int), value :: dtype, op
      real(c_double), value :: alpha
    end function

    integer(c_int) function sheaf_reduce_strided(ex, dst, src1, src2, n_src2, stride, count, &
                                                 dtype, op, alpha) bind(c)
      import
      type(c_ptr), value :: ex, dst, src1, src2
      integer(c_size_t), value :: n_src2, stride, count
      integer(c_int), value :: dtype, op
      real(c_double), value :: alpha
    end function
  end interface

contains

  ! The total, rounded once.
  function sheaf_value(total) result(value)
    type(sheaf_total_t), intent(in) :: total
    real(c_double), target :: value
    call must(sheaf_total_round(total, SHEAF_FLOAT64, c_loc(value)))
  end function

  ! The same in single precision, which real(sheaf_value(total)) would round twice.
  function sheaf_single(total) result(value)
    type(sheaf_total_t), intent(in) :: total
    real(c_float), target :: value
    call must(sheaf_total_round(total, SHEAF_FLOAT32, c_loc(value)))
  end function

  ! This thread's last failure.
  function sheaf_error_message() result(message)
    character(:), allocatable :: message
    character(kind=c_char), pointer :: letters(:)
    interface
      type(c_ptr) function last_error() bind(c, name="sheaf_last_error")
        import
      end function
      integer(c_size_t) function strlen(text) bind(c)
        import
        type(c_ptr), value :: text
      end function
    end interface
    call c_f_pointer(last_error(), letters, [strlen(last_error())])
    message = transfer(letters, repeat(" ", size(letters)))
  end function

  subroutine must(status)
    integer(c_int), intent(in) :: status
    if (status /= SHEAF_OK) error stop "sheaf: " // sheaf_error_message()
  end subroutine

  subroutine check_shapes(of_x, of_y)
    integer(c_size_t), intent(in) :: of_x(:), of_y(:)
    if (size(of_x) /= size(of_y)) error stop "sheaf: x and y differ in rank"
    if (any(max(of_x, 0_c_size_t) /= max(of_y, 0_c_size_t))) error stop "sheaf: x and y differ in shape"
  end subroutine

  subroutine add(total, x, y, count, dtype)
    type(c_ptr), intent(in) :: total, x, y
    integer(c_size_t), intent(in) :: count
    integer(c_int), intent(in) :: dtype
    call must(sheaf_total_add(c_null_ptr, total, x, y, count, dtype))
  end subroutine

  type(c_ptr) function packed_float32(x, copy) result(terms)
    real(c_float), intent(in), target :: x(..)
    real(c_float), intent(inout), target, allocatable :: copy(:)
    include "sheaf_packed.inc"
  end function

  subroutine add_float32(total, x, y)
    type(sheaf_total_t), intent(inout), target :: total
    real(c_float), intent(in), target :: x(..)
    real(c_float), intent(in), target, optional :: y(..)
    real(c_float), target, allocatable :: x_copy(:), y_copy(:)
    type(c_ptr) :: factors
    factors = c_null_ptr
    if (present(y)) call check_shapes(shape(x, c_size_t), shape(y, c_size_t))
    if (present(y)) factors = packed_float32(y, y_copy)
    call add(c_loc(total), packed_float32(x, x_copy), factors, size(x, kind=c_size_t), &
             SHEAF_FLOAT32)
  end subroutine

  real(c_float) function sum_float32(x, y) result(value)
    real(c_float), intent(in) :: x(..)
    real(c_float), intent(in), optional :: y(..)
    type(sheaf_total_t) :: total
    call add_float32(total, x, y)
    value = sheaf_single(total)
  end function

  type(c_ptr) function packed_float64(x, copy) result(terms)
    real(c_double), intent(in), target :: x(..)
    real(c_double), intent(inout), target, allocatable :: copy(:)
    include "sheaf_packed.inc"
  end function

  subroutine add_float64(total, x, y)
    type(sheaf_total_t), intent(inout), target :: total
    real(c_double), intent(in), target :: x(..)
    real(c_double), intent(in), target, optional :: y(..)
    real(c_double), target, allocatable :: x_copy(:), y_copy(:)
    type(c_ptr) :: factors
    factors = c_null_ptr
    if (present(y)) call check_shapes(shape(x, c_size_t), shape(y, c_size_t))
    if (present(y)) factors = packed_float64(y, y_copy)
    call add(c_loc(total), packed_float64(x, x_copy), factors, size(x, kind=c_size_t), &
             SHEAF_FLOAT64)
  end subroutine

  real(c_double) function sum_float64(x, y) result(value)
    real(c_double), intent(in) :: x(..)
    real(c_double), intent(in), optional :: y(..)
    type(sheaf_total_t) :: total
    call add_float64(total, x, y)
    value = sheaf_value(total)
  end function

  type(c_ptr) function packed_complex64(x, copy) result(terms)
    complex(c_float), intent(in), target :: x(..)
    complex(c_float), intent(inout), target, allocatable :: copy(:)
    include "sheaf_packed.inc"
  end function

  subroutine add_complex64(total, x)
    type(sheaf_total_t), intent(inout), target :: total(2)
    complex(c_float), intent(in), target :: x(..)
    complex(c_float), target, allocatable :: copy(:)
    call add(c_loc(total), packed_complex64(x, copy), c_null_ptr, size(x, kind=c_size_t), &
             SHEAF_COMPLEX64)
  end subroutine

  complex(c_float) function sum_complex64(x) result(value)
    complex(c_float), intent(in) :: x(..)
    type(sheaf_total_t) :: total(2)
    call add_complex64(total, x)
    value = cmplx(sheaf_single(total(1)), sheaf_single(total(2)), c_float)
  end function

  type(c_ptr) function packed_complex128(x, copy) result(terms)
    complex(c_double), intent(in), target :: x(..)
    complex(c_double), intent(inout), target, allocatable :: copy(:)
    include "sheaf_packed.inc"
  end function

  subroutine add_complex128(total, x)
    type(sheaf_total_t), intent(inout), target :: total(2)
    complex(c_double), intent(in), target :: x(..)
    complex(c_double), target, allocatable :: copy(:)
    call add(c_loc(total), packed_complex128(x, copy), c_null_ptr, size(x, kind=c_size_t), &
             SHEAF_COMPLEX128)
  end subroutine

  complex(c_double) function sum_complex128(x) result(value)
    complex(c_double), intent(in) :: x(..)
    type(sheaf_total_t) :: total(2)
    call add_complex128(total, x)
    value = cmplx(sheaf_value(total(1)), sheaf_value(total(2)), c_double)
  end function

end module
