cdef extern from "shims.h" nogil:
    # Four doubles, with arithmetic lane by lane.
    ctypedef struct Quad:
        pass
    Quad plus(Quad a, Quad b)
    Quad minus(Quad a, Quad b)
    Quad product(Quad a, Quad b)
    Quad quad(double a, double b, double c, double d)
    Quad load(const double* source)
    void store(double* target, Quad value)
    Quad widen_bytes(const unsigned char* source)
    double lane(Quad value, int index)

    # The CPU's widest vectors. Cython takes them for two kinds of number, so operators work.
    ctypedef float Floats
    ctypedef long double Doubles
    Floats floats_splat(double value)
    Floats floats_if_less(Floats a, Floats b, Floats yes, Floats no)
    Floats floats_if_equal(Floats a, Floats b, Floats yes, Floats no)
    Floats floats_shift(Floats value, bint left)
    Floats floats_zip(Floats a, Floats b, int half)
    Doubles doubles_splat(double value)
    Doubles doubles_if_less(Doubles a, Doubles b, Doubles yes, Doubles no)
    Doubles doubles_if_equal(Doubles a, Doubles b, Doubles yes, Doubles no)
    Doubles doubles_shift(Doubles value, bint left)
    Doubles doubles_zip(Doubles a, Doubles b, int half)

    # A pointer to memory that no other argument reaches, so that loops over it vectorise.
    ctypedef double* Unshared "double* __restrict"

    # A count that one thread writes and others read, with all that was written before it.
    Py_ssize_t read_shared(Py_ssize_t* place)
    void write_shared(Py_ssize_t* place, Py_ssize_t value)
    void give_way()

    void prefetch(const void* address)
    int cpu_level()
    void check_index(Py_ssize_t index, Py_ssize_t size)
