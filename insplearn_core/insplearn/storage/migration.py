"""Brings the caches of formats 1 and 2, which name classes by their modules, up to date."""

import io
import re
import zipfile

_MOVED = {
    "insplearn.augmentation": "insplearn.recipes.augmentation",
    "insplearn.conventions": "insplearn.channels.common_terms",
    "insplearn.domain": "insplearn.model.domain",
    "insplearn.estimator": "insplearn.recipes.estimator",
    "insplearn.features": "insplearn.features.contract",
    "insplearn.inputs": "insplearn.recipes.input_columns",
    "insplearn.spectrum": "insplearn.data.spectrum",
    "insplearn.steps": "insplearn.recipes.steps",
}
_MODULE = re.compile(r'(?<="__module__": ")insplearn\.\w+(?=")')


def migrated(cache: bytes) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(cache)) as old, zipfile.ZipFile(buffer, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            if name == "schema.json":
                content = _MODULE.sub(lambda m: _MOVED.get(m[0], m[0]), content.decode()).encode()
            new.writestr(name, content)
    return buffer.getvalue()
