"""Every method, by name. A new method is one new file in this package."""

import importlib
import pkgutil

import sdql.methods
from sdql.methods.method import Method

DEFAULT_METHOD = "diverse"


def _discover() -> dict[str, type[Method]]:
    found = {}
    for module in pkgutil.iter_modules(sdql.methods.__path__, "sdql.methods."):
        for member in vars(importlib.import_module(module.name)).values():
            if isinstance(member, type) and issubclass(member, Method) and "name" in vars(member):
                found[member.name] = member
    return dict(sorted(found.items()))


METHODS = _discover()
