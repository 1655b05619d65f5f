"""`low_rank_plus_sparse`: components that resist corrupt cells."""
