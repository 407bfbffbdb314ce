import numpy as np
import pytest

X = np.arange(400, 701, 10)


class Lab:
    """A folder of spectrum files. Each starts at its own level, by which a test knows it."""

    def __init__(self, folder):
        self.folder = folder

    def text(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def spectrum(self, name, *levels, header="", x=X):
        rows = [",".join(map(str, [v, *(k + (v - x[0]) / 1000 for k in levels)])) for v in x]
        return self.text(name, "\n".join([header, *rows]).lstrip())

    def sheet(self, samples, title="sample"):
        rows = [f"{sample},{i + 0.25}" for i, sample in enumerate(samples)]
        return self.text("sheet.csv", "\n".join([f"{title},yield", *rows]))

    @staticmethod
    def levels(data):
        return {
            channel: [s and round(s.y[0], 6) for s in data[channel]]
            for channel in data.having("channel")
        }


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)
