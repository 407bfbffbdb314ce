"""Registers the simulation as a data source."""

from insplearn import DataSource, hookimpl

MARKER = "simulated-dimers.npz"


@hookimpl
def insplearn_data_sources() -> list[DataSource]:
    return [
        DataSource(
            "simulation",
            "insplearn_sim.source:SimulationFolder",
            "Spectra, couplings and descriptors of the dimers from `insplearn simulate`.",
            marker=MARKER,
        ),
        DataSource(
            "pedot-dimers",
            "insplearn_sim.source:PedotDimers",
            "Simulated spectra and couplings of PEDOT dimers from annealed PEDOT:PSS boxes.",
        ),
    ]
