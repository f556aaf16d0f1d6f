"""The tables that an audit's trials are split from."""

from dataclasses import dataclass, field

from prognofuse.study.audit import shortcuts
from prognofuse.study.audit.shortcuts import Table
from prognofuse.study.running.fitting import derive_seed


@dataclass(eq=False)
class Tables:
    """Only the latest shuffle's are kept, so that more shuffles take no more memory."""

    real: Table
    study_seed: int
    _latest: dict[int, dict[str, Table]] = field(default_factory=dict)  # By shuffle, then way.

    def at_split(self, shuffle: int, way: str) -> Table:
        """The table after a shortcut. Shuffle 0 has the real outcomes."""
        seed = derive_seed(self.study_seed, "audit", shuffle)
        if (made := self._latest.get(shuffle)) is None:
            made = {"proper": shortcuts.shuffle_outcomes(self.real, seed) if shuffle else self.real}
            self._latest = {shuffle: made}
        if way in shortcuts.RESAMPLED:  # These differ only in their models.
            way = shortcuts.RESAMPLED[0]
        if way not in made:
            made[way] = shortcuts.before_the_split(way, made["proper"], seed)
        return made[way]
