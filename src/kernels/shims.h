/* The few things that Cython cannot say. */
#include <stdio.h>
#include <stdlib.h>

/* The kernels are many small functions that only make a fast loop once merged. */
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline))

/* Four doubles. Without AVX2 they are two pairs: GCC keeps a wider vector on the stack. */
#if defined(__AVX2__)
typedef double Quad __attribute__((vector_size(32), aligned(8)));
#define quad(a, b, c, d) ((Quad){a, b, c, d})
#define load(source) (*(const Quad *)(source))
#define store(target, q) (*(Quad *)(target) = (q))
#define lane(q, index) ((q)[index])
#define EACH(a, op, b) (a op b)
/* GCC would rather load a value again for each use than keep it in a register. */
#define hold(q) __asm__("" : "+x"(q))
#else
typedef double Pair __attribute__((vector_size(16), aligned(8)));
typedef struct { Pair low, high; } Quad;
#define quad(a, b, c, d) ((Quad){{a, b}, {c, d}})
#define load(source) ((Quad){((const Pair *)(source))[0], ((const Pair *)(source))[1]})
#define store(target, q) \
    ({ Quad s = q; ((Pair *)(target))[0] = s.low, ((Pair *)(target))[1] = s.high; })
#define lane(q, index) ((index) < 2 ? (q).low : (q).high)[(index) % 2]
#define EACH(a, op, b) ((Quad){a.low op b.low, a.high op b.high})
#define hold(q)
#endif
static CYTHON_INLINE Quad plus(Quad a, Quad b) { return EACH(a, +, b); }
static CYTHON_INLINE Quad minus(Quad a, Quad b) { return EACH(a, -, b); }
static CYTHON_INLINE Quad product(Quad a, Quad b) { return EACH(a, *, b); }

/* Bytes reach doubles in two instructions only by way of a vector of ints. */
typedef int IntQuad __attribute__((vector_size(16)));
#define widen_bytes(x) \
    ({ IntQuad i = {(x)[0], (x)[1], (x)[2], (x)[3]}; quad(i[0], i[1], i[2], i[3]); })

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
