// A program that checks the values of the built-in functions whose code is not compared with ROCm's.
// The expected values are literals, or come from the host's C library.
#include <hip/hip_bfloat16.h>
#include <hip/hip_complex.h>
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_ext.h>
#include <hip/hip_fp8.h>
#include <hip/hip_math_constants.h>

namespace groups = cooperative_groups;

__host__ __device__ __noinline__ void expect(bool condition, int line) {
  if (!condition) printf("line %d has a wrong value\n", line);
}
#define EXPECT(...) expect(__VA_ARGS__, __LINE__)

// Keeps the optimizer from computing a result in advance.
template <class T> __host__ __device__ T hide(T value) { return *(volatile T *)&value; }

__host__ __device__ void check_small_floats() {
  // The ties go to the even neighbour. Through `float`, the `double` would become a tie.
  const auto get_bits = [](__hip_bfloat16 x) { return __bfloat16_as_ushort(x); };
  EXPECT(get_bits(hide(0x1.01p0F)) == 0x3f80 && get_bits(hide(0x1.03p0F)) == 0x3f82);
  EXPECT(get_bits(hide(0x1.0100000001p0)) == 0x3f81 && __hisnan(__float2bfloat16(hide(NAN))));
  const __hip_bfloat162 pair(hide(1.5F), hide(-2));
  EXPECT(__hfma2(pair, pair, -pair) == __hip_bfloat162(0.75, 6) && __hlt(pair.y, pair.x));
  EXPECT(hip_bfloat16(hide(0x1.03p0F), hip_bfloat16::truncate).data == 0x3f81);
  EXPECT((hip_bfloat16(hide(3.0F)) / hip_bfloat16(2)).data == 0x3fc0);

  // The encodings of 1 and of the largest value, from the OCP specification and AMD's ISA manuals.
  EXPECT(__hip_fp8_e4m3(hide(1.0F)).__x == 0x38 && __hip_fp8_e4m3(hide(1e6F)).__x == 0x7e);
  EXPECT(__hip_fp8_e5m2(hide(1.0F)).__x == 0x3c && __hip_fp8_e5m2(hide(-1e6)).__x == 0xfb);
  EXPECT(__hip_fp8_e4m3_fnuz(hide(1)).__x == 0x40 && float(__hip_fp8_e4m3_fnuz(hide(1e6F))) == 240);
  EXPECT(__hip_fp8_e5m2_fnuz(hide(-0.0F)).__x == 0 && __hip_fp8_e5m2_fnuz(hide(NAN)).__x == 0x80);
  EXPECT(float4(__hip_fp8x4_e4m3_fnuz(float4(hide(17), 19, -3, 0x1p-10))) ==
         float4(16, 20, -3, 0x1p-10));
}

// Thread `bits` checks that encoding. Through `double` the conversion is arithmetic, and through
// `float` it is an instruction, for two of the formats.
__global__ void check_every_fp8() {
  const unsigned bits = threadIdx.x;
  for (const auto format : {__HIP_E4M3, __HIP_E5M2, __HIP_E4M3_FNUZ, __HIP_E5M2_FNUZ}) {
    const float value = __half(__hip_cvt_fp8_to_halfraw(bits, format));
    EXPECT(value != value || __hip_cvt_double_to_fp8(value, __HIP_NOSAT, format) == bits);
    const float tie = (value + float(__half(__hip_cvt_fp8_to_halfraw(bits + 1, format)))) / 2;
    if (isfinite(tie) && bits % 128 != 127) {
      EXPECT(__hip_cvt_double_to_fp8(tie, __HIP_NOSAT, format) == bits + bits % 2);
      EXPECT(__hip_cvt_float_to_fp8(tie, __HIP_NOSAT, format) == bits + bits % 2);
    }
  }
}

__global__ void check_intrinsics(__hip_bfloat162 *sums) {
  check_small_floats();
  unsafeAtomicAdd(&sums->y, hsqrt(__hip_bfloat16(hide(4))));
  unsafeAtomicAdd(sums, __hip_bfloat162(1, 1));
  EXPECT(*sums == __hip_bfloat162(1, 3));

  EXPECT(__double2float_rd(hide(-0x1.000001p0)) == -0x1.000002p0F &&
         __double2float_rz(hide(1e300)) == FLT_MAX);
  EXPECT(__int2float_ru(hide(0x1000001)) == 0x1000002 &&
         __int2float_rz(hide(-0x1000003)) == -0x1000002);
  EXPECT(__uint2float_rd(hide(~0U)) == 0x1.fffffep31F &&
         __ll2double_rz(hide(LLONG_MAX)) == 0x1.fffffffffffffp62);
  EXPECT(__fns(hide(0b101100), 3, 2) == 5 && __fns(hide(0b101100), 4, -2) == 2 &&
         __fns(hide(1), 1, 1) == -1);
  EXPECT(amd_mixed_dot(char4(hide(-1), 2, 3, 4), char4(5, 6, 7, -8), 100, false) == 96);
  EXPECT(amd_mixed_dot(ushort2(hide(65535), 65535), ushort2(65535, 65535), 0, true) == ~0U);
  EXPECT(hipCdivf(hipCmulf(make_hipComplex(hide(1), 2), make_hipComplex(3, 4)),
                  make_hipComplex(0, 5)) == float2(2, 1));

  int *block = new int[3]{1, 2, hide(3)};
  printf("%d %s %.3f\n", hide(block)[2],
         "0123456789012345678901234567890123456789012345678901234567890", HIP_PI);
  delete[] block;
}

