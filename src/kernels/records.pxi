# A dict of known keys and plain values, as one sparse row. `_inputs/records.py` reads all others.

cdef enum:
    MOST_KEYS = 1024

cdef struct Record:
    int32_t[2] indptr
    int32_t[MOST_KEYS] columns
    double[MOST_KEYS] values


@cython.final
cdef class RecordReader:
    """It shares the look-up tables of a model's `Columns`, and so follows their growth."""

    cdef dict values, features, index

    def __init__(self, columns):
        self.values, self.features, self.index = columns.values, columns.features, columns.index

    cdef bint read(self, dict row, Record* record, Reader* X, bint training) except -1:
        cdef Py_ssize_t column, p, n = 0
        cdef double number
        if len(row) > MOST_KEYS:
            return False
        for name, value in row.items():
            if isinstance(value, float):
                found, number = self.values.get(name), PyFloat_AS_DOUBLE(value)
            elif type(value) is str:
                found, number = self.index.get((self.features.get(name), value)), 1.0
            elif isinstance(value, int) and -2**53 < value < 2**53:
                found, number = self.values.get(name), value
            else:
                found = None
            if found is None:
                if training or name in self.features:
                    return False
                continue
            column = found
            if not (fabs(number) < 1e150 and column < X.n_slots and n < MOST_KEYS):
                return False
            if number:
                p = n  # An insertion sort, as keys mostly come in the order of their columns.
                while p and record.columns[p - 1] > column:
                    record.columns[p] = record.columns[p - 1]
                    record.values[p] = record.values[p - 1]
                    p -= 1
                record.columns[p], record.values[p] = <int32_t>column, number
                n += 1
        record.indptr[0], record.indptr[1] = 0, <int32_t>n
        X.sparse, X.kind, X.itemsize, X.n_rows = True, FLOAT64, sizeof(double), 1
        X.data, X.indices, X.indptr = <const char*>record.values, record.columns, record.indptr
        X.n_stored = X.longest = n
        return True
