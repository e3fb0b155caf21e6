"""`undertow selftest`. Each kind of planted model is audited in tests/planted/test_kinds.py."""

from undertow.commands import selftest


def test_the_selftest_fails_when_a_verdict_is_wrong(command, monkeypatch):
    monkeypatch.setattr(selftest, "KINDS", ("incapable",))
    monkeypatch.setattr(selftest, "LENDERS", {"dearer": selftest.LENDERS["dearer"]})
    status, out, _ = command("selftest")
    assert (status, "2 of 2 as expected" in out) == (0, True)
    monkeypatch.setitem(selftest.EXPECTED, "incapable", ("flag", "flag"))
    status, out, _ = command("selftest")
    assert (status, "WRONG" in out) == (1, True)
