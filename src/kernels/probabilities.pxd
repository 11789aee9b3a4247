"""From scores to the probability of each class, a vector of rows at a time."""

from libc.math cimport nextafter

from kernels.lanes cimport get, if_less, put, smaller, splat, width
from kernels.losses cimport Loss, Outputs, find_errors, highest
from kernels.predict cimport choose_class
from kernels.shims cimport Doubles


cdef inline void activate(Loss loss, Py_ssize_t n_outputs, Doubles* z, Doubles* p) noexcept nogil:
    """The activations over their sum. With no class as the target, errors are -activations.

    A lone output gives that of the less likely class, which keeps its digits however small it is.
    """
    cdef Outputs classes = Outputs(loss, n_outputs, 0, 1, 0.0, False, NULL, -700.0)
    cdef Doubles zero = splat(z[0], 0.0), one = splat(zero, 1.0), total = zero
    cdef Doubles* costs = p + n_outputs
    # Far below zero an activation is exponential, so a shift changes no ratio and stops underflow.
    cdef Doubles shift = smaller(highest(&classes, z) + splat(zero, 40.0), zero)
    cdef Py_ssize_t k
    for k in range(n_outputs):
        z[k], costs[k] = z[k] - shift if n_outputs > 1 else smaller(z[k], -z[k]), zero
    find_errors(&classes, -one, one, z, p, costs)
    for k in range(n_outputs):
        p[k] = if_less(p[k], splat(zero, -1e-304), -p[k], zero)
        total += p[k]
    for k in range(n_outputs if n_outputs > 1 else 0):
        p[k] = p[k] / total


cdef inline void find_probabilities(
    Loss loss, Py_ssize_t n_rows, Py_ssize_t n_outputs, const double* z, Doubles* room, double* p
) noexcept nogil:
    """`room` is for three vectors an output."""
    cdef Py_ssize_t size, r, k, chosen, n_highest, n_classes = max(n_outputs, 2), n = width(room)
    cdef Doubles* found = room + n_outputs
    while n_rows:
        size = min(n_rows, n)
        for k in range(n_outputs):
            room[k] = splat(room[k], z[k])
            for r in range(1, size):
                put(room + k, r, z[r * n_outputs + k])
        activate(loss, n_outputs, room, found)
        for r in range(size):
            chosen = choose_class(z, n_outputs)
            for k in range(n_outputs):
                p[k] = get(found + k, r)
            if n_outputs == 1:
                p[1 - chosen], p[chosen] = get(found, r), 1.0 - get(found, r)
            # Saturation and rounding make ties, which must go to the class that is predicted.
            n_highest = 0
            for k in range(n_classes):
                n_highest += p[k] >= p[chosen]
            for k in range(n_classes if n_highest > 1 else 0):
                if p[k] >= p[chosen] and (k < chosen or z[k % n_outputs] != z[chosen % n_outputs]):
                    p[k] = nextafter(p[chosen], 0.0)
            z, p = z + n_outputs, p + n_classes
        n_rows -= size
