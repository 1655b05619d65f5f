"""`rank`: one composite score from many indicators."""
