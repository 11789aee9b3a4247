"""The compiled backend: typed memoryviews in, GIL released. `_backend.py` states the contract."""

cimport cython
cimport numpy as cnp
from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from cpython.pycapsule cimport PyCapsule_GetPointer
from cpython.time cimport monotonic
from libc.math cimport NAN, fabs, isfinite, sqrt
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset
from numpy.random cimport bitgen_t

from kernels.batches cimport Batch, gather_gradient, learn_batches
from kernels.blocks cimport (
    add_block, find_block_errors, score_block, sum_gradient, sum_over_rows, take_rows,
)
from kernels.counters cimport Counters
from kernels.descent cimport Descent, descend, own_part
from kernels.epoch cimport learn_each_row
from kernels.job cimport Job, Settings, weight_of
from kernels.lanes cimport get, splat, width
from kernels.lookahead cimport CACHE_LINE, Lookahead
from kernels.losses cimport (
    IDENTITY, N_LOSSES, SIGN, Loss, Outputs, find_slopes, settle_log, traits_of,
)
from kernels.order cimport runs_per_stratum, shuffle_down, stratify
from kernels.predict cimport choose_class, score_blocks, score_rows, screen_blocks
from kernels.probabilities cimport find_probabilities
from kernels.products cimport Table, count_fetches
from kernels.publish cimport publish_bias, publish_column, publish_weights
from kernels.rows cimport (
    FLOAT32, FLOAT64, INT64, UINT8, Reader, Row, at_most, column_of, index_at, plan_lookahead,
    read_in_turn, read_row, stored_column,
)
from kernels.scaling cimport (
    KEEP_FUNCTION, KEEP_ON_SWITCH, KEEP_STANDARDIZED, Keep, Scaling, observe_rows, read_through,
    rescale_column,
)
from kernels.shims cimport Doubles, Floats, Unshared, cpu_level
from kernels.staging cimport BLOCK, PIECE, Block, Entry, Whitening
from kernels.team cimport SPACING, Team, give_up, meet
from kernels.tracking cimport track
from kernels.vectors cimport axpy, fill, quick_dot
from kernels.weights cimport Weights, line_count, line_length, line_start, multiply, place
from kernels.weights cimport penalty as penalty_of

import numpy as np

from linclass._results import Slope, Tally
from linclass._threads import pulse

cnp.import_array()

include "kernels/binding.pxi"
include "kernels/loops.pxi"
include "kernels/stream.pxi"
include "kernels/records.pxi"
include "kernels/arguments.pxi"
include "kernels/journal.pxi"
include "kernels/session.pxi"
include "kernels/passes.pxi"
include "kernels/curvature.pxi"
include "kernels/hessian.pxi"
include "kernels/survey.pxi"
include "kernels/inputs.pxi"


def learn_rows(
    state, examples, settings, const int32_t[::1] order, Py_ssize_t batch_size,
    uint8_t[::1] mistaken=None,
):
    cdef list owned = []
    cdef Job job
    bind_state(&job, state, settings, owned)
    bind_examples(&job, examples, job.weights.n_columns, 0, owned)
    require(job.labels != NULL and job.X.sparse == job.weights.by_column, "examples")
    if order is not None:
        job.order, job.length = &order[0], order.shape[0]
    job.batch_size = batch_size
    if batch_size > 1:
        make_gradient(&job, owned)
    if mistaken is not None:
        require(mistaken.shape[0] >= job.length, "flags")
        job.mistaken = &mistaken[0]
    with nogil:
        job.tally.penalty = current_penalty(&job)
        learn(&job)
    bind_counters(state)[0] = job.counters
    return tally_of(&job)


def learn_stream(state, examples, settings, class_weights, Py_ssize_t batch_size):
    cdef list owned = []
    cdef Job job
    bind_state(&job, state, settings, owned)
    bind_examples(&job, examples, job.weights.n_columns, examples.rows.size, owned)
    require(job.labels != NULL and job.X.sparse == job.weights.by_column, "examples")
    cdef Stream stream = bind_stream(state, settings, class_weights, owned)
    job.batch_size, stream.n_values = batch_size, count_values(&job.X)
    if batch_size > 1:
        make_gradient(&job, owned)
    if stream.class_weights != NULL:
        stream.row_weights = numbers(owned, job.length)
    with nogil:
        take_step(&job, &stream)
    bind_counters(state)[0] = job.counters
    return tally_of(&job)


def learn_blocks(
    iterate, plan, examples, settings, generator, Py_ssize_t batch_size, Py_ssize_t n_epochs,
    Shared shared=None, Py_ssize_t rank=0,
):
    shared = shared or Shared(1, iterate.biases.shape[1], len(examples))
    cdef Team team = shared.team
    team.rank = rank
    try:
        return run_descent(
            iterate, plan, examples, settings, generator, batch_size, n_epochs, shared, team
        )
    except BaseException:
        give_up(&team)
        raise


def slope(state, examples, settings, const double[:, :] weights):
    cdef list owned = []
    cdef Job job
    cdef Py_ssize_t n_outputs = weights.shape[0], n_columns = weights.shape[1] - 1
    downhill = np.empty((n_outputs, n_columns + 1), order="F")
    bind_rule(&job, settings, n_outputs, owned)
    job.scaling = bind_scaling(state.scaling, n_columns)
    bind_examples(&job, examples, n_columns, 0, owned)
    find_slope(&job, weights, downhill, owned)
    return Slope(sum(tally_of(&job).costs), downhill)


