"""What `fit` found, for all its targets, and the files that it writes."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from insplearn.data.assumptions import Assumption, messages
from insplearn.model.fitted import Model
from insplearn.registry.abilities import abilities_of
from insplearn.runtime.faults import no_exit
from insplearn.runtime.files import all_or_none, check_writable, write_csv, write_text
from insplearn.runtime.notebook import card
from insplearn.targets.scores import Scores
from insplearn.validation.evaluation import Evaluation

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from insplearn.runtime.figures import Picture

RESULT_FILES = ("model.insplearn", "predictions.csv", "report.html")


@dataclass(frozen=True)
class Result:
    """A model fitted on all samples, and its validation. `scores` are the first target's."""

    model: Model
    targets: dict[str, Evaluation]

    @property
    def scores(self) -> Scores:
        """The first target's scores, pooled out of fold."""
        return next(iter(self.targets.values())).scores

    @property
    def verdicts(self) -> list[str]:
        """One sentence a target. Those without a usable model come first."""
        parts = sorted(self.model.targets.values(), key=lambda part: part.has_skill)
        return [part.verdict for part in parts]

    @property
    def assumptions(self) -> list[Assumption]:
        """What was guessed, merged or set aside, from the files to the scores."""
        return list(dict.fromkeys(a for found in self.targets.values() for a in found.assumptions))

    @property
    def predictions(self) -> pd.DataFrame:
        """Out-of-fold predictions. With several targets, a column says which."""
        if len(self.targets) == 1:
            return next(iter(self.targets.values())).predictions
        tables = [each.predictions.assign(target=name) for name, each in self.targets.items()]
        return pd.concat(tables, ignore_index=True)

    def summary(self) -> dict[str, Any]:
        """The first target's figures, and every target's under `targets`."""
        targets = {name: self._summary_of(name) for name in self.targets}
        return next(iter(targets.values())) | {"recipe": self.model.recipe.name, "targets": targets}

    def figures(self, target: str | None = None) -> dict[str, "Figure"]:
        """The report's Matplotlib figures by name, for one target: by default the first."""
        return {picture.name: picture.figure for picture in self._pictures(target)}

    def plot(self, name: str = "parity", target: str | None = None) -> "Axes":
        """Show one of the `figures` through pyplot."""
        from insplearn.runtime.figures import picture_named

        return picture_named(name, self._pictures(target)).shown()

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> list[Path]:
        """Write the model, the out-of-fold predictions and the report."""
        from insplearn.report.fit import fit_report
        from insplearn.report.page import render_page
        from insplearn.storage.model_file import save_model

        model_path, table_path, report_path = paths = result_paths(folder, overwrite=overwrite)
        failure = None
        try:
            with no_exit("A part of the recipe"):
                page = fit_report(self.model, self.targets, " ".join(self.verdicts))
        except Exception as error:  # A fault in a plugin's chart must not cost the model.
            failure, page = error, render_page("No report", f"It could not be drawn: {error}", [])
        with all_or_none():
            check_writable(paths, overwrite=overwrite)
            save_model(self.model, model_path, overwrite=overwrite)
            write_csv(table_path, self.predictions)
            write_text(report_path, page)
        if failure:
            raise failure
        return paths

    def __repr__(self) -> str:
        return f"<Result: {' '.join(self.verdicts)}>"

    def _repr_html_(self) -> str:
        from insplearn.report.accuracy import parity

        cards = [
            card(
                f"Predicting {target} with {self.model.recipe.name}",
                [found.verdict],
                parity(found).data_url,
                found.score_table.to_html(index=False, border=0, na_rep="–"),
            )
            for target, found in self.targets.items()
        ]
        assumed = messages(self.assumptions)
        return "".join(cards) + (card("What was assumed", assumed) if assumed else "")

    def _pictures(self, target: str | None) -> Iterator["Picture"]:
        from insplearn.report.fit import sections_of

        for section in sections_of(self.model, self.targets[self.model.part_for(target).target]):
            yield from section.pictures

    def _summary_of(self, target: str) -> dict[str, Any]:
        summary = self.targets[target].summary()
        for step in self.model.targets[target].estimator.parts_:
            summary |= step.summary() if abilities_of(step).summary else {}
        return summary


def result_paths(folder: str | os.PathLike[str], *, overwrite: bool) -> list[Path]:
    paths = [Path(folder) / name for name in RESULT_FILES]
    check_writable(paths, overwrite=overwrite)
    return paths
