/* Vector types in standard C, for Microsoft's compiler. They give the same bits, more slowly. */

#if defined(_MSC_VER)
#undef CYTHON_INLINE
#define CYTHON_INLINE __forceinline
#endif

#if defined(_M_X64)
#include <xmmintrin.h>
#define prefetch(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
#else
#define prefetch(address) ((void)(address))
#endif

#if defined(_MSC_VER) /* On x86-64 its volatile accesses are ordered. */
#define read_shared(place) (*(volatile Py_ssize_t *)(place))
#define write_shared(place, value) (*(volatile Py_ssize_t *)(place) = (value))
#else
#define read_shared(place) (*(_Atomic Py_ssize_t *)(place))
#define write_shared(place, value) (*(_Atomic Py_ssize_t *)(place) = (value))
#endif

typedef struct { double at[4]; } Quad;
static CYTHON_INLINE Quad quad(double a, double b, double c, double d) {
    Quad q = {{a, b, c, d}};
    return q;
}
static CYTHON_INLINE void store(double *target, Quad q) { memcpy(target, q.at, sizeof q); }
#define load(x) quad((x)[0], (x)[1], (x)[2], (x)[3])
#define widen_bytes load
#define lane(q, index) ((q).at[index])
#define EACH(a, op, b) \
    quad(a.at[0] op b.at[0], a.at[1] op b.at[1], a.at[2] op b.at[2], a.at[3] op b.at[3])
static CYTHON_INLINE Quad plus(Quad a, Quad b) { return EACH(a, +, b); }
static CYTHON_INLINE Quad minus(Quad a, Quad b) { return EACH(a, -, b); }
static CYTHON_INLINE Quad product(Quad a, Quad b) { return EACH(a, *, b); }

/* Vectors of one lane. */
typedef float Floats;
typedef double Doubles;
typedef uint32_t FloatBits;
typedef uint64_t DoubleBits;
#define SELECT(Vector, Bits, mask, yes, no) (mask ? yes : no)
#define floats_zip(a, b, half) (half ? b : a)
#define doubles_zip floats_zip
