"""Genotypes as a source: the packed block, the choice of its variants, and their matching."""
