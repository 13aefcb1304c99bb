! Stops with a message at the first wrong result.
program totals
  use sheaf
  implicit none
  real(c_double), target :: grid(0:5, 0:4, 2), far(3) = [1d0, 2d0**(-53), 2d0**(-110)]
  real(c_float), target :: a(3) = [1, 2, 3], b(3) = [10, 20, 30], c(3)
  real(c_double) :: none(0)
  complex(c_double) :: waves(2, 2)
  type(sheaf_total_t), target :: total, inside, parts(2)
  character(8) :: argument

  call get_command_argument(1, argument)
  if (argument == "shapes") print *, sheaf_exact_sum(grid(1:2, 1:3, 1), grid(1:3, 1:2, 1))
  if (argument == "assumed") call sum_of_unknown_size(a)

  call expect(sheaf_exact_sum(far) == 1 + epsilon(1d0), "a far bit")
  call expect(sheaf_exact_sum([1e30, 1.0, -1e30]) == 1, "single precision")
  call expect(sheaf_exact_sum(2.5d0) == 2.5d0 .and. sheaf_exact_sum(none) == 0, "no array")
  call expect(sheaf_exact_sum(a, b) == 140 .and. sheaf_exact_sum(a(3:1:-1), b) == 100, "products")

  grid = 1d300
  grid(1:4, 1:3, :) = 0.5d0
  call expect(sheaf_exact_sum(grid(1:4, 1:3, :)) == 12, "a section")
  call expect(sheaf_exact_sum(grid(1:4, 1:3, :), grid(1:4, 1:3, :) + 1) == 18, "two sections")
  associate (named => grid(1:4, 1:3, :), backwards => a(3:1:-1))
    call expect(sheaf_exact_sum(named) == 12 .and. sheaf_exact_sum(backwards, b) == 100, "named sections")
  end associate
  call expect(sum_of_any_rank(grid(1:4, 1:3, :)) == 12, "a section that is passed on")
  call sheaf_add(total, grid)
  call sheaf_add(total, -grid(:, 0:4:4, :))
  call sheaf_add(total, -grid(0:5:5, 1:3, :))
  call expect(sheaf_total_add_strided(c_null_ptr, c_loc(inside), c_loc(grid(1, 1, 1)), c_null_ptr, &
                                      3_c_size_t, 48_c_size_t, 4_c_size_t, SHEAF_FLOAT64) == SHEAF_OK, "rows")
  total%words = total%words + inside%words
  call expect(sheaf_value(total) == 18, "merged totals")

  total = sheaf_total_t()
  call sheaf_add(total, [1d0, 2d0**(-24), 2d0**(-100)])
  call expect(sheaf_single(total) == 1 + epsilon(1.0), "one rounding to single precision")

  waves = reshape([(1d20, 1d0), (1d0, 1d20), (-1d20, 2d0), (0d0, -1d20)], [2, 2])
  call sheaf_add(parts, waves(1, :))
  call expect(sheaf_exact_sum(waves) == (1, 3) .and. sheaf_value(parts(2)) == 3, "complex numbers")
  call expect(sheaf_exact_sum(cmplx(waves, kind=c_float)) == (1, 3), "single complex numbers")

  call expect(sheaf_reduce(c_null_ptr, c_loc(c), [c_loc(a), c_loc(b)], 2_c_size_t, 3_c_size_t, &
                           SHEAF_FLOAT32, SHEAF_AVG, 2d0) == SHEAF_OK, "a reduction")
  call expect(all(c == [11, 22, 33]), "its result")
  call expect(sheaf_reduce_strided(c_null_ptr, c_loc(c), c_loc(a), c_loc(b), 1_c_size_t, 0_c_size_t, &
                                   3_c_size_t, SHEAF_FLOAT32, SHEAF_BOR, 1d0) == SHEAF_ERR_UNSUPPORTED, "a refusal")
  call expect(index(sheaf_error_message(), "op is bor") == 1, sheaf_error_message())
  print *, "all right"

contains

  real(c_double) function sum_of_any_rank(x)
    real(c_double), intent(in) :: x(..)
    sum_of_any_rank = sheaf_exact_sum(x)
  end function

  subroutine sum_of_unknown_size(x)
    real(c_float), intent(in) :: x(*)
    print *, sheaf_exact_sum(x)
  end subroutine

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop what
  end subroutine

end program
