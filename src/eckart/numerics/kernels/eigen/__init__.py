"""A symmetric eigensolver. `solver` runs the kernels of the other modules."""

# The reduction takes another thread for so many rows, and loses by it with fewer.
SHARED_ROWS = 400
# What a team's board starts with once the leader has no more jobs.
DISMISSED = -2
