"""Renishaw WDF (single spectra, series and maps), through Renishaw's own library."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from wdf import Wdf, WdfBlock, WdfBlockId, WdfDataType, WdfDataUnit

from insplearn import InputError, Spectrum
from insplearn_plugins.formats import labels
from insplearn_plugins.formats.binary import array_at, check_within, fields_at
from insplearn_plugins.formats.building import build_spectra, check_size, damaged
from insplearn_plugins.formats.labels import XAxis, YAxis

_HEADER_BYTES, _BLOCK_HEADER_BYTES = 512, 16
_X_AXES = {
    WdfDataUnit.RamanShift.value: XAxis("raman-shift"),
    WdfDataUnit.Wavenumber.value: XAxis("cm-1"),
    WdfDataUnit.Nanometre.value: XAxis("nm"),
    WdfDataUnit.ElectronVolt.value: XAxis("eV"),
    WdfDataUnit.Micron.value: labels.MICROMETRES,
}
_POSITIONS = {
    "stage_x": WdfDataType.Spatial_X,
    "stage_y": WdfDataType.Spatial_Y,
    "stage_z": WdfDataType.Spatial_Z,
}


def read(path: Path) -> list[Spectrum]:
    with path.open("rb") as stream:
        size = os.fstat(stream.fileno()).st_size
        check_within(size, 0, _HEADER_BYTES)
        file = Wdf()
        file.open_fd(stream)
        # An interrupted map has room for more spectra than were collected.
        points, count = file.hdr.npoints, file.hdr.ncollected
        check_size(points, count)
        if points != file.hdr.xlistcount:
            raise InputError("it holds detector images or several tracks. Export single spectra.")
        blocks = _blocks(stream, size)
        axis = _content(stream, blocks, WdfBlockId.XLIST)
        values = array_at(_content(stream, blocks, WdfBlockId.DATA), 0, "<f4", points * count)
        positions = _positions(file, count) if count > 1 else None
    laser_per_cm = file.hdr.laser_wavenumber
    return build_spectra(
        array_at(axis, 8, "<f4", points),
        values.reshape(count, points),
        _X_AXES.get(fields_at(axis, 4, "<I")[0], labels.UNSTATED),
        YAxis("intensity"),
        "raman",
        metadata={"laser_nm": 1e7 / laser_per_cm} if 1e3 < laser_per_cm < 1e5 else {},
        own_metadata=positions,
    )


def _blocks(stream: Any, size: int) -> dict[int, WdfBlock]:
    """The first block of each kind. The library's own search never ends on a length of zero."""
    blocks: dict[int, WdfBlock] = {}
    offset = _HEADER_BYTES
    while offset < size:
        check_within(size, offset, _BLOCK_HEADER_BYTES)
        stream.seek(offset)
        block = WdfBlock.fromstream(stream)
        if block.size < _BLOCK_HEADER_BYTES:
            raise damaged(f"the block at byte {offset:,} has no length")
        check_within(size, offset, block.size)
        blocks.setdefault(block.id, block)
        offset += block.size
    return blocks


def _content(stream: BinaryIO, blocks: dict[int, WdfBlock], identifier: int) -> bytes:
    if identifier not in blocks:
        raise damaged("its axis or its values are missing")
    stream.seek(blocks[identifier].position + _BLOCK_HEADER_BYTES)
    return stream.read(blocks[identifier].size - _BLOCK_HEADER_BYTES)


def _positions(file: Wdf, count: int) -> list[dict[str, Any]]:
    """Where on the stage each spectrum was taken, if the file says."""
    positions: list[dict[str, Any]] = [{} for _ in range(count)]
    with suppress(EOFError, ValueError):
        origins = file.origins
        for name, kind in _POSITIONS.items():
            if kind in origins:
                for position, value in zip(positions, origins[kind][:count], strict=False):
                    position[name] = value
    return positions
