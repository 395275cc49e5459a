"""What a changed plan brings beside the base plan. Scenarios and allocations both report this."""

from dataclasses import dataclass, replace

from mixwell.panel.panel import Floats, Mask, Panel
from mixwell.planning.situation import Situation
from mixwell_workers.analysis.counterfactual import totals
from mixwell_workers.analysis.model import FittedModel


@dataclass(frozen=True)
class Outcomes:
    """Each method gives one number per draw."""

    model: FittedModel
    situation: Situation
    cores: int = 1

    def within(self, plan: Panel) -> Floats:
        return self._over(plan, self.situation.counted)

    def after_end(self, plan: Panel) -> Floats:
        return self._over(plan, self.situation.after_end)

    def carried_over(self, plan: Panel) -> Floats:
        """What the plan's exposure within the window adds after its end."""
        silent = replace(plan, exposure=plan.exposure * ~self.situation.counted[:, None])
        return self.after_end(plan) - self.after_end(silent)

    def _over(self, plan: Panel, rows: Mask) -> Floats:
        return totals(self.model, self.situation.ended(plan), rows, cores=self.cores)[0, 0]  # type: ignore[no-any-return]
