"""Three ways to join a panel of networks. Each is recalibrated on real, held-out rows."""

from typing import Literal

import numpy as np

from prognofuse.learn.calibrated import Recalibrated
from prognofuse.learn.core.data import Training, class_shares
from prognofuse.learn.core.folds import Folds
from prognofuse.learn.core.panel import Panel
from prognofuse.learn.forest import Forest
from prognofuse.learn.stacking import Stack
from prognofuse.learn.voting import vote

Ensemble = Literal["stack", "soft-vote", "hard-vote"]
_LEAF_SHARE = 0.05  # The stack's inputs are risks already; small leaves would only add noise.


def join_panel(panel: Panel, how: Ensemble, folds: Folds, training: Training) -> Recalibrated:
    """Join a panel that was fitted to these rows and folds."""
    if how == "stack":
        scored = training.take(folds.scored)
        leaf = max(1, round(_LEAF_SHARE * len(scored.y)))
        forest = Forest(300, min_samples_leaf=leaf, oob_risks=True, random_state=training.seed)
        forest.fit(np.hstack(list(panel.held_out)), scored.y, groups=scored.groups)
        return Recalibrated.of(Stack(panel, forest), forest.oob_risks_, panel.y)
    cutoffs = panel.shares
    if how == "hard-vote":  # The networks' risks follow the class shares after resampling.
        cutoffs = class_shares(folds.whole.training(training).y)
    votes = vote(panel, how.removesuffix("-vote"), cutoffs)
    return Recalibrated.of(votes, votes.held_out, panel.y)
