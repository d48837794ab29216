"""The bilevel search (Algorithm 1). Alphas learn from validation data alone."""

from spdcore.data import Part
from spdcore.search import Supernet
from spdcore.search._architect import Architect, Batch, Outcome
from spdcore.spec import AlphaRecord, SearchSettings, Settings
from spdcore.training._epochs import Rows, Schedule, batch_count, run_epochs, shuffled_batches
from spdcore.training._monitor import Monitor
from spdcore.training._optimisers import RiemannianAdam, weight_optimiser
from spdcore.training._precision import Precision

_ALPHA_BETAS = (0.5, 0.999)
# Under a time budget, the rest is kept for training the derived network.
_BUDGET_SHARE = 0.7


class SearchStep:
    """The two updates that make one step of the search."""

    def __init__(self, supernet: Supernet, settings: SearchSettings) -> None:
        self._supernet, self._settings = supernet, settings
        self._architect = Architect(supernet)
        self._weights = weight_optimiser(supernet.network, settings)
        self._alphas = RiemannianAdam(
            supernet.alphas,
            settings.alpha_learning_rate,
            betas=_ALPHA_BETAS,
            weight_decay=settings.alpha_weight_decay,
        )

    def update_alphas(self, training: Batch, validation: Batch) -> Outcome:
        if self._settings.order == 1:
            gradients, outcome = self._architect.first_order(validation)
        else:
            gradients, outcome = self._architect.second_order(
                training, validation, self._settings.learning_rate, self._settings.gradient_clip
            )
        self._alphas.step(gradients)
        return outcome

    def update_weights(self, training: Batch) -> Outcome:
        gradients, outcome = self._architect.weight_gradient(training)
        self._weights.step(gradients)
        return outcome


def search_passes(settings: SearchSettings, samples: int) -> int:
    """The supernet passes that a search will take."""
    steps = settings.epochs * batch_count(samples, settings.batch_size)
    return steps * (2 if settings.order == 1 else 5)


def search(
    supernet: Supernet,
    training: Part,
    validation: Part,
    settings: Settings,
    precision: Precision,
    monitor: Monitor,
) -> None:
    precision.place(supernet)
    updates, size = SearchStep(supernet, settings.search), settings.search.batch_size
    training_batches = shuffled_batches(len(training), size, [settings.seed, 0])
    validation_batches = shuffled_batches(len(validation), size, [settings.seed, 1])
    held_out: list[Outcome] = []

    def update_alphas(rows: Rows, held_out_rows: Rows) -> Outcome:
        return updates.update_alphas(
            precision.batch(training, rows), precision.batch(validation, held_out_rows)
        )

    def update_weights(rows: Rows) -> Outcome:
        return updates.update_weights(precision.batch(training, rows))

    def step() -> Outcome:
        rows = next(training_batches)
        held_out.append(precision.attempt(supernet, update_alphas, rows, next(validation_batches)))
        return precision.attempt(supernet, update_weights, rows)

    steps = batch_count(len(training), size)
    schedule = Schedule("search", settings.search.epochs, steps, _BUDGET_SHARE, spare_steps=1)
    monitor.record(_alpha_record(supernet, epoch=0))
    for epoch in run_epochs(schedule, monitor, step):
        monitor.record(epoch.record(schedule, held_out))
        monitor.record(_alpha_record(supernet, epoch.number))
        held_out.clear()


def _alpha_record(supernet: Supernet, epoch: int) -> AlphaRecord:
    return AlphaRecord(epoch=epoch, edges=supernet.edges(), derived=supernet.derive().cells)
