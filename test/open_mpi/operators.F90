! An ordinary Fortran program. It holds an allreduce of each of Fortran's types, with each operator,
! against the language's own arithmetic. Whole numbers keep the results exact in any order.
#define CHECK(x, type, op, fold) call MPI_Allreduce(x(:, rank), x(:, -1), n, type, op, MPI_COMM_WORLD, error); \
  call count_check(all(x(:, -1) EQUALS fold(x(:, 0:), 2)))
#define ARITHMETIC(x, type) CHECK(x, type, MPI_SUM, sum); CHECK(x, type, MPI_PROD, product)
#define ORDERED(x, type) ARITHMETIC(x, type); CHECK(x, type, MPI_MIN, minval); CHECK(x, type, MPI_MAX, maxval)
#define BITS(x, type) CHECK(x, type, MPI_BAND, iall); CHECK(x, type, MPI_BOR, iany); CHECK(x, type, MPI_BXOR, iparity)
program operators
  implicit none
  include 'mpif.h'
  integer, parameter :: n = 1001
  integer :: rank, ranks, error, i, r, checks = 0, wrong = 0
  ! A column for each rank, after one for the result.
  integer, allocatable :: whole(:, :), i4(:, :)
  integer(1), allocatable :: i1(:, :)
  integer(2), allocatable :: i2(:, :)
  integer(8), allocatable :: i8(:, :)
  real, allocatable :: r4(:, :)
  double precision, allocatable :: r8(:, :)
  complex, allocatable :: c8(:, :)
  complex(8), allocatable :: c16(:, :)
  logical, allocatable :: truth(:, :)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  allocate(whole(n, -1:ranks - 1))
  forall (i = 1:n, r = -1:ranks - 1) whole(i, r) = mod(i * (r + 3) + i / 7, 9) - 4
  i4 = whole
  i1 = whole
  i2 = whole
  i8 = whole
  r4 = whole
  r8 = whole
  c8 = whole
  c8 = c8 + cmplx(0, cshift(whole, 1))
  c16 = c8
  allocate(truth(n, -1:ranks - 1), source=whole > 0)

#define EQUALS ==
  ORDERED(i4, MPI_INTEGER); BITS(i4, MPI_INTEGER)
  ORDERED(i1, MPI_INTEGER1); BITS(i1, MPI_INTEGER1)
  ORDERED(i2, MPI_INTEGER2); BITS(i2, MPI_INTEGER2)
  ORDERED(i4, MPI_INTEGER4); BITS(i4, MPI_INTEGER4)
  ORDERED(i8, MPI_INTEGER8); BITS(i8, MPI_INTEGER8)
  ORDERED(r4, MPI_REAL); ORDERED(r4, MPI_REAL4)
  ORDERED(r8, MPI_DOUBLE_PRECISION); ORDERED(r8, MPI_REAL8)
  ARITHMETIC(c8, MPI_COMPLEX); ARITHMETIC(c16, MPI_DOUBLE_COMPLEX)
#undef EQUALS
#define EQUALS .eqv.
  CHECK(truth, MPI_LOGICAL, MPI_LAND, all); CHECK(truth, MPI_LOGICAL, MPI_LOR, any)
  CHECK(truth, MPI_LOGICAL, MPI_LXOR, parity)

  print '(i0, a, i0, a)', checks - wrong, ' pairs are right, and ', wrong, ' wrong'
  call MPI_Finalize(error)

contains

  subroutine count_check(is_right)
    logical, intent(in) :: is_right
    checks = checks + 1
    if (is_right) return
    wrong = wrong + 1
    print '(a, i0, a)', 'pair ', checks, ' is wrong'
  end subroutine

end program
