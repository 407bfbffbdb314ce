"""Bruker OPUS, through brukeropus. Only the blocks of the result are decoded."""

from pathlib import Path

import numpy as np
from brukeropus.file.block import FileBlock, pair_data_and_status_blocks
from brukeropus.file.parse import parse_directory

from insplearn import InputError, Spectrum
from insplearn_plugins.formats import labels
from insplearn_plugins.formats.binary import check_within, fields_at, read_bytes
from insplearn_plugins.formats.building import build_spectra, check_size, damaged, even_axis
from insplearn_plugins.formats.labels import XAxis, YAxis

# Fields of a block's type.
_SOURCE, _PARAMETERS, _CONTENT, _DERIVATIVE, _FORM = 1, 2, 3, 4, 5
_REFERENCE, _STATUS, _SAMPLE_ORIGIN, _COMPACT, _REPORT = 2, 1, 10, 4, 5
_RAMAN, _CALCULATED_WITH_VALLEYS = 10, 18
# What a block may hold, from the most finished result to the bare single channel.
_CONTENTS = {
    4: YAxis("absorbance"),
    16: YAxis("absorbance"),  # ATR
    15: YAxis("absorbance"),  # log(1/R)
    5: YAxis("transmittance"),
    12: YAxis("reflectance"),
    _RAMAN: YAxis("intensity"),
    6: YAxis("kubelka-munk"),
    17: YAxis("other"),  # Photoacoustic
    19: YAxis(None),  # Calculated, with peaks
    _CALCULATED_WITH_VALLEYS: YAxis("transmittance", scale_unknown=True),
    11: YAxis("intensity"),  # Emission
    14: YAxis("intensity"),  # Power
    1: YAxis("intensity"),
}
_X_AXES = {"WN": XAxis("cm-1"), "MI": labels.MICROMETRES, "NM": XAxis("nm"), "LGW": XAxis("cm-1")}
_INTEGER_VALUES = 2

Entry = tuple[tuple[int, ...], int, int]


def read(path: Path) -> list[Spectrum]:
    data = read_bytes(path)
    start, capacity = fields_at(data, 12, "<ii")
    check_within(len(data), start, 12 * capacity)
    entries: list[Entry] = parse_directory(data[start : start + 12 * capacity])
    for _, size, offset in entries:
        check_within(len(data), offset, size)
    kind = _result_type(entries)
    status_kind = (*kind[:_PARAMETERS], _STATUS, *kind[_CONTENT:])
    blocks = [_parsed(data, entry) for entry in entries if entry[0] in (kind, status_kind)]
    for block in blocks:
        if block.is_data_status():
            numbers = [block.data.get(key) for key in ("npt", "fxv", "lxv", "csf")]
            if list(map(type, numbers)) != [int, float, float, float]:
                raise damaged(f"the parameters at byte {block.start:,} are incomplete")
            check_size(block.data["npt"])
    # OPUS appends a corrected result, and keeps the earlier one.
    latest = max(block.start for block in blocks if block.type == kind)
    pairs = [pair for pair in pair_data_and_status_blocks(blocks) if pair[0].start == latest]
    if not pairs:
        raise damaged("no parameters match its spectrum")
    block, status = pairs[0][0], pairs[0][1].data
    points = status["npt"]
    x = even_axis(status["fxv"], status["lxv"], points)
    if block.is_data_series():
        y = block.data["y"][:, :points]
    else:
        y = block.data[-points:] if block.is_compact_data() else block.data[:points]
    if status.get("dpf") == _INTEGER_VALUES:
        y = y.view(np.int32)
    is_raman = kind[_CONTENT] == _RAMAN
    unit = status.get("dxu")
    x_axis = (
        XAxis("raman-shift") if is_raman and unit == "WN" else _X_AXES.get(unit, labels.UNSTATED)
    )
    origins = [entry for entry in entries if entry[0][_PARAMETERS] == _SAMPLE_ORIGIN]
    name = str(_parsed(data, origins[0]).data.get("snm", "")) if origins else ""
    assumed = []
    if sum(each.type == kind for each in blocks) > 1:
        assumed.append("Of several results in one OPUS file, the last is read.")
    if kind[_CONTENT] % 32 == _CALCULATED_WITH_VALLEYS:
        assumed.append("A calculated OPUS result with downward peaks is taken as transmittance.")
    return build_spectra(
        np.exp(x) if unit == "LGW" else x,
        y * np.float64(status["csf"]),
        x_axis,
        YAxis("derivative") if kind[_DERIVATIVE] else _CONTENTS[kind[_CONTENT] % 32],
        "raman" if is_raman else "ftir",
        names=[name] if y.ndim == 1 else None,
        metadata={"block": block.get_label()},
        assumed=assumed,
    )


def _result_type(entries: list[Entry]) -> tuple[int, ...]:
    order = list(_CONTENTS)
    kinds = [
        kind
        for kind, _, _ in entries
        if not kind[_PARAMETERS] and kind[_CONTENT] % 32 in _CONTENTS and kind[_FORM] != _REPORT
    ]
    if not kinds:
        raise InputError("it holds no spectrum. Process its interferogram in OPUS, and save it.")
    return min(
        kinds,
        key=lambda kind: (
            kind[_DERIVATIVE],
            kind[_SOURCE] == _REFERENCE,
            order.index(kind[_CONTENT] % 32),
            kind[_CONTENT],
            kind[_FORM] == _COMPACT,
        ),
    )


def _parsed(data: bytes, entry: Entry) -> FileBlock:
    block = FileBlock(data, *entry)
    offset = 0
    # brukeropus never returns from a parameter of negative length.
    while block.is_param() and block.bytes[offset : offset + 3] not in (b"END", b""):
        words = int.from_bytes(block.bytes[offset + 6 : offset + 8], "little", signed=True)
        if words < 0:
            raise damaged(f"the parameters at byte {block.start:,} are garbled")
        offset += 8 + 2 * words
    block.parse()
    if block.parse_error:
        raise damaged(f"the block at byte {block.start:,} is garbled")
    return block
