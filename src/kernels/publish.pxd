"""From the stored weights to those that predict, in the units of X."""

from kernels.counters cimport Counters
from kernels.scaling cimport Scaling
from kernels.vectors cimport soft
from kernels.weights cimport (
    Weights, averaging_factor, line_count, line_length, line_start, place, summed,
)


cdef inline double predicting_weight(
    const Weights* w, const Counters* counters, double averaging, Py_ssize_t at
) noexcept nogil:
    if averaging:
        return soft(summed(w, counters, at), counters.threshold_sum) * averaging
    return counters.scale * soft(w.stored[at], counters.threshold)


cdef inline void publish_weights(
    const Weights* w, const Counters* counters, const Scaling* scaling, const Weights* out
) noexcept nogil:
    """`out` has the same layout."""
    cdef Counters local = counters[0]
    cdef double averaging = averaging_factor(w, counters)
    cdef Py_ssize_t line, i, start
    cdef double* target
    for line in range(line_count(out)):
        start, target = line_start(w, line), out.stored + line_start(out, line)
        for i in range(line_length(w)):
            target[i] = predicting_weight(w, &local, averaging, start + i)
        if scaling.factor != NULL:
            for i in range(line_length(w)):
                target[i] *= scaling.factor[line if w.by_column else i]


cdef inline void publish_column(
    const Weights* w, const Counters* counters, const Scaling* scaling, Py_ssize_t j, double* out
) noexcept nogil:
    cdef double averaging = averaging_factor(w, counters)
    cdef double factor = 1.0 if scaling.factor == NULL else scaling.factor[j]
    cdef Py_ssize_t k
    # Two loops, or AVX-512 would make masked loads from a NULL average, which are very slow.
    for k in range(w.n_outputs if averaging else 0):
        out[k] = predicting_weight(w, counters, averaging, place(w, k, j)) * factor
    for k in range(0 if averaging else w.n_outputs):
        out[k] = predicting_weight(w, counters, 0.0, place(w, k, j)) * factor


cdef inline void publish_bias(
    const Weights* w, const Counters* counters, const Scaling* scaling, double* out
) noexcept nogil:
    cdef double bias, averaging = averaging_factor(w, counters)
    cdef Py_ssize_t k, c, j
    for k in range(w.n_outputs):
        bias = w.bias_sum[k] * averaging if averaging else w.bias[k]
        for c in range(0 if scaling.factor == NULL else scaling.listed[0]):
            j = scaling.listed[1 + c]
            bias -= (
                predicting_weight(w, counters, averaging, place(w, k, j))
                * scaling.factor[j] * scaling.center[j]
            )
        out[k] = bias
