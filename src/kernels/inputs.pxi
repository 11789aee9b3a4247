# Single passes over the caller's indices and labels, for `_inputs/`.

ctypedef fused Index:
    int32_t
    int64_t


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


def mark_columns(const Index[::1] indices, uint8_t[::1] used):
    cdef Py_ssize_t p
    with nogil:
        for p in range(indices.shape[0]):
            used[at_most(indices[p], used.shape[0] - 1)] = True


def code_integers(const int64_t[::1] labels, Py_ssize_t most):
    cdef Py_ssize_t i, n = labels.shape[0], n_values = 0
    cdef int64_t lowest = labels[0], highest = labels[0]
    with nogil:
        for i in range(n):
            lowest, highest = min(lowest, labels[i]), max(highest, labels[i])
    if <uint64_t>highest - <uint64_t>lowest >= <uint64_t>most:
        return None
    cdef list owned = []
    cdef Py_ssize_t last = highest - lowest
    cdef int16_t* code_of = <int16_t*>scratch(owned, (last + 1) * sizeof(int16_t))
    cdef cnp.ndarray values = np.empty(last + 1, np.int64), codes = np.empty(n, np.int16)
    cdef int64_t* value = <int64_t*>cnp.PyArray_DATA(values)
    cdef int16_t* code = <int16_t*>cnp.PyArray_DATA(codes)
    with nogil:
        for i in range(n):
            code[i] = <int16_t>at_most(labels[i] - lowest, last)
            code_of[code[i]] = True
        for i in range(last + 1):
            value[n_values] = lowest + i
            code_of[i], n_values = <int16_t>n_values, n_values + code_of[i]
        for i in range(n if n_values <= last else 0):
            code[i] = code_of[code[i]]
    return values[:n_values], codes


def count_labels(const int16_t[::1] labels, Py_ssize_t n_classes):
    """In four counts by turns, so that a run of one label does not wait on one counter."""
    cdef list owned = []
    cdef int64_t* counts = <int64_t*>scratch(owned, 4 * n_classes * sizeof(int64_t))
    cdef cnp.ndarray totals = np.zeros(n_classes)
    cdef Py_ssize_t i
    with nogil:
        for i in range(labels.shape[0]):
            counts[4 * at_most(labels[i], n_classes - 1) + (i & 3)] += 1
        for i in range(4 * n_classes):
            (<double*>cnp.PyArray_DATA(totals))[i // 4] += counts[i]
    return totals
