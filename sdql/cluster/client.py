"""Reaches a Dask scheduler."""
# mypy: allow-untyped-calls

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING

from sdql.description import literal
from sdql.errors import Error, shortened

if TYPE_CHECKING:
    from distributed import Client

_SECONDS_TO_CONNECT = 3


def client_of(cluster: object) -> Client:
    """The caller's own client as it is, or a new one for an address."""
    if not find_spec("distributed"):
        raise Error("a cluster needs Dask", hint="install it: pip install distributed")
    from distributed import Client
    from distributed.comm.addressing import get_address_host_port

    if isinstance(cluster, Client):
        return cluster
    hint = "give the address that the scheduler prints when it starts, as in tcp://host:8786"
    if not isinstance(cluster, str):
        message = f"cluster takes an address or a distributed.Client, not {type(cluster).__name__}"
        raise Error(message, hint=hint)
    address = literal(shortened(cluster, 100))
    try:
        get_address_host_port(cluster)  # A client with a malformed one hangs as Python exits.
    except (ValueError, NotImplementedError):
        raise Error(f"{address} is not a scheduler's address", hint=hint) from None
    try:
        return Client(cluster, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except OSError:
        raise Error(f"no Dask scheduler answers at {address}", hint=hint) from None
    except (ValueError, TypeError, RuntimeError) as cause:
        raise Error(f"cannot connect to {address}: {cause}", hint=hint) from None
