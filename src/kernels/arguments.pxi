# The commonest arguments of a small call. At anything else these decline, with None or False.

cdef enum:
    SMALL_WORK = 262144  # Multiplications.
    FEW_ROWS = 256


cdef bint is_small(const Reader* X, Py_ssize_t n_outputs) noexcept:
    """Quick, or at least much quicker than a copy of the weights."""
    cdef Py_ssize_t work = count_values(X) + 4 * X.n_rows
    return X.n_rows > 0 and (work * n_outputs <= SMALL_WORK or 16 * work <= X.n_slots)


cdef cnp.ndarray take_dense(X, Reader* reader, Py_ssize_t n_outputs):
    if type(X) is list and 0 < len(X) <= max(reader.n_slots, 256):
        for item in <list>X:
            if cnp.PyArray_Check(item) and not cnp.PyArray_CheckExact(item):
                return None  # It may have a mask, which the conversion would drop.
        try:
            X = cnp.PyArray_FROM_O(X)
        except (TypeError, ValueError):
            return None
    if not cnp.PyArray_CheckExact(X):
        return None
    cdef cnp.ndarray array = <cnp.ndarray>X
    cdef int ndim = cnp.PyArray_NDIM(array)
    if not 1 <= ndim <= 2 or cnp.PyArray_DIM(array, ndim - 1) != reader.n_slots:
        return None
    reader.n_rows = cnp.PyArray_DIM(array, 0) if ndim == 2 else 1
    reader.longest = reader.n_slots
    if not is_small(reader, n_outputs):
        return None
    array = cnp.PyArray_GETCONTIGUOUS(array)
    return array if bind_values(reader, array) else None


cdef tuple take_sparse(X, Reader* reader, Py_ssize_t n_outputs):
    shape, values, indices, indptr = X.shape, X.data, X.indices, X.indptr
    if len(shape) != 2 or shape[1] != reader.n_slots:
        return None
    reader.n_rows = shape[0]
    if not (
        cnp.PyArray_CheckExact(values) and cnp.PyArray_CheckExact(indices)
        and cnp.PyArray_CheckExact(indptr) and bind_compressed(reader, values, indices, indptr)
        and cnp.PyArray_SIZE(values) == cnp.PyArray_SIZE(indices)
        and is_small(reader, n_outputs) and is_canonical(reader)
    ):
        return None
    return values, indices, indptr


cdef bint take_labels(y, dict codes, int16_t* labels, Py_ssize_t n) except -1:
    cdef Py_ssize_t i
    if cnp.PyArray_CheckExact(y) and cnp.PyArray_SIZE(y) == n:
        if cnp.PyArray_ISCOMPLEX(y) or cnp.PyArray_TYPE(y) == cnp.NPY_TIMEDELTA:
            return False
        y = y.tolist()
    if (len(<list>y) if type(y) is list else 1) != n:
        return False
    try:
        for i in range(n):
            labels[i] = codes[(<list>y)[i] if type(y) is list else y]
    except (KeyError, TypeError):
        return False
    return True


cdef bint take_weights(given, double* weights, Py_ssize_t n) except -1:
    cdef Py_ssize_t i
    if cnp.PyArray_CheckExact(given) and cnp.PyArray_SIZE(given) == n:
        given = given.tolist() if cnp.PyArray_ISNUMBER(given) else None
    if type(given) is list and len(<list>given) != n:
        return False
    for i in range(n):
        weight = (<list>given)[i] if type(given) is list else given
        if not (isinstance(weight, float) or (type(weight) is int and weight < 2**53)):
            return False
        weights[i] = weight if weight >= 0 else NAN
    return are_finite(weights, n)


cdef bint is_canonical(Reader* X) noexcept:
    """Are a few sparse rows in order and in range? Also finds the longest."""
    cdef Py_ssize_t i, p, start, stop = index_at(X, X.indptr, 0), last
    if stop != 0:
        return False
    for i in range(X.n_rows):
        start, stop, last = stop, index_at(X, X.indptr, i + 1), -1
        if not start <= stop <= X.n_stored:
            return False
        X.longest = max(X.longest, stop - start)
        for p in range(start, stop):
            if not last < index_at(X, X.indices, p) < X.n_slots:
                return False
            last = index_at(X, X.indices, p)
    return True
