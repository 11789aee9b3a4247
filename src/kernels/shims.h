/* The few things that Cython cannot say. */
#include <stdio.h>
#include <stdlib.h>

/* The kernels are many small functions that only make a fast loop once merged. */
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline))

typedef double Quad __attribute__((vector_size(32), aligned(8)));
#define quad(a, b, c, d) ((Quad){a, b, c, d})
#define load(source) (*(const Quad *)(source))
#define store(target, value) (*(Quad *)(target) = (value))
typedef int IntQuad __attribute__((vector_size(16)));
#define widen_bytes(x) \
    ({ IntQuad i = {(x)[0], (x)[1], (x)[2], (x)[3]}; quad(i[0], i[1], i[2], i[3]); })
#define lane(value, index) ((value)[index])

/* GCC would rather load a value again for each use than keep it in a register. */
#if defined(__AVX2__)
#define hold(value) __asm__("" : "+x"(value))
#else
#define hold(value)
#endif

#define prefetch(address) __builtin_prefetch(address)

#if defined(__x86_64__)
#define has_avx2() __builtin_cpu_supports("avx2")
#else
#define has_avx2() 0
#endif

/* Cython's own bounds checks stop at the memoryviews; this one covers the pointers. */
#define check_index(index, size) \
    if (LINCLASS_CHECKED && (size_t)(index) >= (size_t)(size)) { \
        fprintf(stderr, "%s: index out of bounds\n", __func__); \
        abort(); \
    }
