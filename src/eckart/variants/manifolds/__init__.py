"""`geodesic_pca`: components of points on a curved space."""

from eckart.variants.manifolds.manifold import Manifold

__all__ = ["Manifold"]
