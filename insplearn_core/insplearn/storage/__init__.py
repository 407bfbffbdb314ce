"""The model file: a zip of JSON and arrays, with the fitted estimators as a cache."""

from insplearn.storage.model_file import load_model, save_model

__all__ = ["load_model", "save_model"]
