"""Routes from a source to its spectrum, and the plan that chooses among them."""
