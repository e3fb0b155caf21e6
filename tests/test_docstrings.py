"""Every public method is explained, by its own docstring or by that of the method it overrides.

Ruff asks for the docstrings of modules, classes and functions. Its rule for methods cannot see a
base class, and would have each override repeat what the interface already says.
"""

import inspect
import pkgutil
from functools import cached_property
from importlib import import_module

import undertow

KINDS_OF_METHOD = (property, cached_property, classmethod, staticmethod)


def public_classes():
    for found in pkgutil.walk_packages(undertow.__path__, "undertow."):
        for name, member in inspect.getmembers(import_module(found.name), inspect.isclass):
            if member.__module__ == found.name and not name.startswith("_"):
                yield member


def unexplained_methods(cls):
    """Yield the name of each public method that has no docstring in the class or in any base."""
    for name, member in vars(cls).items():
        is_method = inspect.isfunction(member) or isinstance(member, KINDS_OF_METHOD)
        if is_method and not name.startswith("_"):
            versions = [vars(base)[name] for base in cls.__mro__ if name in vars(base)]
            if not any(version.__doc__ for version in versions):
                yield f"{cls.__module__}.{cls.__name__}.{name}"


def test_every_public_method_has_a_docstring_or_inherits_one():
    assert [name for cls in public_classes() for name in unexplained_methods(cls)] == []
