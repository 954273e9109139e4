"""What each kind of goal offers to measures and to results. Light to import: no kernels here."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

# `excess` is what the subgroup has beyond its baseline, and `variance` the variance of that.
# Under ADJUST FOR these two are added up within strata, so only measures on them are stratified.
SHARED_STATISTICS = ("size", "total", "excess", "variance")
# Of the value for MEAN, and of the time for SURVIVAL.
MOMENTS = ("mean", "std", "total_mean", "baseline_size", "baseline_mean", "baseline_std")

SHARED_COLUMNS: Mapping[str, type] = {
    "id": int,
    "predicate": str,
    "length": int,
    "size": int,
    "coverage": float,
    "quality": float,
    "p_value": float,
    "p_adjusted": float,
    "goal": str,
    "origin": str,
}


@dataclass(frozen=True)
class Kind:
    name: str
    statistics: tuple[str, ...]
    columns: Mapping[str, type]
    validated: tuple[str, ...]  # The figures that VALIDATE repeats on other rows.
    default_measure: str
    default_direction: str


def _floats(*names: str) -> dict[str, type]:
    return dict.fromkeys(names, float)


SURVIVAL = Kind(
    "SURVIVAL",
    (*SHARED_STATISTICS, "events", "expected_events", *MOMENTS),
    {"events": int}
    | _floats("expected_events", "hazard_ratio", "hazard_ratio_low", "hazard_ratio_high")
    | _floats("median", "baseline_median", "logrank"),
    validated=("events", "hazard_ratio", "hazard_ratio_low", "hazard_ratio_high"),
    default_measure="logrank",
    default_direction="both",
)
TARGET = Kind(
    "TARGET",
    (*SHARED_STATISTICS, "positives", "total_positives"),
    {"target": str, "positives": int}
    | _floats("confidence", "lift", "wracc", "info_gain", "odds_ratio")
    | {"or_range": int, "accuracy": float},
    validated=(
        "positives",
        "confidence",
        "confidence_low",
        "confidence_high",
        "lift",
        "odds_ratio",
    ),
    default_measure="wracc",
    default_direction="high",
)
MEAN = Kind(
    "MEAN",
    (*SHARED_STATISTICS, *MOMENTS, "squares_above"),
    _floats("mean", "baseline_mean", "std", "t_statistic"),
    validated=("mean", "mean_low", "mean_high", "baseline_mean"),
    default_measure="mean_shift",
    default_direction="high",
)
EFFECT = Kind(
    "EFFECT",
    (*SHARED_STATISTICS, "treated", "controls"),
    {"treated": int, "controls": int}
    | _floats("effect", "effect_low", "effect_high", "baseline_effect"),
    validated=("treated", "controls", "effect", "effect_low", "effect_high", "baseline_effect"),
    default_measure="z_score",
    default_direction="both",
)

KINDS = {kind.name: kind for kind in (SURVIVAL, TARGET, MEAN, EFFECT)}
