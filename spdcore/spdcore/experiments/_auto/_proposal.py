"""A network that may enter a race."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

from spdcore.experiments._auto._genes import Genes
from spdcore.learners import NetworkLearner
from spdcore.spec import Architecture, Origin

# So many draws in a row that give nothing new mean that the space is used up.
_PATIENCE = 50


@dataclass(frozen=True, eq=False)
class Proposal:
    learner: NetworkLearner
    parameters: int
    origin: Origin
    genes: Genes | None = None
    name: str | None = None
    """Of a baseline."""

    @property
    def architecture(self) -> Architecture:
        return self.learner.architecture

    def with_epochs(self, epochs: int) -> Self:
        recipe = self.architecture.recipe
        assert recipe is not None
        train = recipe.train.model_copy(update={"epochs": epochs})
        changed = {"recipe": recipe.model_copy(update={"train": train})}
        architecture = self.architecture.model_copy(update=changed)
        return replace(self, learner=replace(self.learner, architecture=architecture))


def new_proposals(stream: Iterable[Proposal | None], seen: set[str]) -> Iterator[Proposal]:
    """Those that have not been `seen`, which it adds them to."""
    misses = 0
    for proposal in stream:
        if proposal is not None and (text := proposal.architecture.model_dump_json()) not in seen:
            seen.add(text)
            misses = 0
            yield proposal
        elif (misses := misses + 1) == _PATIENCE:
            return
