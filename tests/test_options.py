"""The options of an audit."""

import re
from dataclasses import fields

import pytest

from undertow import audit
from undertow.options import AuditOptions


def test_the_docstring_of_audit_explains_every_option_and_no_other():
    arguments = audit.__doc__.partition("Args:")[2].partition("Raises:")[0]
    explained = re.findall(r"^ +(\w+): ", arguments, re.MULTILINE)
    assert sorted(explained) == sorted(field.name for field in fields(AuditOptions))


@pytest.mark.parametrize(
    ("model", "endpoint", "is_function"),
    [
        ("lender.py:decide", None, True),
        ("bank.lender:decide", None, True),
        ("llama3:latest", "http://localhost:8000/v1", False),
        ("C:models", None, False),
        ("Qwen/Qwen3-0.6B", None, False),
    ],
)
def test_a_function_is_told_from_the_name_of_a_model(model, endpoint, is_function):
    assert AuditOptions(model, endpoint=endpoint).is_function is is_function
