"""What all the applications take alike."""

import array_api_strict as strict
import numpy as np
import pytest
from numpy.testing import assert_allclose
from pictures import portraits

import eckart

IMAGES, LABELS = portraits()
ROWS = np.random.default_rng(0).standard_normal((40, 3)) * [3, 2, 1]
USES = {
    "stack of faces": lambda put: eckart.eigenfaces(put(IMAGES), put(np.arange(40) // 4)).scores,
    "list of faces": lambda put: eckart.eigenfaces(list(map(put, IMAGES)), LABELS).scores,
    "new faces": lambda put: (
        eckart.eigenfaces(IMAGES[1:], LABELS[1:]).identify(put(IMAGES[0])).distance
    ),
    "pictures": lambda put: eckart.decompress(eckart.compress(put(IMAGES[:2]))),
    "list of pictures": lambda put: eckart.decompress(eckart.compress([put(IMAGES[0])])),
    "line": lambda put: eckart.total_least_squares(put(ROWS[:, 0]), put(ROWS[:, 1])).coef,
    "mass": lambda put: eckart.pod(put(ROWS), mass=put(np.arange(1.0, 4))).components,
    "readings": lambda put: eckart.monitor(put(ROWS), 1).check(put(ROWS[0])).q,
    "signals": lambda put: eckart.spectral_pca(put(ROWS), 1).eigenvalues,
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_arrays_on_a_device_give_the_same_answers(use):
    on_device = use(lambda array: strict.asarray(array, device=strict.Device("device1")))
    assert_allclose(on_device, use(np.asarray), atol=1e-9)


@pytest.mark.parametrize(
    "fit",
    [
        lambda word: eckart.monitor(ROWS, 1, scale=word),
        lambda word: eckart.total_least_squares(ROWS, center=word),
        lambda word: eckart.pod(ROWS, mass=np.ones(3), center=word),
    ],
)
def test_a_word_is_no_switch(fit):
    with pytest.raises(ValueError, match="give True"):
        fit("none")
