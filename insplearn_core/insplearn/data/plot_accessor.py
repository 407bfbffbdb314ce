"""`Dataset.plot`: the spectra, beside all that pandas plots."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pandas.plotting import PlotAccessor

from insplearn.data.spectrum import Spectrum
from insplearn.runtime.errors import InputError, choose

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class SpectraPlots(PlotAccessor):
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        is_for_pandas = arguments or options.keys() - {"channel", "color_by", "ax"}
        if is_for_pandas or not self._parent.having("channel"):
            return super().__call__(*arguments, **options)
        return self._spectra(**options)

    def _spectra(
        self, channel: str | None = None, color_by: str | None = None, ax: "Axes | None" = None
    ) -> "Axes":
        """By default the first channel, coloured by the target if that is a column of numbers."""
        from insplearn.data.overlay import draw_spectra
        from insplearn.runtime.figures import plotting

        channels = self._parent.having("channel")
        channel = choose(channel or channels[0], channels, "channel")
        data = self._parent[[isinstance(cell, Spectrum) for cell in self._parent[channel]]]
        if data.empty:
            raise InputError(f'No sample has a "{channel}" spectrum.')
        numeric = [name for name in data if pd.to_numeric(data[name], "coerce").notna().any()]
        if color_by is None:
            color_by = next((name for name in data.having("target") if name in numeric), None)
        values = None
        if color_by is not None:
            color_by = choose(color_by, numeric, "column of numbers")
            values = pd.to_numeric(data[color_by], "coerce").to_numpy(float, na_value=np.nan)
        spectra = list(data[channel])
        with plotting(ax) as axes:
            lines = draw_spectra(axes, spectra, spectra[0].x_unit, values)
            axes.set_title(channel if len(channels) > 1 else "")
            if values is not None:
                lines.set_cmap(lines.get_cmap().with_extremes(bad="lightgrey"))
                axes.figure.colorbar(lines, ax=axes, label=color_by)
        return axes
