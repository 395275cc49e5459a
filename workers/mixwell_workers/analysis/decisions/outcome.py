"""What a changed plan brings beside the base plan. Scenarios and allocations both report this."""

from dataclasses import dataclass, replace

import numpy as np

from mixwell.data.decisions.situation import Situation
from mixwell.data.panel import Floats, Mask, Panel
from mixwell_workers.analysis.counterfactual import totals
from mixwell_workers.analysis.model import FittedModel


@dataclass(frozen=True)
class Outcomes:
    """Each method gives one number per draw."""

    model: FittedModel
    situation: Situation
    cores: int = 1

    def over(self, plan: Panel, rows: Mask) -> Floats:
        return totals(self.model, plan, rows, cores=self.cores)[0, 0]  # type: ignore[no-any-return]

    def within(self, plan: Panel) -> Floats:
        return self.over(plan, self.situation.counted)

    def after_end(self, plan: Panel) -> Floats:
        """The total that follows the window, where exposure is as in the base plan again."""
        return self.over(self._ended(plan), self.situation.after_end)

    def valued(self, plan: Panel, count_after_end: bool) -> Floats:
        """What an allocation maximises: `within`, plus `after_end` if that counts."""
        return self.over(self._ended(plan), self.situation.valued(count_after_end))

    def carried_over(self, plan: Panel) -> Floats:
        """What the plan's exposure within the window adds to that total."""
        silent = replace(plan, exposure=plan.exposure * ~self.situation.counted[:, None])
        return self.after_end(plan) - self.after_end(silent)

    def _ended(self, plan: Panel) -> Panel:
        later, base = self.situation.later[:, None], self.situation.panel
        return replace(plan, exposure=np.where(later, base.exposure, plan.exposure))
