"""What the components mean: adequacy, contributions, rotation, ranking and factors."""
