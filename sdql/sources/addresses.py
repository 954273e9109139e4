"""For the rooms that import it from here."""

from sdql.addresses import without_secrets

__all__ = ["without_secrets"]
