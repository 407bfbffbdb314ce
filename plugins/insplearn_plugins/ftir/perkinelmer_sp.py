"""PerkinElmer's binary SP, a tree of blocks that each start with an identifier and a length."""

from pathlib import Path

from insplearn import Spectrum
from insplearn_plugins.formats import labels
from insplearn_plugins.formats.binary import array_at, check_within, fields_at, read_bytes, text_of
from insplearn_plugins.formats.building import build_spectra, damaged, even_axis

_FIRST_BLOCK = 44
_DATA_SET = 120
_X_RANGE, _POINTS, _X_LABEL, _Y_LABEL, _VALUES, _ALIAS = 35698, 35701, 35703, 35704, 35708, 35713


def read(path: Path) -> list[Spectrum]:
    data = read_bytes(path)
    members = {}
    offset = _FIRST_BLOCK
    while offset < len(data) and not (_VALUES in members and len(data) - offset < 6):
        identifier, length = fields_at(data, offset, "<Hi")
        offset += 6
        check_within(len(data), offset, length)
        if identifier != _DATA_SET:  # The data set's members follow directly.
            members[identifier] = data[offset + 2 : offset + length]  # After a code for the type.
            offset += length
    if not {_X_RANGE, _POINTS, _VALUES} <= members.keys():
        raise damaged("its axis or its values are missing")
    x = even_axis(*fields_at(members[_X_RANGE], 0, "<dd"), *fields_at(members[_POINTS], 0, "<i"))
    (length,) = fields_at(members[_VALUES], 0, "<i")
    y = array_at(members[_VALUES], 4, "<f8", length // 8)
    x_label, y_label, name = (
        text_of(members.get(key, b"")[2:]) for key in (_X_LABEL, _Y_LABEL, _ALIAS)
    )
    x_axis = labels.x_axis(x_label)
    modality = labels.usual_modality(x_axis)
    return build_spectra(x, y, x_axis, labels.ordinate(y_label), modality, names=[name])
