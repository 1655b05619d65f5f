import pytest
from damaged_files import WRITERS, refusals


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", WRITERS)
def test_a_damaged_file_is_read_or_refused_in_one_line_that_names_it(name, tmp_path):
    messages = refusals(tmp_path, name, 10 if name == "x.zarr" else 30)
    assert messages
    assert [message for message in messages if name not in message or "\n" in message] == []
