from eckart.files.remarks import ENGLISH, file_remark
from eckart.present.language import Wording


def test_every_remark_is_translated():
    values = {"names": list("abcde"), "row": "x", "sheet": "s", "encoding": "GBK"}
    said = {code: Wording("zh").remark(file_remark(code, **values)) for code in ENGLISH}
    assert [code for code, sentence in said.items() if not sentence.endswith("。")] == []


def test_python_callers_are_told_of_arguments():
    assert file_remark("id-columns", ["id"]).endswith("; read_table(columns=...) brings it back")
    assert file_remark("titles-skipped", list("abcde")).endswith("'a', 'b', 'c' and 2 more")
