"""A robot's closed loop, against the synthetic film source.

    python examples/robot_loop.py robot-run

Every film gets a spectrum, but only those that triage picks get the costly measurement. The sheet
is the whole state, so running it again carries the campaign on.
"""

import sys
from pathlib import Path

import pandas as pd

from insplearn_plugins.campaign import Campaign
from insplearn_plugins.example_data.films import expected_conductivity, make_films

SPACE = {
    "conditions": {
        "CB": {"min": 0, "max": 100, "step": 10},
        "DCB": {"min": 0, "max": 100, "step": 10},
        "TOL": {"min": 0, "max": 100, "step": 10},
        "annealing_temperature": {"min": 30, "max": 270, "step": 30},
    },
    "mixtures": [{"parts": ["CB", "DCB", "TOL"], "total": 100}],
}


class SyntheticRobot:
    """Replace these two methods with calls to real instruments."""

    def __init__(self, folder: Path) -> None:
        self.spectra = folder / "spectra"
        self.spectra.mkdir(parents=True, exist_ok=True)

    def make_and_scan(self, experiment: dict) -> None:
        spectrum = self._film(experiment)["postanneal"]
        table = pd.DataFrame({"Wavelength (nm)": spectrum.x, "Absorbance": spectrum.y})
        table.to_csv(self.spectra / f"{experiment['sample']}_postanneal.csv", index=False)

    def measure(self, experiment: dict) -> float:
        return self._film(experiment)["conductivity"]

    def _film(self, experiment: dict) -> pd.Series:
        number = int(experiment["sample"].removeprefix("S"))
        return make_films(pd.DataFrame([experiment]), first_number=number).iloc[0]


def run(folder: Path, batches: tuple[int, ...] = (16, 8, 8, 8)) -> Campaign:
    robot = SyntheticRobot(folder)
    campaign = Campaign(folder / "samples.csv", SPACE, "conductivity")
    for size in batches:
        for experiment in campaign.ask(size).to_dict("records"):
            robot.make_and_scan(experiment)
        decisions = campaign.triage(measure_minutes=10, other_minutes=20)
        print(decisions.verdict)
        sheet = pd.read_csv(campaign.sheet)
        chosen = sheet[sheet["sample"].isin(decisions.samples("measure"))].to_dict("records")
        campaign.tell([{"sample": f["sample"], "conductivity": robot.measure(f)} for f in chosen])
    return campaign


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "robot-run")
    found = run(folder).report(folder / "campaign.html", overwrite=True)
    print(found.headline)
    truth = expected_conductivity(pd.DataFrame(found.best_so_far()))[0]
    print(f"Synthetic films made that way average {truth:.1f} S/cm.")
