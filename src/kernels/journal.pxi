# Undoing a step that was taken in place, from a copy of all that it could change.

cdef int compare_columns(const void* a, const void* b) noexcept nogil:
    return (<const int32_t*>a)[0] - (<const int32_t*>b)[0]


cdef void list_columns(const Job* job, Stream* stream) noexcept nogil:
    """Those that the sparse rows store, and the centred ones, in order and each once."""
    cdef Py_ssize_t p, n = stream.n_values, start = index_at(&job.X, job.X.indptr, 0)
    start = at_most(start, job.X.n_stored - n)
    for p in range(n):
        stream.columns[p] = <int32_t>stored_column(&job.X, start + p)
    memcpy(stream.columns + n, job.X.centred, job.X.n_centred * sizeof(int32_t))
    n += job.X.n_centred
    if job.length > 1 or job.X.n_centred:
        qsort(stream.columns, n, sizeof(int32_t), compare_columns)
    stream.n_columns = min(n, 1)
    for p in range(1, n):
        stream.columns[stream.n_columns] = stream.columns[p]
        stream.n_columns += stream.columns[p] != stream.columns[stream.n_columns - 1]


cdef inline char* swap(char* journal, void* part, size_t size, bint undo) noexcept nogil:
    if part == NULL:
        return journal
    memcpy(part if undo else <void*>journal, <void*>journal if undo else part, size)
    return journal + size


cdef inline Py_ssize_t journal_size(const Job* job, const Stream* stream) noexcept:
    cdef Py_ssize_t n_columns = stream.n_columns if job.confined else job.X.n_columns + 8
    cdef Py_ssize_t per_column = 2 * job.outputs.count + job.scaling.n_lines + 1
    return sizeof(double) * ((1 + n_columns) * per_column + stream.n_classes)


cdef void keep_journal(const Job* job, const Stream* stream, char* journal, bint undo) noexcept:
    """Copy all that the step may change into the journal, or back."""
    cdef const Weights* w = &job.weights
    cdef Py_ssize_t i, j, line, size = w.n_outputs * sizeof(double), d = w.n_columns
    journal = swap(swap(journal, w.bias, size, undo), w.bias_sum, size, undo)
    journal = swap(journal, stream.class_totals, 8 * stream.n_classes * stream.balanced, undo)
    size = 1 + (stream.n_columns if job.confined else d)
    journal = swap(journal, job.scaling.listed, size * sizeof(int32_t), undo)
    if not job.confined:
        journal = swap(journal, w.stored, table_size(w), undo)
        journal = swap(journal, w.sum_offset, table_size(w), undo)
        swap(journal, job.scaling.count, job.scaling.n_lines * d * sizeof(double), undo)
        return
    size = w.n_outputs * sizeof(double)
    for i in range(stream.n_columns):
        j = stream.columns[i]
        journal = swap(journal, w.stored + line_start(w, j), size, undo)
        if w.sum_offset != NULL:
            journal = swap(journal, w.sum_offset + line_start(w, j), size, undo)
        for line in range(job.scaling.n_lines):
            journal = swap(journal, job.scaling.count + line * d + j, sizeof(double), undo)
