"""The compiled backend: typed memoryviews in, GIL released. `_core.pyi` states the contract."""

cimport cython
cimport numpy as cnp
from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from cpython.pycapsule cimport PyCapsule_GetPointer
from cpython.ref cimport PyObject
from cpython.time cimport monotonic
from libc.math cimport NAN, isfinite, sqrt
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t
from libc.string cimport memcpy, memset
from numpy.random cimport bitgen_t

from kernels.batches cimport Batch, gather_gradient, learn_batches
from kernels.columnar cimport room_for_tiles, score_columns
from kernels.epoch cimport learn_rows
from kernels.job cimport Job, Settings
from kernels.lookahead cimport CACHE_LINE, Lookahead
from kernels.order cimport shuffle_down
from kernels.predict cimport room_to_score, score_rows
from kernels.rows cimport (
    FLOAT32, FLOAT64, INT64, UINT8, Reader, Row, plan_lookahead, read_in_turn,
)
from kernels.rules cimport ADALINE, JOINT_PERCEPTRON, PERCEPTRON, Outputs, settle_log_loss
from kernels.scaling cimport (
    KEEP_ON_SWITCH, Columns, Keep, observe_rows, publish_bias, publish_weights, rescale_column,
)
from kernels.shims cimport has_avx2
from kernels.vectors cimport fill
from kernels.weights cimport Progress, Weights, line_count, line_length
from kernels.weights cimport penalty as penalty_of

cnp.import_array()

ctypedef fused Index:
    int32_t
    int64_t

cdef int32_t NOTHING = 0

include "kernels/binding.pxi"
include "kernels/loops.pxi"
include "kernels/shortcut.pxi"


# The kernels are inline all the way down. Each is compiled once, here, for all its callers.

cdef void observe_all(
    Reader X, const double* row_weights, const Columns* c, Progress* progress, double reach
) noexcept nogil:
    observe_rows(&X, row_weights, c, progress, reach)


cdef double sum_penalty(
    const Weights* w, const Progress* progress, double l1, double l2
) noexcept nogil:
    return penalty_of(w, progress, l1, l2)


cdef void publish_all(
    const Weights* w, const Progress* progress, const Reader* scaled, const int32_t* columns,
    const Weights* out,
) noexcept nogil:
    publish_weights(w, progress, scaled.factor, columns, out)
    publish_bias(w, progress, scaled, out.bias)


def run_epoch(
    examples, const int32_t[::1] order, settings, state, Py_ssize_t batch_size, double reach,
    watch, uint8_t[::1] mistaken=None,
):
    cdef list owned = []
    cdef Job job = bind_job(examples, settings, state, watch, owned)
    require(job.labels != NULL and batch_size > 0, "examples")
    job.batch_size, job.X.reach = batch_size, reach
    if order is not None:
        job.order, job.length = first_int(order), order.shape[0]
    if batch_size > 1:
        bind_gradient(&job, state.gradient())
    if mistaken is not None:
        require(mistaken.shape[0] == job.length, "flags")
        job.mistaken = &mistaken[0]
    with nogil:
        learn(&job)
    bind_progress(state)[0] = job.progress
    losses = [job.outputs.losses[k] for k in range(job.outputs.count)]
    return losses, job.tally.weight, job.tally.mistakes, job.tally.finite, job.tally.diverged


def add_gradient(examples, settings, state, gradient, watch):
    cdef list owned = []
    cdef Job job = bind_job(examples, settings, state, watch, owned)
    bind_gradient(&job, gradient)
    with nogil:
        run_task(&job, SUM_GRADIENT, ANY_RULE)
    return [job.outputs.losses[k] if job.tally.finite else NAN for k in range(job.outputs.count)]


def observe(rows, const double[::1] row_weights, state, double reach):
    cdef list owned = []
    cdef Reader X = bind_rows(rows, state.scaling if reach else None, owned)
    cdef Columns columns = bind_columns(state.scaling, X.n_columns)
    cdef const double* weights = bind_row_weights(row_weights, X.n_rows)
    cdef Progress* progress = bind_progress(state)
    X.factor = NULL
    with nogil:
        observe_all(X, weights, &columns, progress, reach)


def rescale(state, const int32_t[::1] columns, bint may_center, int keep):
    cdef Weights w = bind_weights(state)
    cdef Columns c = bind_columns(state.scaling, w.n_columns)
    cdef Progress* progress = bind_progress(state)
    cdef bint finite = True, every = columns is None
    cdef Py_ssize_t i, n = w.n_columns if every else columns.shape[0]
    with nogil:
        for i in range(n):
            finite &= rescale_column(
                &c, &w, progress, i if every else columns[i], may_center, <Keep>keep
            )
    return finite


def penalty(state, double l1, double l2):
    cdef Weights w = bind_weights(state)
    cdef Progress* progress = bind_progress(state)
    cdef double total
    with nogil:
        total = sum_penalty(&w, progress, l1, l2)
    return total


