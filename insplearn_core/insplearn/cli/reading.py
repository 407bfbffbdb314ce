"""The `read` command."""

from pathlib import Path

from insplearn.cli import Outcome, text_table

_LISTED_SPECTRA = 40


def read(
    file: Path,
    *,
    x_unit: str | None = None,
    modality: str | None = None,
    quantity: str | None = None,
    decimal: str | None = None,
) -> Outcome:
    """Show the spectra in an instrument's file. With --json, give every point.

    Parameters
    ----------
    file
        A spectrum file, as the instrument wrote it.
    x_unit
        Unit of x, if the file states none, such as nm, eV, cm-1 or raman-shift.
    modality
        Modality, if the file states none, such as uvvis, nir, raman or ftir.
    quantity
        Quantity of y, if the file states none, such as transmittance-percent.
    decimal
        Decimal mark, where 1.500 is unclear: point or comma.
    """
    from insplearn.data.assumptions import Assumption, as_json, messages
    from insplearn.reading import dispatch as reading

    spectra = reading.read(
        file, x_unit=x_unit, modality=modality, quantity=quantity, decimal=decimal
    )
    described = [
        {
            "name": spectrum.metadata["title"]
            or (file.name if len(spectra) == 1 else f"{file.name} [{number}]"),
            "modality": spectrum.modality,
            "x_unit": spectrum.x_unit,
            "quantity": spectrum.quantity or "unstated",
            "x": spectrum.x,
            "y": spectrum.y,
            "metadata": spectrum.metadata,
        }
        for number, spectrum in enumerate(spectra, 1)
    ]
    rows = [
        [
            entry["name"],
            spectrum.modality or "unstated",
            len(spectrum.x),
            f"{spectrum.x[0]:.6g} to {spectrum.x[-1]:.6g}",
            spectrum.x_unit or "unstated",
            f"{spectrum.y.min():.6g} to {spectrum.y.max():.6g}",
            entry["quantity"],
        ]
        for entry, spectrum in zip(described[:_LISTED_SPECTRA], spectra, strict=False)
    ]
    count = "1 spectrum" if len(spectra) == 1 else f"{len(spectra)} spectra"
    lines = [
        f"{file}: {count}, read as {spectra[0].metadata['reader']}",
        text_table(["name", "modality", "points", "x", "unit", "y", "quantity"], rows),
    ]
    if len(spectra) > len(rows):
        lines.append(f"and {len(spectra) - len(rows)} more; --json gives them all.")
    sentences = [sentence for s in spectra for sentence in s.metadata.get("assumed", ())]
    assumptions = [Assumption("reading", sentence) for sentence in dict.fromkeys(sentences)]
    assumptions += [
        Assumption(
            "quantity",
            f"The file does not say whether values run to 1 or to 100; they are read as {held}.",
            option="--quantity",
        )
        for held in dict.fromkeys(s.quantity for s in spectra if s.metadata.get("scale_inferred"))
        if quantity is None
    ]
    text = "\n".join([*lines, *messages(assumptions)])
    return Outcome({"spectra": described} | as_json(assumptions), text)
