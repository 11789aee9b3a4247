# What a sample of rows shows about the columns, for `_solvers/sampling.py`. Sums run down the rows
# in order, so that dense and sparse rows, on every machine, lead to the same choices.

cdef enum:
    SAMPLE_ROWS = 512
    MOST_WHITENED = 80

LARGEST_SURVEY = SAMPLE_ROWS, MOST_WHITENED


cdef inline void add_if_near(
    const double* x, const double* middle, const double* factor, Py_ssize_t n, double reach,
    Unshared n_near, Unshared n_far, Unshared total,
) noexcept nogil:
    cdef Py_ssize_t j
    cdef double present, near
    for j in range(n):
        present = 1.0 if x[j] != 0.0 else 0.0
        near = present if fabs(x[j] - middle[j]) * factor[j] <= reach else 0.0
        n_near[j] += near
        n_far[j] += present - near
        total[j] += near * (x[j] - middle[j])


cdef void count_near(
    Reader X, Py_ssize_t step, const double* middle, const double* factor, double reach,
    double* lines,
) noexcept nogil:
    """A line each: the non-zeros within reach of the middle, the others, and the former's sum."""
    cdef Py_ssize_t i, p, j, d = X.n_columns
    cdef Row row
    fill(lines, 3 * d, 0.0)
    for i in range((X.n_rows + step - 1) // step):
        row = read_row(&X, i * step)
        if not row.sparse:
            add_if_near(row.values, middle, factor, d, reach, lines, lines + d, lines + 2 * d)
            continue
        for p in range(row.size):
            j = column_of(&row, p)
            add_if_near(
                row.values + p, middle + j, factor + j, 1, reach,
                lines + j, lines + d + j, lines + 2 * d + j,
            )


def clustered_columns(scaling, rows, Py_ssize_t fewest):
    cdef list owned = []
    cdef Py_ssize_t j, d = scaling.table.shape[1]
    cdef Scaling c = bind_scaling(scaling, d)
    cdef Reader X = bind_matrix(rows, d)
    make_room(&X, X.longest, owned)
    cdef double* middle = numbers(owned, 4 * d)
    cdef double* near = middle + d
    cdef double* far = near + d
    cdef double* total = far + d
    cdef double count, most_far
    with nogil:
        # Far values lie over a deviation from the mean, so the rest show where a cluster is.
        if c.listed[0]:
            count_near(X, X.n_rows // 128 * 2 + 1, c.center, c.factor, 1.0, near)
        for j in range(d if c.listed[0] else 0):
            middle[j] = c.center[j] + total[j] / max(near[j], 1.0) if c.center[j] else 0.0
        count_near(X, 1, middle, c.factor, 0.42, near)
    clustered = []
    for j in range(d):
        count = near[j] + far[j]
        # A rare column has few values, so its majority must be more than chance would give.
        most_far = X.n_rows + 1.0 if c.center[j] else count - 2.0 * sqrt(count)
        if count >= fewest and 2.0 * far[j] <= most_far:
            clustered.append(j)
    return clustered


cdef Py_ssize_t tame_rows(Reader X, const int32_t* columns, double[:, ::1] values) noexcept nogil:
    """Write these centred columns, centred again. A row with a far value is left as zeros."""
    cdef Py_ssize_t i, j, p, n_tame = 0, m = values.shape[1]
    cdef double[MOST_WHITENED] total
    cdef uint8_t[SAMPLE_ROWS] tame
    cdef Row row
    fill(total, m, 0.0)
    for i in range(X.n_rows):
        row, p, tame[i] = read_row(&X, i), 0, True
        for j in range(m):
            while row.sparse and p < row.size - 1 and row.columns[p] != columns[j]:
                p += 1
            values[i, j] = row.values[p if row.sparse else columns[j]]
            tame[i] &= fabs(values[i, j]) < 8.0
        if tame[i]:
            axpy(total, &values[i, 0], m, 1.0, NULL)
            n_tame += 1
        else:
            fill(&values[i, 0], m, 0.0)
    for i in range(X.n_rows):
        if tame[i]:
            axpy(&values[i, 0], total, m, -1.0 / n_tame, NULL)
    return n_tame


cdef void sum_covariances(
    const double[:, ::1] values, double share, double[:, ::1] table
) noexcept nogil:
    """The upper triangle."""
    cdef Py_ssize_t i, j, m = values.shape[1]
    for i in range(values.shape[0]):
        for j in range(m):
            axpy(&table[j, j & ~3], &values[i, j & ~3], m - (j & ~3), share * values[i, j], NULL)


def find_residuals(scaling, rows, double near_duplicate):
    cdef list owned = []
    cdef Py_ssize_t d = scaling.table.shape[1]
    cdef Scaling c = bind_scaling(scaling, d)
    cdef Reader X = bind_matrix(rows, d)
    cdef Py_ssize_t i, j, n_tame, m = c.listed[0]
    require(0 < m <= MOST_WHITENED and X.n_rows <= SAMPLE_ROWS, "samples")
    read_through(&X, &c)
    make_room(&X, X.longest + m, owned)
    values, recipes = np.empty((X.n_rows, m)), {}
    cdef double[:, ::1] view = values, table = np.zeros((m, 2 * m))
    cdef double[MOST_WHITENED] variances
    cdef double left
    with nogil:
        n_tame = tame_rows(X, c.listed + 1, view)
        sum_covariances(view, 1.0 / max(n_tame, 1), table)
    for j in range(m):
        variances[j], table[j, m + j] = table[j, j], 1.0
    for j in range(m if n_tame >= 2 * m else 0):  # Gram-Schmidt, on the covariances.
        left = table[j, j]
        if left <= 1e-13:  # An exact duplicate.
            continue
        if left < near_duplicate * variances[j]:
            recipes[j] = np.asarray(table[j, m:]) / sqrt(left)
        for i in range(j + 1, m):
            axpy(&table[i, i], &table[j, i], m - i + j + 1, -table[j, i] / left, NULL)
    return values, recipes
