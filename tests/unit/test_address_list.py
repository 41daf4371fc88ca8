"""Lists of addresses, as people save them."""

import pytest

from hamkeep.errors import UsageError
from hamkeep.setup.address_list import read_address_list

BOTH = [("ann@a.example", "p, w;:é"), ("bob@a.example", None)]


def read(text, encoding="utf-8"):
    return read_address_list(text.encode(encoding), "the list")


@pytest.mark.parametrize(
    "text",
    [
        "ann@a.example p, w;:é\nbob@a.example",
        "# members\r\n\r\n  ann@a.example \tp, w;:é \r\nbob@a.example\t\r\n",
        'ann@a.example, "p, w;:é"\rbob@a.example,\r,\r',
        '"ann@a.example";"p, w;:é";\n"bob@a.example"\n',
        "ann@a.example:p, w;:é\nbob@a.example:",
        '"Lee, Ann" <ann@a.example> p, w;:é\nBob <bob@a.example>,',
        'sep=;\nOur members\nName;Password;E-mail\nAnn Lee;"p, w;:é";ann@a.example\n;;bob@a.example',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_form_reads_alike(text, encoding):
    assert [(entry.address, entry.password) for entry in read(text, encoding)] == BOTH


def test_a_column_of_names_is_not_taken_for_passwords():
    assert read("Email,Name\nann@a.example,Ann")[0].password is None


def test_users_need_not_be_addresses():
    assert [(entry.address, entry.password) for entry in read("ann p@ss\nbob")] == [
        ("ann", "p@ss"),
        ("bob", None),
    ]


@pytest.mark.parametrize("line", ["hunter2", "hunter2,bob@a.example", "bob@a.example,hunter2,x"])
def test_a_doubtful_line_is_a_fault_that_repeats_nothing(line):
    good, bad = read(f"ann@a.example\n\n{line}")
    assert (good.fault, bad.line, bool(bad.fault)) == (None, 3, True)
    assert "hunter2" not in repr(bad)


@pytest.mark.parametrize(("text", "told"), [("é", "not UTF-8"), ("PK\0", "not UTF-8"), ("email\n", "nobody")])
def test_what_is_no_list_is_refused(text, told):
    with pytest.raises(UsageError, match=told):
        read(text, "latin-1")
