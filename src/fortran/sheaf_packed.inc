! The body of sheaf.f90's `packed` functions. It points `terms` to the elements of x, with no gaps,
! in x itself or in `copy`. A CONTIGUOUS argument would be shorter, but gfortran 12 passes it the
! name of an ASSOCIATE or a SELECT RANK with no copy, gaps and all.
if (size(x, kind=c_size_t) < 0) then
  error stop "sheaf: an array has an assumed size, or bounds such as 3:1, which gfortran passes &
             &in the same way; give a section x(1:n), where n may be 0"
else if (size(x, kind=c_size_t) == 0) then
  terms = c_null_ptr
else if (is_contiguous(x)) then
  terms = c_loc(x)
else
  select rank (x)
  rank (1); copy = pack(x, .true.)
  rank (2); copy = pack(x, .true.)
  rank (3); copy = pack(x, .true.)
  rank (4); copy = pack(x, .true.)
  rank (5); copy = pack(x, .true.)
  rank (6); copy = pack(x, .true.)
  rank (7); copy = pack(x, .true.)
  rank (8); copy = pack(x, .true.)
  rank (9); copy = pack(x, .true.)
  rank (10); copy = pack(x, .true.)
  rank (11); copy = pack(x, .true.)
  rank (12); copy = pack(x, .true.)
  rank (13); copy = pack(x, .true.)
  rank (14); copy = pack(x, .true.)
  rank (15); copy = pack(x, .true.)
  end select
  terms = c_loc(copy)
end if
