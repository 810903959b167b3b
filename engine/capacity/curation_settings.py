"""The settings of curation. Those that the capacity estimate has too mean the same here."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

from engine.capacity.settings import CapacitySettings
from engine.core.settings import Setting, Settings, seed_setting, setting, when_set


def _as_for_capacity(name: str, **changes: Any) -> Any:
    declared = next(one for one in fields(CapacitySettings) if one.name == name)
    metadata = {Setting: replace(declared.metadata[Setting], **changes)}
    return field(default=declared.default, metadata=metadata)


@dataclass(frozen=True)
class CurationSettings(Settings):
    """The threshold at which faces are alike, what counts as a person, and what to balance."""

    preset: str | None = _as_for_capacity("preset")
    thresholds: tuple[float, ...] = _as_for_capacity(
        "thresholds", help="The cosine from which two faces are alike. Of several, the highest."
    )
    fmrs: tuple[float, ...] = _as_for_capacity("fmrs")
    distinct_rows: bool = _as_for_capacity("distinct_rows")
    folders_are_people: bool = _as_for_capacity("folders_are_people")
    balance: str | None = setting(
        None, "Balance by", "Keep equally many from each group of this attribute.", attribute=True
    )
    smallest_group: int = setting(
        1,
        "Smallest group",
        "Leave out a group with fewer photos, which would limit all the others.",
        low=1,
        advanced=True,
        applies=when_set("balance"),
    )
    band_width: float | None = _as_for_capacity("band_width", applies=when_set("balance"))
    unconditional: bool = _as_for_capacity(
        "unconditional", help="Keep single faces, even of a set with identities."
    )
    seed: int = seed_setting()

    @property
    def for_capacity(self) -> CapacitySettings:
        """The settings under which a set is prepared, grouped and given its thresholds."""
        return CapacitySettings.from_values(
            self.values() | {"by": self.balance, "smallest_group": CapacitySettings.smallest_group}
        )
