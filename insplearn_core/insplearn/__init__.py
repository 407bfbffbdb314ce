"""Turn cheap spectra into costly material properties, with an honest error.

Each folder's `__init__.pyi` lists its public names. They are imported on first use, so that a
plugin can declare itself at no cost.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