// Two blocks of 80 threads, so that each has a partial wave.
__global__ void check_groups(unsigned *ranks) {
  const groups::grid_group grid = groups::this_grid();
  const groups::thread_block block = groups::this_thread_block();
  const unsigned rank = block.thread_rank();
  ranks[grid.thread_rank()] = grid.thread_rank();
  grid.sync();
  EXPECT(grid.is_valid() && grid.size() == 160 &&
         ranks[159 - grid.thread_rank()] == 159 - 80 * blockIdx.x - rank);

  const groups::thread_block_tile<8> tile = groups::tiled_partition<8>(block);
  EXPECT(tile.meta_group_rank() == rank / 8 && tile.meta_group_size() == 10);
  EXPECT(tile.shfl_xor(rank, 5) == (rank ^ 5));
  EXPECT(tile.ballot(rank % 8 < 3) == 0b111);
  const groups::thread_group wide_tile = groups::tiled_partition(block, 32);
  EXPECT(wide_tile.size() == (rank < 64 ? 32 : 16) && wide_tile.thread_rank() == rank % 32);

  const groups::coalesced_group half = groups::binary_partition(tile, rank % 2);
  EXPECT(half.size() == 4 && half.thread_rank() == rank % 8 / 2);
  EXPECT(half.shfl_down(rank, 1) == (rank % 8 < 6 ? rank + 2 : rank));
  EXPECT(half.ballot(rank % 8 >= 4) == 0b1100);
  EXPECT(groups::tiled_partition(half, 2).shfl(rank, 1) == rank / 4 * 4 + 2 + rank % 2);
  if (rank < 32 && rank % 3 == 0) {
    EXPECT(groups::coalesced_threads().size() == 11);
    EXPECT(__reduce_add_sync(0x49249249ULL, rank) == 165);
  }
}

struct SpecialValues {
  double x, j0, j1, y0, y1, i0, i1, erfcx, erfinv, erfcinv;
};

__global__ void evaluate_special_functions(SpecialValues *rows) {
  const double x = rows[threadIdx.x].x;
  rows[threadIdx.x] = {x,
                       j0(x),
                       j1(-x),
                       y0(x),
                       y1(x),
                       cyl_bessel_i0(x),
                       cyl_bessel_i1(x),
                       erfcx(x),
                       erfinv(-x / 32),
                       erfcinv(pow(x / 32, 20))};
}

void check_special_functions() {
  const double inputs[] = {1e-12, 1e-8, 0.3, 1, 7, 15.5, 24.9, 25, 31.5};
  SpecialValues *rows;
  hipMallocManaged(&rows, std::size(inputs) * sizeof *rows);
  for (size_t index = 0; index < std::size(inputs); index++) rows[index].x = inputs[index];
  evaluate_special_functions<<<1, std::size(inputs)>>>(rows);
  hipDeviceSynchronize();
  const auto is_close = [](double actual, long double expected) {
    return fabsl(actual / expected - 1) < 1e-12;
  };
  for (const SpecialValues *row = rows; row < rows + std::size(inputs); row++) {
    const double x = row->x;
    EXPECT(is_close(row->j0, j0(x)) && is_close(row->j1, j1(-x)));
    EXPECT(is_close(row->y0, y0(x)) && is_close(row->y1, y1(x)));
    EXPECT(is_close(row->i0, std::cyl_bessel_i(0, x)) &&
           is_close(row->i1, std::cyl_bessel_i(1, x)));
    EXPECT(is_close(row->erfcx, expl(powl(x, 2)) * erfcl(x)));
    EXPECT(is_close(erf(row->erfinv), -x / 32) && is_close(erfc(row->erfcinv), pow(x / 32, 20)));
  }
}

int main() {
  check_small_floats();
  check_special_functions();
  check_every_fp8<<<1, 256>>>();

  unsigned *words;
  hipMalloc(&words, 160 * sizeof(unsigned));
  hipMemset(words, 0, sizeof(unsigned));
  hipExtLaunchKernelGGL(check_intrinsics, 1, 1, 0, nullptr, nullptr, nullptr, 0,
                        (__hip_bfloat162 *)words);
  void *arguments[] = {(void *)&words};
  EXPECT(hipLaunchCooperativeKernel(check_groups, 2, 80, arguments, 0, nullptr) == hipSuccess);
  return hipDeviceSynchronize();
}
