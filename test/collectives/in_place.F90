! MPI_IN_PLACE through one of Fortran's three bindings, over several rounds of a group.
program in_place
#if BINDING == 3
  use mpi_f08
#elif BINDING == 2
  use mpi
#endif
  implicit none
#if BINDING == 1
  include 'mpif.h'
#endif
  integer, parameter :: n = 30000
  integer :: rank, ranks, error, i
  double precision :: x(n), unused(n), counted(n)
  logical :: is_right

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  counted = [(i, i = 1, n)]
  x = counted
  call MPI_Allreduce(MPI_IN_PLACE, x, n, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
  is_right = all(x == counted * ranks)

  x = counted
  if (rank == 1) then
    call MPI_Reduce(MPI_IN_PLACE, x, n, MPI_DOUBLE_PRECISION, MPI_SUM, 1, MPI_COMM_WORLD, error)
    is_right = is_right .and. all(x == counted * ranks)
  else
    call MPI_Reduce(x, unused, n, MPI_DOUBLE_PRECISION, MPI_SUM, 1, MPI_COMM_WORLD, error)
  end if

  x = counted
  i = n / ranks
  call MPI_Reduce_scatter_block(MPI_IN_PLACE, x, i, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
  is_right = is_right .and. all(x(:i) == counted(rank * i + 1:(rank + 1) * i) * ranks)
  print '(a)', merge('right', 'wrong', is_right)
  call MPI_Finalize(error)
end program
