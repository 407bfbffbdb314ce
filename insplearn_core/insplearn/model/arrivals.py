"""New samples in the terms of a fitted model, and which of them it cannot take."""

import numpy as np

from insplearn.channels.screening import cleaned
from insplearn.data.assumptions import Assumption
from insplearn.data.dataset import Dataset, has_all_spectra
from insplearn.data.spectrum import Spectrum
from insplearn.model.domain import DomainCheck
from insplearn.runtime.errors import InputError, listing


def admitted(data: Dataset, training: Dataset, domain: DomainCheck) -> tuple[Dataset, np.ndarray]:
    """The data with all that was assumed, and for each row why it gets no prediction, or "".

    One spectrum that is too short, or of another quantity, does not stop the others.
    """
    inputs = domain.inputs_
    columns = inputs.channel_columns(data)
    is_complete = has_all_spectra(data, list(columns.values()))
    if not is_complete.any():
        where = data.provenance.get("location", "The data")
        raise InputError(f"{where}: no sample has every channel ({', '.join(columns)}).")
    refusals = np.where(is_complete, "", "a spectrum is missing").astype(object)
    assumptions = []
    for channel, column in columns.items():
        data = cleaned(data, column, training[channel].to_numpy())
        convention, grid = inputs.conventions_[channel], domain.channels_[channel].grid_
        spectra: list[Spectrum] = list(data[column].to_numpy()[is_complete])
        for row, spectrum in zip(np.flatnonzero(is_complete), spectra, strict=True):
            if not convention.takes_as_it_is(spectrum, grid):
                try:
                    grid.covered_by(convention.apply(spectrum))
                except InputError as error:
                    refusals[row] = str(error)
        assumptions += convention.assumed_of(spectra, column)
    is_refused = is_complete & (refusals != "")
    if is_refused.sum() == is_complete.sum():
        raise InputError(refusals[is_refused][0])
    if samples := tuple(map(str, data.index[is_refused])):
        message = f"No prediction for {listing(samples)}. {refusals[is_refused][0]}"
        assumptions.append(Assumption("left-out", message, samples))
    assumptions += inputs.assumptions_for(data, training)
    return data.assuming(assumptions), refusals