def observe(double[:, ::1] sums, examples, double observed):
    cdef list owned = []
    cdef Reader X = bind_matrix(examples.rows, sums.shape[1])
    cdef const double* weights = bind_row_weights(examples.weights, X.n_rows)
    require(sums.shape[0] == 4 and not X.column_stride, "column statistics")
    cdef Scaling c
    c.count, c.pivot, c.total, c.squares = &sums[0, 0], &sums[1, 0], &sums[2, 0], &sums[3, 0]
    cdef Py_ssize_t start = 0, n_rows = X.n_rows
    make_room(&X, X.longest, owned)
    while start < n_rows:
        X.n_rows = min(start + 1 + (1 << 22) // (X.longest + 8), n_rows)
        with nogil:
            observe_all(X, start, weights, &c, &observed)
        start = X.n_rows
        pulse()
    return observed


def rescale(state, bint keep_function):
    cdef Weights w = bind_weights(state)
    cdef Scaling scaling = bind_scaling(state.scaling, w.n_columns)
    cdef Counters* counters = bind_counters(state)
    cdef Keep keep = KEEP_FUNCTION if keep_function else KEEP_STANDARDIZED
    cdef bint finite = True
    cdef Py_ssize_t j
    require(scaling.factor != NULL, "column statistics")
    with nogil:
        for j in range(w.n_columns):
            finite &= rescale_column(&scaling, &w, counters, j, keep)
    if not finite:
        raise OverflowError


def publish(state, double[:, :] coef, double[::1] intercept):
    cdef Weights w = bind_weights(state), out = bind_table(coef, intercept, w.by_column)
    cdef Scaling scaling = bind_scaling(state.scaling, w.n_columns)
    cdef Counters* counters = bind_counters(state)
    require(out.n_outputs == w.n_outputs and out.n_columns == w.n_columns, "tables")
    with nogil:
        publish_weights(&w, counters, &scaling, &out)
        publish_bias(&w, counters, &scaling, out.bias)


def score(rows, double[:, :] coef, double[::1] intercept, double[:, ::1] z, int16_t[::1] labels):
    cdef list owned = []
    cdef Weights w = bind_table(coef, intercept, rows.sparse)
    cdef Reader X = bind_matrix(rows, w.n_columns)
    cdef int16_t* chosen = <int16_t*>bind_labels(labels, X.n_rows)
    cdef double* room = numbers(owned, 4 * BLOCK * (w.n_outputs + 3))
    cdef double* scores = NULL
    cdef bint finite
    if chosen == NULL:
        require(z is not None and z.shape[0] == X.n_rows and z.shape[1] == w.n_outputs, "scores")
        scores = &z[0, 0]
    if X.column_stride or (not X.sparse and w.n_outputs > 1):
        return score_in_blocks(&X, &w, room, scores, chosen, owned)
    make_room(&X, X.longest, owned)
    with nogil:
        finite = score_all(&X, &w, room, scores, chosen)
    return finite


def probabilities(loss, const double[:, ::1] z):
    cdef list owned = []
    result = np.empty((z.shape[0], max(z.shape[1], 2)))
    cdef double[:, ::1] p = result
    cdef double* room = <double*>scratch(owned, 3 * z.shape[1] * sizeof(Doubles))
    cdef Loss code = loss.code
    if z.shape[0]:
        with nogil:
            all_probabilities(code, z.shape[0], z.shape[1], &z[0, 0], room, &p[0, 0])
    return result


def shuffle(int32_t[::1] order, generator):
    cdef bitgen_t* bits = bind_generator(generator)
    cdef Py_ssize_t last = order.shape[0] - 1
    while last > 0:
        with nogil:
            last = shuffle_down(&order[0], last, max(last - (1 << 22), 0), bits)
        PyErr_CheckSignals()


# The rest has no twin in the reference backend.

def stage_moments(examples, const double[::1] pivot, Py_ssize_t first_class, double[:, ::1] out):
    cdef list owned = []
    cdef Reader X = bind_matrix(examples.rows, pivot.shape[0])
    make_room(&X, X.longest, owned)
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


def aligned_zeros(Py_ssize_t n_lines, Py_ssize_t length, dtype="f8"):
    cdef list owned = []
    cdef cnp.dtype kind = np.dtype(dtype)
    cdef char* start = <char*>scratch(owned, n_lines * length * kind.itemsize)
    return np.ndarray((n_lines, length), kind, owned[0], start - <char*>cnp.PyArray_DATA(owned[0]))


def twister_state(generator):
    if type(generator._bit_generator) is not np.random.MT19937:
        return None
    cdef const uint32_t* words = <uint32_t*>bind_generator(generator).state
    cdef cnp.ndarray key = np.empty(624, np.uint32)
    memcpy(cnp.PyArray_DATA(key), words, 624 * sizeof(uint32_t))
    return {"key": key, "pos": words[624]}


def penalty(state, settings):
    cdef list owned = []
    cdef Job job
    bind_state(&job, state, settings, owned)
    return current_penalty(&job)


def describe_loss(name):
    cdef int code
    for code in range(N_LOSSES):
        traits = <object>traits_of(<Loss>code)
        if traits.pop("name") == name.encode():
            return traits | {"code": code}
    raise KeyError(name)


def widest_variant():
    return cpu_level()
