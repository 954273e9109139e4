"""Every method, by name."""

from sdql.methods.esmamds import EsmamDS
from sdql.methods.igsd import Igsd
from sdql.methods.method import Method

_ALL: tuple[type[Method], ...] = (
    EsmamDS,
    Igsd,
)

METHODS = {method.name: method for method in _ALL}

DEFAULT_METHOD = "diverse"
