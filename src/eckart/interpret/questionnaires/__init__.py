"""Items with ordered answers: their coding, and their correlations."""
