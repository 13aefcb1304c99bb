// Every operator, defined once over lane primitives (add, multiply, minimum and so on).
//
// There is no include guard: this is included inside each namespace that defines the primitives,
// for scalars and again for every SIMD instruction set, since g++ will not inline an ordinary
// function into code for another target. A fold is `pre_op` on each source, `combine` from left to
// right, then `post_op` on a group of results.

template <class V>
SHEAF_INLINE V pre_op(AnyOp, V x) {
  return x;
}
template <class V>
SHEAF_INLINE V pre_op(LogicalAnd, V x) {
  return nonzero(x);
}
template <class V>
SHEAF_INLINE V pre_op(LogicalXor, V x) {
  return nonzero(x);
}
template <class V>
SHEAF_INLINE V pre_op(NegatedMin, V x) {
  return negate(x);
}

template <class V>
SHEAF_INLINE V combine(Sum, V a, V b) {
  return add(a, b);
}
template <class V>
SHEAF_INLINE V combine(Avg, V a, V b) {
  return add(a, b);
}
template <class V>
SHEAF_INLINE V combine(Prod, V a, V b) {
  return multiply(a, b);
}
template <class V>
SHEAF_INLINE Complex<V> combine(Prod, const Complex<V>& a, const Complex<V>& b) {
  return {subtract(multiply(a.re, b.re), multiply(a.im, b.im)),
          add(multiply(a.re, b.im), multiply(a.im, b.re))};
}
template <class V>
SHEAF_INLINE V combine(Min, V a, V b) {
  return minimum(a, b);
}
template <class V>
SHEAF_INLINE V combine(NegatedMin, V a, V b) {
  return minimum(a, b);
}
template <class V>
SHEAF_INLINE V combine(Max, V a, V b) {
  return maximum(a, b);
}
template <class V>
SHEAF_INLINE V combine(LogicalAnd, V a, V b) {
  return bit_and(a, b);
}
template <class V>
SHEAF_INLINE V combine(LogicalOr, V a, V b) {
  return bit_or(a, b);
}
template <class V>
SHEAF_INLINE V combine(LogicalXor, V a, V b) {
  return bit_xor(a, b);
}
template <class V>
SHEAF_INLINE V combine(BitAnd, V a, V b) {
  return bit_and(a, b);
}
template <class V>
SHEAF_INLINE V combine(BitOr, V a, V b) {
  return bit_or(a, b);
}
template <class V>
SHEAF_INLINE V combine(BitXor, V a, V b) {
  return bit_xor(a, b);
}

template <class V>
SHEAF_INLINE V scaled(V x, double alpha) {
  return multiply(x, splat(x, alpha));
}
template <class V>
SHEAF_INLINE Complex<V> scaled(const Complex<V>& x, double alpha) {
  return {scaled(x.re, alpha), scaled(x.im, alpha)};
}

// Exact division by an invariant, after Granlund and Montgomery. The lanes are unsigned.
template <class V>
SHEAF_INLINE V quotient(UnsignedKind, V sum, const Finish& finish) {
  const V high = multiply_high(sum, splat(sum, finish.multiplier));
  return shift_right_by(add(high, shift_right<1>(subtract(sum, high))), finish.shift);
}
template <class V>
SHEAF_INLINE V quotient(SignedKind, V sum, const Finish& finish) {
  const V sign = sign_mask(sum);
  const V magnitude = subtract(bit_xor(sum, sign), sign);
  return subtract(bit_xor(quotient(UnsignedKind{}, magnitude, finish), sign), sign);
}

template <class V, size_t N>
SHEAF_INLINE void apply_alpha(V (&results)[N], const Finish& finish) {
  if (__builtin_expect(!finish.scales, 1)) return;
  SHEAF_UNROLL
  for (V& x : results) x = scaled(x, finish.alpha);
}

template <class V, size_t N>
SHEAF_INLINE void post_op(AnyOp, IntegerKind, V (&)[N], const Finish&) {}
template <class V, size_t N>
SHEAF_INLINE void post_op(LogicalOr, IntegerKind, V (&results)[N], const Finish&) {
  SHEAF_UNROLL
  for (V& x : results) x = nonzero(x);
}
template <class Signedness, class V, size_t N>
SHEAF_INLINE void post_op(Avg, Signedness kind, V (&results)[N], const Finish& finish) {
  SHEAF_UNROLL
  for (V& x : results) x = quotient(kind, x, finish);
}
template <class V, size_t N>
SHEAF_INLINE void post_op(AnyOp, AnyKind, V (&results)[N], const Finish& finish) {
  apply_alpha(results, finish);
}
template <class V, size_t N>
SHEAF_INLINE void post_op(Sum, RealKind, V (&results)[N], const Finish& finish) {
  if (__builtin_expect(finish.divisor != 1, 0)) {
    SHEAF_UNROLL
    for (V& x : results) x = divide(x, splat(x, finish.divisor));
  }
  apply_alpha(results, finish);
}
template <class V, size_t N>
SHEAF_INLINE void post_op(NegatedMin, RealKind, V (&results)[N], const Finish& finish) {
  SHEAF_UNROLL
  for (V& x : results) x = negate(x);
  apply_alpha(results, finish);
}
