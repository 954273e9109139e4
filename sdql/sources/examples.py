"""The real data sets that lifelines ships, read without the second that its import takes."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from sdql.description import literal
from sdql.errors import Error, suggestion
from sdql.workspace import Workspace


@dataclass(frozen=True)
class _Example:
    file: str
    delimiter: str = ","
    has_row_names: bool = False


# Each is named after its loader in `lifelines.datasets`.
EXAMPLES = {
    "canadian_senators": _Example("canadian_senators.csv"),
    "dd": _Example("dd.csv"),
    "g3": _Example("g3.csv"),
    "gbsg2": _Example("gbsg2.csv"),
    "kidney_transplant": _Example("kidney_transplant.csv"),
    "larynx": _Example("larynx.csv"),
    "leukemia": _Example("anderson.csv", delimiter=" "),
    "lung": _Example("lung.csv"),
    "lupus": _Example("merrell1955.csv", has_row_names=True),
    "lymph_node": _Example("lymph_node.csv", has_row_names=True),
    "lymphoma": _Example("lymphoma.csv"),
    "psychiatric_patients": _Example("psychiatric_patients.csv"),
    "recur": _Example("recur.csv"),
    "rossi": _Example("rossi.csv"),
    "stanford_heart_transplants": _Example("stanford_heart.csv"),
    "waltons": _Example("waltons_dataset.csv"),
}


def read_example(workspace: Workspace, name: str) -> str:
    """SQL to stand after FROM, with the columns that lifelines' own loader gives."""
    example = EXAMPLES.get(name.lower())
    if example is None:
        raise Error(f"there is no example {literal(name)}", hint=suggestion(name, EXAMPLES))
    package = find_spec("lifelines")
    if package is None or package.origin is None:
        raise Error("the examples come with lifelines", hint="pip install lifelines")

    from sdql.sources.delimited import read_delimited
    from sdql.sources.reading import Options, Reading
    from sdql.sources.tables import table_of

    path = Path(package.origin).parent / "datasets" / example.file
    # The notes go nowhere: the user can do nothing about how these files are written.
    reading = Reading(name, Options(delimiter=example.delimiter), workspace.report)
    table = table_of([read_delimited(path, reading)], reading)
    return workspace.register(table.remove_column(0) if example.has_row_names else table)