def publish(state, const int32_t[::1] columns, double[:, :] coef, double[::1] intercept):
    cdef Weights w = bind_weights(state), out = bind_table(coef, intercept, w.by_column)
    cdef Progress* progress = bind_progress(state)
    cdef const int32_t* chosen = NULL
    cdef Reader scaled
    if columns is not None:
        chosen = first_int(columns)
    memset(&scaled, 0, sizeof(scaled))
    scaled.n_columns, scaled.sparse = w.n_columns, w.by_column
    if state.scaling is not None:
        bind_scaling(&scaled, state.scaling)
    require(out.n_outputs == w.n_outputs and (columns is None or w.by_column), "layouts")
    require(out.n_columns == (w.n_columns if columns is None else columns.shape[0]), "widths")
    with nogil:
        publish_all(&w, progress, &scaled, chosen, &out)


def score(rows, double[:, :] coef, double[::1] intercept, double[:, ::1] z, int16_t[::1] labels):
    cdef list owned = []
    cdef Reader X = bind_rows(rows, None, owned, True)
    cdef Weights w = bind_table(coef, intercept, X.sparse)
    cdef int16_t* chosen = <int16_t*>bind_labels(labels, X.n_rows)
    cdef Py_ssize_t size = room_for_tiles(&w) if X.column_stride else room_to_score(&w)
    cdef double* room = <double*>scratch(owned, size)
    cdef double* scores = NULL
    cdef bint finite
    require(w.n_columns == X.n_columns and X.n_rows > 0, "widths")
    if chosen == NULL:
        require(z is not None and z.shape[0] == X.n_rows and z.shape[1] == w.n_outputs, "scores")
        scores = &z[0, 0]
    with nogil:
        finite = score_all(&X, &w, room, scores, chosen)
    return finite


def shuffle(int32_t[::1] order, generator):
    source = generator._bit_generator
    cdef bitgen_t* bits = <bitgen_t*>PyCapsule_GetPointer(source.capsule, "BitGenerator")
    cdef Py_ssize_t last = order.shape[0] - 1
    while last > 0:
        with nogil:
            last = shuffle_down(&order[0], last, max(last - (1 << 22), 0), bits)
        PyErr_CheckSignals()


# The rest has no twin in the reference backend.

def stage_moments(examples, const double[::1] pivot, Py_ssize_t first_class, double[:, ::1] out):
    cdef list owned = []
    cdef Reader X = bind_rows(examples.rows, None, owned)
    cdef const int16_t* labels = bind_labels(examples.labels, X.n_rows)
    cdef const double* weights = bind_row_weights(examples.weights, X.n_rows)
    cdef Py_ssize_t i, j, d = X.n_columns, n_outputs = out.shape[1] - d - 1
    cdef double root = 1.0
    cdef double* line
    cdef Row row
    require(not X.sparse and labels != NULL and pivot.shape[0] == d, "examples")
    require(out.shape[0] == X.n_rows and n_outputs > 0, "blocks")
    cdef const double* origin = &pivot[0]
    cdef Lookahead ahead
    plan_lookahead(&X, &ahead, 1, False)
    with nogil:
        for i in range(X.n_rows):
            row, line = read_in_turn(&X, i), &out[i, 0]
            if weights != NULL:
                root = sqrt(weights[i])
            for j in range(d):
                line[j] = root * (row.values[j] - origin[j])
            for j in range(n_outputs):
                line[d + j] = root * (2 * (labels[i] == first_class + j) - 1)
            line[d + n_outputs] = root


def inspect_compressed(const Index[::1] indptr, const Index[::1] indices, Py_ssize_t n_minor):
    cdef Py_ssize_t i, p, start, stop, longest = 0, bad_line = -1, descents = 0
    cdef Py_ssize_t n = indptr.shape[0] - 1
    cdef Index lowest = 0, highest = 0
    if indptr[0] != 0:
        return 0, 0, False
    with nogil:
        for i in range(n):
            start, stop = indptr[i], indptr[i + 1]
            if not start <= stop <= indices.shape[0]:
                bad_line = i
                break
            longest = max(longest, stop - start)
            # Indices may only fall where a line starts. Counting both spares a loop per line.
            if 0 < start < stop:
                descents -= indices[start] <= indices[start - 1]
        if bad_line < 0 and indptr[n] > 0:
            lowest = highest = indices[0]
            for p in range(1, indptr[n]):
                lowest, highest = min(lowest, indices[p]), max(highest, indices[p])
                descents += indices[p] <= indices[p - 1]
    if longest and (lowest < 0 or highest >= n_minor):
        return n, 0, False
    return bad_line, longest, descents == 0


def cpu_variants():
    return ["baseline", "avx2"] if has_avx2() else ["baseline"]
