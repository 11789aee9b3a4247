/* The few things that Cython cannot say. Each has a GNU form, and one in plain C. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A fused multiply-add rounds once, so it would give other bits on other CPUs. */
#if defined(__clang__)
#pragma clang fp contract(off)
#elif defined(_MSC_VER)
#pragma fp_contract(off)
#endif

#if (defined(__GNUC__) || defined(__clang__)) && !defined(LINCLASS_PORTABLE)
#include "shims_gnu.h"
#else
#include "shims_plain.h"
#endif

/* The same operations for Floats and Doubles. `Bits` is a vector of integers of that layout. */
#define DEFINE_LANES(name, Vector, Real, Bits, MANTISSA) \
    static CYTHON_INLINE Vector name##_splat(double value) { \
        Vector zero = {0}; \
        return (Real)value - zero; \
    } \
    static CYTHON_INLINE Vector name##_if_less(Vector a, Vector b, Vector yes, Vector no) { \
        return SELECT(Vector, Bits, a < b, yes, no); \
    } \
    static CYTHON_INLINE Vector name##_if_equal(Vector a, Vector b, Vector yes, Vector no) { \
        return SELECT(Vector, Bits, a == b, yes, no); \
    } \
    /* Move the bits by the length of the mantissa: to the left, or else to the right. */ \
    static CYTHON_INLINE Vector name##_shift(Vector value, int left) { \
        Vector whole = name##_splat((double)((uint64_t)1 << MANTISSA)); \
        Bits bits, exponent; \
        memcpy(&bits, &value, sizeof bits), memcpy(&exponent, &whole, sizeof bits); \
        bits = left ? bits << MANTISSA : bits >> MANTISSA | exponent; \
        memcpy(&value, &bits, sizeof bits); \
        return value; \
    }
DEFINE_LANES(floats, Floats, float, FloatBits, 23)
DEFINE_LANES(doubles, Doubles, double, DoubleBits, 52)

/* Cython's own bounds checks stop at the memoryviews; this one covers the pointers. */
#define check_index(index, size) \
    if (LINCLASS_CHECKED && (size_t)(index) >= (size_t)(size)) { \
        fprintf(stderr, "%s: index out of bounds\n", __func__); \
        abort(); \
    }

#if defined(_WIN32)
__declspec(dllimport) int __stdcall SwitchToThread(void);
#define give_way() SwitchToThread()
#else
#include <sched.h>
#define give_way() sched_yield()
#endif

/* 0 for the baseline, 1 if the CPU and the system run AVX2, and 2 if they run AVX-512 too. */
#if defined(LINCLASS_AVX)
#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#define cpu_info(leaf, r) __cpuidex((int *)r, leaf, 0)
#define saved_registers(r) (r[0] = (unsigned)_xgetbv(0))
#else
#define cpu_info(leaf, r) \
    __asm__("cpuid" : "=a"(r[0]), "=b"(r[1]), "=c"(r[2]), "=d"(r[3]) : "a"(leaf), "c"(0))
#define saved_registers(r) __asm__ volatile("xgetbv" : "=a"(r[0]), "=d"(r[1]) : "c"(0))
#endif
static int cpu_level(void) {
    const unsigned XSAVE_AVX = 3u << 27, AVX2 = 1u << 5, AVX512_F_DQ_BW_VL = 0xC0030000u;
    unsigned basic[4], extended[4], saved[2];
    cpu_info(1, basic);
    if ((basic[2] & XSAVE_AVX) != XSAVE_AVX) return 0;
    cpu_info(7, extended);
    saved_registers(saved);
    if (!(extended[1] & AVX2) || (saved[0] & 0x06) != 0x06) return 0;
    return 1 + ((extended[1] & AVX512_F_DQ_BW_VL) == AVX512_F_DQ_BW_VL && (saved[0] & 0xE0) == 0xE0);
}
#else
#define cpu_level() 0
#endif
