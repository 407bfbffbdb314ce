import io

import numpy as np
import pytest

pytest.importorskip("openmm")
import openmm as mm
from openmm import app

from insplearn.runtime.errors import InputError
from insplearn_sim.forcefield.fitting import with_matched_bonds
from insplearn_sim.forcefield.gaff import atom_types, chain_terms, gaff_xml
from insplearn_sim.forcefield.system import (
    build_system,
    gas_phase_context,
    minimised,
    potential_kj_mol,
)
from insplearn_sim.jobs.runner import Runner
from insplearn_sim.materials.chains import coiled_positions, counterion_chain, polymer_chain


def with_chemistry(parameters, **changes):
    return parameters.model_copy(
        update={"chemistry": parameters.chemistry.model_copy(update=changes)}
    )


def stock_system(terms, types):
    """The same molecule through OpenMM's own reading of GAFF."""
    field = app.ForceField(io.StringIO(gaff_xml()))
    atoms = "".join(
        f'<Atom name="A{i}" type="{name}" charge="{charge}"/>'
        for i, (name, charge) in enumerate(zip(types, terms.charges, strict=True))
    )
    bonds = "".join(f'<Bond from="{a}" to="{b}"/>' for a, b in terms.chain.bonds)
    residue = f'<ForceField><Residues><Residue name="M">{atoms}{bonds}</Residue></Residues>'
    field.loadFile(io.StringIO(residue + "</ForceField>"))
    topology = app.Topology()
    owner = topology.addResidue("M", topology.addChain())
    elements = [app.Element.getByAtomicNumber(int(number)) for number in terms.chain.numbers]
    added = [topology.addAtom(f"A{i}", element, owner) for i, element in enumerate(elements)]
    for a, b in terms.chain.bonds:
        topology.addBond(added[a], added[b])
    return field.createSystem(topology, removeCMMotion=False)


def test_pss_has_the_energy_that_openmm_gives_it_from_gaff(parameters):
    plain, rng = with_chemistry(parameters, lennard_jones={}), np.random.default_rng(1)
    chain = counterion_chain(plain.chemistry, 3, 1, rng)
    terms = chain_terms(plain, chain)
    systems = build_system([terms]), stock_system(terms, atom_types(plain.chemistry, chain))
    positions = coiled_positions(chain, rng, 30) + rng.normal(0, 0.05, (len(chain), 3))
    for system in systems:  # Programs order an improper's atoms differently.
        force = next(f for f in system.getForces() if isinstance(f, mm.PeriodicTorsionForce))
        for index in range(force.getNumTorsions()):
            *atoms, order, phase, _ = force.getTorsionParameters(index)
            if not chain.molecule.GetBondBetweenAtoms(*atoms[:2]):
                force.setTorsionParameters(index, *atoms, order, phase, 0)
    ours, stock = (potential_kj_mol(gas_phase_context(system), positions) for system in systems)
    assert ours == pytest.approx(stock, abs=0.01)


def test_pedot_has_its_gaff_types(parameters):
    types = atom_types(parameters.chemistry, polymer_chain(parameters.chemistry, 2, 2))
    counts = dict(zip(*np.unique(types, return_counts=True), strict=True))
    assert counts == {"cc": 4, "cd": 4, "ss": 2, "os": 4, "c3": 4, "h1": 8, "h4": 2}


def test_a_missing_torsion_is_named_not_skipped(parameters):
    chain = polymer_chain(parameters.chemistry, 2, 2)
    with pytest.raises(InputError, match=r"no term for .*cc-cc-ss-cc"):
        chain_terms(with_chemistry(parameters, torsions=()), chain)


def test_a_missing_angle_is_named_not_skipped(parameters):
    types = (*parameters.chemistry.types, ("[SX4]", "s6"))
    chain = counterion_chain(parameters.chemistry, 2, 1, np.random.default_rng(0))
    with pytest.raises(InputError, match="no term for ca-s6-oh"):
        chain_terms(with_chemistry(parameters, types=types), chain)


def test_an_atom_without_a_type_is_named(parameters):
    untyped = with_chemistry(parameters, types=parameters.chemistry.types[1:])
    with pytest.raises(InputError, match="no pattern types the C atom"):
        chain_terms(untyped, polymer_chain(parameters.chemistry, 2, 2))


def test_the_dication_relaxes_to_a_quinoid_backbone(parameters, tmp_path):
    chain = polymer_chain(parameters.chemistry, 8, 2)
    with Runner(tmp_path, workers=1) as runner:
        parameters = with_matched_bonds(parameters, chain, runner)
    start = parameters.geometry_of(chain)
    relaxed = minimised(gas_phase_context(build_system([chain_terms(parameters, chain)])), start)

    def lengths(positions, smarts):
        pairs = sorted(pair for pair in chain.matches(smarts) if pair[0] < pair[1])
        return np.array([chain.atoms(positions).get_distance(*pair) for pair in pairs])

    assert lengths(relaxed, "c~c") == pytest.approx(lengths(start, "c~c"), abs=0.003)
    # In the middle of the chain, the bond between rings is shorter than a ring's own Cα-Cβ.
    assert lengths(relaxed, "c-c")[3] < np.median(lengths(relaxed, "[$(cs)]:c")[6:10])


def test_the_shipped_torsions_follow_their_scans(parameters):
    fits = [fit for fits in parameters.torsions.values() for fit in fits]
    assert len(fits) == 4
    assert all(fit.error_kj_mol < 0.1 * max(fit.scan_kj_mol) for fit in fits)
    neutral, dication = parameters.torsions["inter-ring"]
    assert dication.k_kj_mol[1] < 3 * neutral.k_kj_mol[1] < 0
