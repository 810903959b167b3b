"""Error rates under a name, as charts and tables take them."""

from dataclasses import dataclass

from engine.reporting.charts import Colour
from engine.verification.rates import ErrorRates


@dataclass(frozen=True)
class Series:
    label: str
    rates: ErrorRates
    colour: Colour = 0
