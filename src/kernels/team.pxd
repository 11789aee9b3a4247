"""Threads that share out the classes of one dense block, and wait for each other's scores."""

from kernels.shims cimport give_way, read_shared, write_shared

cdef enum:
    SPACING = 16  # Between the threads' counters, so that each has a cache line of its own.
    GAVE_UP = -1

cdef struct Team:
    Py_ssize_t size, rank
    Py_ssize_t* meetings  # How many each thread has come to.
    # Each twice, since a thread may write the next while the others still read the last.
    float* scores
    double* squares  # Of each output's weights.


cdef inline Py_ssize_t turn(const Team* team) noexcept nogil:
    """Which of the two copies to write before the next meeting."""
    return team.meetings[team.rank * SPACING] & 1


cdef inline bint meet(const Team* team) noexcept nogil:
    """Wait for the others, which is too brief to sleep through. False if one has given up."""
    cdef Py_ssize_t rank, theirs, spins, count = team.meetings[team.rank * SPACING] + 1
    if team.size == 1:
        return True
    write_shared(team.meetings + team.rank * SPACING, count)
    for rank in range(team.size):
        theirs, spins = read_shared(team.meetings + rank * SPACING), 0
        while GAVE_UP != theirs < count:
            if spins > 4000:
                give_way()
            theirs, spins = read_shared(team.meetings + rank * SPACING), spins + 1
        if theirs == GAVE_UP:
            return False
    return True


cdef inline void give_up(const Team* team) noexcept nogil:
    write_shared(team.meetings + team.rank * SPACING, GAVE_UP)
