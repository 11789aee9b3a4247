"""All that one pass over the rows reads and writes, and how it walks through them."""

from cpython.time cimport monotonic
from libc.stdint cimport int16_t, int32_t, uint8_t

from kernels.counters cimport Counters
from kernels.losses cimport Outputs
from kernels.rows cimport Reader, prefetch_row, prefetch_row_bounds
from kernels.scaling cimport Scaling
from kernels.shims cimport check_index, prefetch
from kernels.weights cimport Weights

cdef struct Settings:
    bint automatic, fit_intercept
    double eta, power, l1, l2

cdef struct Gradient:
    # Laid out like the weights, and all zero between batches.
    double* table
    double* bias
    # For sparse rows: the columns in use, as a list and as flags.
    int32_t* touched
    uint8_t* marks
    Py_ssize_t n_touched
    # One number per output, twice.
    double* costs_before
    double* costs_after

cdef struct Tally:
    double weight, penalty
    bint finite, diverged

cdef struct Job:
    Reader X
    const int16_t* labels
    const double* row_weights  # NULL for all ones
    double weight_unit  # Blocks multiply the weights by this, to bring them within range.
    const int32_t* order  # NULL for the rows as given
    Py_ssize_t length, batch_size
    Settings settings
    Weights weights
    Scaling scaling
    Counters counters
    Outputs outputs
    # A number per output.
    double* z
    double* errors
    double* costs
    double* spare  # Room for four more such lines.
    Gradient gradient
    Tally tally
    uint8_t* mistaken  # NULL, or a flag per position for threads to share
    # Only the rows' own columns can be undone. A step that would change the others must fail.
    bint confined
    int (*pulse)() except -1 nogil  # The way back to Python, or NULL.
    Py_ssize_t rows_per_check, rows_to_check
    double last_pulse


cdef inline int stay_responsive(Job* job) except -1 nogil:
    """Let Python answer Ctrl-C every 40 ms. Sooner would mean queueing for the GIL."""
    job.rows_to_check = job.rows_per_check
    if job.pulse != NULL and monotonic() - job.last_pulse > 0.04:
        job.pulse()
        job.last_pulse = monotonic()
    return 0


cdef inline Py_ssize_t visit(Job* job, Py_ssize_t position) except -1 nogil:
    """The index of the row at `position`."""
    cdef Py_ssize_t due
    check_index(position, job.length)
    job.rows_to_check -= 1
    if job.rows_to_check < 0:
        stay_responsive(job)
    if job.order == NULL:
        if not job.X.sparse:
            prefetch_row(&job.X, position + job.X.distance)
        return position
    if position + 2 * job.X.distance < job.length:
        # Shuffled rows miss the cache, so fetch the ones due next.
        due = job.order[position + job.X.distance]
        prefetch_row(&job.X, due)
        prefetch(job.labels + due)
        if job.row_weights != NULL:
            prefetch(job.row_weights + due)
        if job.X.sparse:
            prefetch_row_bounds(&job.X, job.order[position + 2 * job.X.distance])
    return job.order[position]


cdef inline double weight_of(const Job* job, Py_ssize_t i) noexcept nogil:
    return 1.0 if job.row_weights == NULL else job.row_weights[i]
