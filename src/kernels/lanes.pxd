"""Arithmetic on one number, or on a vector that holds a number for each of several rows.

Lanes never mix, so the width of the CPU's vectors cannot change a result.
"""

from libc.math cimport exp
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from kernels.shims cimport (
    Doubles, Floats, doubles_if_equal, doubles_if_less, doubles_shift, doubles_splat, doubles_zip,
    floats_if_equal, floats_if_less, floats_shift, floats_splat, floats_zip,
)

ctypedef fused Vector:
    Floats
    Doubles

ctypedef fused Lanes:
    double
    Floats
    Doubles


cdef inline Lanes splat(Lanes like, double value) noexcept nogil:
    if Lanes is double:
        return value
    elif Lanes is Floats:
        return floats_splat(value)
    else:
        return doubles_splat(value)


cdef inline Lanes if_less(Lanes a, Lanes b, Lanes yes, Lanes no) noexcept nogil:
    if Lanes is double:
        return yes if a < b else no
    elif Lanes is Floats:
        return floats_if_less(a, b, yes, no)
    else:
        return doubles_if_less(a, b, yes, no)


cdef inline Lanes if_equal(Lanes a, Lanes b, Lanes yes, Lanes no) noexcept nogil:
    if Lanes is double:
        return yes if a == b else no
    elif Lanes is Floats:
        return floats_if_equal(a, b, yes, no)
    else:
        return doubles_if_equal(a, b, yes, no)


cdef inline Lanes larger(Lanes a, Lanes b) noexcept nogil:
    return if_less(a, b, b, a)


cdef inline Lanes smaller(Lanes a, Lanes b) noexcept nogil:
    return if_less(b, a, b, a)


cdef inline Lanes clip(Lanes value, Lanes limit) noexcept nogil:
    """NaN stays NaN."""
    return smaller(larger(value, -limit), limit)


cdef inline Py_ssize_t width(const Lanes* values) noexcept nogil:
    if Lanes is Floats:
        return sizeof(Floats) // sizeof(float)
    else:
        return sizeof(Lanes) // sizeof(double)


cdef inline double get(const Lanes* values, Py_ssize_t i) noexcept nogil:
    """Number i, counting through the lanes of consecutive vectors."""
    if Lanes is Floats:
        return (<const float*>values)[i]
    else:
        return (<const double*>values)[i]


cdef inline void put(Lanes* values, Py_ssize_t i, double value) noexcept nogil:
    if Lanes is Floats:
        (<float*>values)[i] = <float>value
    else:
        (<double*>values)[i] = value


cdef inline void add_at(Vector* values, Py_ssize_t i, double value) noexcept nogil:
    if Vector is Floats:
        (<float*>values)[i] += <float>value
    else:
        (<double*>values)[i] += value


cdef inline bint any_lane(Lanes flags) noexcept nogil:
    """Is any other than +0? As whole words, which takes far fewer instructions than as numbers."""
    cdef uint64_t[8] words
    cdef uint64_t found = 0
    cdef size_t i
    words[0] = 0
    memcpy(words, &flags, sizeof(flags))
    for i in range((sizeof(flags) + 7) // 8):
        found |= words[i]
    return found != 0


cdef inline Vector shift(Vector value, bint left) noexcept nogil:
    if Vector is Floats:
        return floats_shift(value, left)
    else:
        return doubles_shift(value, left)


cdef inline Vector exponent_offset(Vector like) noexcept nogil:
    """Added to a small number, it rounds it, and leaves it as an exponent in the lowest bits."""
    if Vector is Floats:
        return splat(like, 8388608.0 + 127.0)
    else:
        return splat(like, 4503599627370496.0 + 1023.0)


cdef inline Lanes exponential(Lanes x, double floor) noexcept nogil:
    """exp(x), for x <= 0. Vectors stop at a floor, as denormal numbers are slow."""
    cdef Lanes power, rest, total
    cdef int term, n_terms = 5 if Lanes is Floats else 12
    cdef double factorial = 120.0 if Lanes is Floats else 479001600.0
    if Lanes is double:
        return exp(x)
    else:
        x = larger(x, splat(x, -30.0 if Lanes is Floats else floor))
        power = x * splat(x, 1.4426950408889634) + exponent_offset(x)
        rest = x - (power - exponent_offset(x)) * splat(x, 0.6931471805599453)
        total = splat(x, 1.0 / factorial)
        for term in range(n_terms, 0, -1):
            factorial /= term
            total = total * rest + splat(x, 1.0 / factorial)
        return total * shift(power, True)


cdef inline Vector logarithm(Vector x) noexcept nogil:
    """log(x), for x >= 1: a power of two, and the series of artanh for what is left."""
    cdef Vector power = shift(x * splat(x, 1.4142135623730951), False), two = shift(power, True)
    cdef Vector ratio = (x - two) / (x + two), square = ratio * ratio
    cdef int term, n_terms = 3 if Vector is Floats else 9
    cdef Vector total = splat(x, 2.0 / (2 * n_terms + 1))
    for term in range(n_terms - 1, -1, -1):
        total = total * square + splat(x, 2.0 / (2 * term + 1))
    return total * ratio + (power - exponent_offset(x)) * splat(x, 0.6931471805599453)


cdef inline void transpose(Vector* square) noexcept nogil:
    """Swap vectors and lanes, by zipping the first half with the second until they have."""
    cdef Vector[16] zipped
    cdef Py_ssize_t i, n = width(square), n_rounds = (n > 1) + (n > 2) + (n > 4) + (n > 8)
    for _ in range(n_rounds):
        for i in range(n):
            if Vector is Floats:
                zipped[i] = floats_zip(square[i >> 1], square[(n + i) >> 1], i & 1)
            else:
                zipped[i] = doubles_zip(square[i >> 1], square[(n + i) >> 1], i & 1)
        for i in range(n):
            square[i] = zipped[i]
