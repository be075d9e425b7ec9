// The inverse error functions and the Bessel functions of OCML, which OpenCL does not have. They
// compute in `double`.

#define SQRT_PI 1.7724538509055160273
#define EULER_GAMMA 0.57721566490153286061
// From here on, the asymptotic series reach the precision of `double`.
#define ASYMPTOTIC_START 25

// exp(x^2) erfc(x)
static double compute_erfcx(double x) {
  if (x < -27) return INFINITY;
  const double square = x * x;
  if (x < ASYMPTOTIC_START) return exp(square) * erfc(x) * (1 + __builtin_fma(x, x, -square));
  double sum = 1;
  for (int order = 15; order > 0; order -= 2) sum = 1 - sum * order / (2 * square);
  return sum / SQRT_PI / x;
}

// The x > 0 whose erfc is `tail`: Winitzki's estimate, and Newton's method on log(erfc(x)).
static double invert_erfc_tail(double tail) {
  if (tail == 0) return INFINITY;
  const double shape = 0.147, log_tail = log(tail), log_product = log_tail + log(2 - tail);
  const double offset = 2 / (M_PI * shape) + log_product / 2;
  double x = sqrt(sqrt(offset * offset - log_product / shape) - offset);
#pragma nounroll
  for (int iteration = 0; iteration < 4; iteration++) {
    const double scaled = compute_erfcx(x);
    x += (log(scaled) - x * x - log_tail) * scaled * SQRT_PI / 2;
  }
  return x;
}

// `complement` is 1 - `y`. Whichever of the two is nearer to 0 must be exact.
static double invert_erf(double y, double complement) {
  if (!(fabs(y) <= 0.5)) return copysign(invert_erfc_tail(y > 0 ? complement : 1 + y), y);
  double x = y * (SQRT_PI / 2);
#pragma nounroll
  for (int iteration = 0; iteration < 4; iteration++) x -= (erf(x) - y) * exp(x * x) * SQRT_PI / 2;
  return x;
}

static double compute_erfinv(double y) { return invert_erf(y, 1 - y); }
static double compute_erfcinv(double y) { return invert_erf(1 - y, y); }
static double compute_ncdfinv(double y) { return -M_SQRT2 * compute_erfcinv(2 * y); }

// The sums of the terms of Hankel's series for `order`, by their index modulo 4.
static double4 sum_hankel_series(int order, double x) {
  double4 sums = 0;
  double term = 1;
#pragma nounroll
  for (int index = 1; index <= 24; index++) {
    sums = (double4)(sums.yzw, sums.x + term);
    term *= (4 * order * order - (2 * index - 1) * (2 * index - 1)) / (8 * index * x);
  }
  return sums;
}

// J and Y of `order` 0 or 1, at x >= 0.
static double2 compute_bessel(int order, double x) {
  if (x == INFINITY) return 0;
  if (!(x < ASYMPTOTIC_START)) {
    const double4 sums = sum_hankel_series(order, x);
    const double p = sums.x - sums.z, q = sums.y - sums.w, sine = sin(x), cosine = cos(x);
    // The cosine and sine of x - (2 order + 1) pi / 4, times sqrt(2).
    const double2 phase = order == 0 ? (double2)(cosine + sine, sine - cosine)
                                     : (double2)(sine - cosine, -sine - cosine);
    return (double2)(p * phase.x - q * phase.y, p * phase.y + q * phase.x) / (SQRT_PI * sqrt(x));
  }
  const double logarithm = log(x) - M_LN2 + EULER_GAMMA;
  if (x < 1e-9)
    return order == 0 ? (double2)(1, M_2_PI * logarithm) : (double2)(x / 2, -M_2_PI / x);
  // Miller's backward recurrence gives multiples of J, and Neumann's series gives Y from them.
  double even = 1, odd = 0, norm = 0, even_sum = 0, odd_sum = 0;
#pragma nounroll
  for (int half_order = (int)(0.75 * x) + 13; half_order > 0; half_order--) {
    const double lower_odd = 4 * half_order / x * even - odd;
    const double weight = (half_order % 2 == 0 ? 1.0 : -1.0) / half_order;
    norm += 2 * even, even_sum += weight * even, odd_sum += weight * (lower_odd - odd);
    odd = lower_odd, even = (4 * half_order - 2) / x * odd - even;
  }
  norm += even;
  if (order == 0) return (double2)(even, M_2_PI * (logarithm * even - 2 * even_sum)) / norm;
  return (double2)(odd, M_2_PI * (logarithm * odd - even / x + odd_sum)) / norm;
}

// I of `order` 0 or 1, at x >= 0.
static double compute_modified_bessel(int order, double x) {
  if (x == INFINITY) return x;
  if (x >= ASYMPTOTIC_START) {
    const double4 sums = sum_hankel_series(order, x);
    const double root = exp(x / 2);
    return (sums.x - sums.y + sums.z - sums.w) / sqrt(2 * M_PI * x) * root * root;
  }
  double sum = 1;
#pragma nounroll
  for (int index = 45; index > 0; index--) sum = 1 + sum * (x * x / (4 * index * (index + order)));
  return order == 0 ? sum : sum * x / 2;
}

#define SPECIAL(name, value)                                                                       \
  double __ocml_##name##_f64(double x) { return value; }                                           \
  float __ocml_##name##_f32(float x) { return (float)__ocml_##name##_f64(x); }
SPECIAL(erfcx, compute_erfcx(x))
SPECIAL(erfinv, compute_erfinv(x))
SPECIAL(erfcinv, compute_erfcinv(x))
SPECIAL(ncdfinv, compute_ncdfinv(x))
SPECIAL(j0, compute_bessel(0, fabs(x)).x)
SPECIAL(j1, compute_bessel(1, fabs(x)).x *copysign(1.0, x))
SPECIAL(y0, x < 0 ? NAN : compute_bessel(0, fabs(x)).y)
SPECIAL(y1, x < 0 ? NAN : compute_bessel(1, fabs(x)).y)
SPECIAL(i0, compute_modified_bessel(0, fabs(x)))
SPECIAL(i1, copysign(compute_modified_bessel(1, fabs(x)), x))
