"""Three ways to join a panel of networks. Each is recalibrated on real, held-out rows."""

from typing import Literal

import numpy as np

from prognofuse.learn.calibrated import Recalibrated, recalibration
from prognofuse.learn.core.folds import Folds, Rows, class_shares
from prognofuse.learn.core.panel import Panel
from prognofuse.learn.forest import Forest
from prognofuse.learn.stacking import Stack
from prognofuse.learn.voting import Average, Plurality

Ensemble = Literal["stack", "soft-vote", "hard-vote"]
_LEAF_SHARE = 0.05  # The stack's inputs are risks already; small leaves would only add noise.


def join_panel(panel: Panel, how: Ensemble, folds: Folds, rows: Rows, seed: int) -> Recalibrated:
    """Join a panel that was fitted to these rows and folds."""
    model: Stack | Average | Plurality
    if how == "stack":
        scored = rows.take(folds.scored)
        leaf = max(1, round(_LEAF_SHARE * len(scored.y)))
        forest = Forest(300, min_samples_leaf=leaf, oob_risks=True, random_state=seed)
        forest.fit(np.hstack(list(panel.held_out)), scored.y, groups=scored.groups)
        model, held_out = Stack(panel, forest), forest.oob_risks_
    elif how == "soft-vote":
        model = Average.equal(panel)
        held_out = model.held_out
    elif how == "hard-vote":
        model = Plurality(panel, class_shares(folds.whole.training(rows).y))
        held_out = model.held_out
    else:
        raise ValueError(f"ensemble must be stack, soft-vote or hard-vote; got {how!r}.")
    return Recalibrated(model, recalibration(held_out, panel.y))
