"""Training: one set-up and finish, and the solvers that run between them."""
