from .pairs import read_dimers as read_dimers
