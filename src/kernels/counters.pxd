# The numbers that carry on from call to call. Python takes their names from here.
cdef struct Counters:
    double steps, rows
    double slowdown  # What the adaptive schedule has multiplied eta by.
    # The lazy weights and their average: see `weights`.
    double scale, threshold
    double averaged_steps, average_total, sum_scale, threshold_sum
    double observed  # The total weight behind the column statistics, or the rows met by windows.
    # For weights that were not learned under this scaling: the row count at which it has settled.
    double settles_at
    double penalty, penalty_age  # As last measured, and the work done since.
    # The automatic steps of a stream: see `tracking`.
    double mean_norm, n_norms  # Of ‖x‖².
    double step_age, cusum
    double n_varied  # Columns that have had more than one value.
    double full_weight, heaviest, weight_seen
    double mistaken  # Whether the last row was.
