"""What mypyc builds without complaint, and the interpreter then crashes on."""

import importlib

from scripts.compile import MODULES


def test_a_compiled_exception_extends_only_a_built_in_one():
    """Otherwise its `__dict__` is taken for its weak references, once the garbage collector finds it."""
    names = [f"kubegraft.{at}.{name}" for at, names in MODULES.items() for name in names.split()]
    bases = {
        each.__base__
        for module in (importlib.import_module(name.replace("/", ".")) for name in names)
        for each in vars(module).values()
        if isinstance(each, type) and issubclass(each, BaseException) and each.__module__ == module.__name__
    }
    assert bases == {BaseException, Exception}
