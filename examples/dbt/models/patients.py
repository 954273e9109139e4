"""The German Breast Cancer Study Group's trial (Schumacher et al., 1994), from lifelines."""

from lifelines.datasets import load_gbsg2


def model(dbt, session):
    return load_gbsg2().rename(columns={"cens": "event"})
