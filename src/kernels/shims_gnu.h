/* Vector types, in the extensions of GCC and clang. */

/* The kernels are many small functions that only make a fast loop once merged. */
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline))

#define prefetch(address) __builtin_prefetch(address)

#define read_shared(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define write_shared(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)

/* Four doubles. Without AVX2 they are two pairs: GCC keeps a wider vector on the stack. */
#if defined(__AVX2__)
typedef double Quad __attribute__((vector_size(32), aligned(8)));
#define quad(a, b, c, d) ((Quad){a, b, c, d})
#define load(source) (*(const Quad *)(source))
#define store(target, q) (*(Quad *)(target) = (q))
#define lane(q, index) ((q)[index])
#define EACH(a, op, b) (a op b)
#else
typedef double Pair __attribute__((vector_size(16), aligned(8)));
typedef struct { Pair low, high; } Quad;
#define quad(a, b, c, d) ((Quad){{a, b}, {c, d}})
#define load(source) ((Quad){((const Pair *)(source))[0], ((const Pair *)(source))[1]})
#define store(target, q) \
    ({ Quad s = q; ((Pair *)(target))[0] = s.low, ((Pair *)(target))[1] = s.high; })
#define lane(q, index) ((index) < 2 ? (q).low : (q).high)[(index) % 2]
#define EACH(a, op, b) ((Quad){a.low op b.low, a.high op b.high})
#endif
static CYTHON_INLINE Quad plus(Quad a, Quad b) { return EACH(a, +, b); }
static CYTHON_INLINE Quad minus(Quad a, Quad b) { return EACH(a, -, b); }
static CYTHON_INLINE Quad product(Quad a, Quad b) { return EACH(a, *, b); }

/* Bytes reach doubles in two instructions only by way of a vector of ints. */
typedef int IntQuad __attribute__((vector_size(16)));
#define widen_bytes(x) \
    ({ IntQuad i = {(x)[0], (x)[1], (x)[2], (x)[3]}; quad(i[0], i[1], i[2], i[3]); })

/* The CPU's widest vectors. ZIP_n(i) interleaves two vectors of n lanes, from lane i on. */
#define ZIP_2(i, n) i, i + n
#define ZIP_4(i, n) ZIP_2(i, n), ZIP_2(i + 1, n)
#define ZIP_8(i, n) ZIP_4(i, n), ZIP_4(i + 2, n)
#define ZIP_16(i, n) ZIP_8(i, n), ZIP_8(i + 4, n)
#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#define FLOAT_ZIP(half) ZIP_16(8 * half, 16)
#define DOUBLE_ZIP(half) ZIP_8(4 * half, 8)
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define FLOAT_ZIP(half) ZIP_8(4 * half, 8)
#define DOUBLE_ZIP(half) ZIP_4(2 * half, 4)
#else
#define VECTOR_BYTES 16
#define FLOAT_ZIP(half) ZIP_4(2 * half, 4)
#define DOUBLE_ZIP(half) ZIP_2(half, 2)
#endif
typedef float Floats __attribute__((vector_size(VECTOR_BYTES), aligned(4)));
typedef double Doubles __attribute__((vector_size(VECTOR_BYTES), aligned(8)));
typedef uint32_t FloatBits __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t DoubleBits __attribute__((vector_size(VECTOR_BYTES)));

#define SELECT(Vector, Bits, mask, yes, no) \
    (Vector)(((Bits)(mask) & (Bits)yes) | (~(Bits)(mask) & (Bits)no))
#if defined(__clang__)
#define SHUFFLE(Bits, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(Bits, a, b, ...) __builtin_shuffle(a, b, (Bits){__VA_ARGS__})
#endif
#define floats_zip(a, b, half) \
    (half ? SHUFFLE(FloatBits, a, b, FLOAT_ZIP(1)) : SHUFFLE(FloatBits, a, b, FLOAT_ZIP(0)))
#define doubles_zip(a, b, half) \
    (half ? SHUFFLE(DoubleBits, a, b, DOUBLE_ZIP(1)) : SHUFFLE(DoubleBits, a, b, DOUBLE_ZIP(0)))
