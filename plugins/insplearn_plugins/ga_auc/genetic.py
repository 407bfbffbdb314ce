"""The genetic algorithm. A candidate is one row of ascending bin edges a channel, from 0 to 1."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field

from insplearn.data import Array

Share = Annotated[float, Field(ge=0, le=1)]


class Breeding(BaseModel):
    """How each generation is made. What elites and offspring leave is filled by newcomers."""

    population: int = Field(ge=4, le=10_000)
    generations: int = Field(ge=1, le=10_000)
    elite_share: Share
    offspring_share: Share
    tournament: int = Field(ge=1)
    crossover: Share
    mutation: Share


@dataclass(frozen=True)
class Limits:
    """Per channel, as shares of its range."""

    n_edges: int
    min_width: Array
    mutation_range: Array


@dataclass(frozen=True)
class Evolution:
    """The last generation, fittest first, and the best fitness of each generation."""

    population: Array
    history: Array
    evaluations: int


def evolve(
    fitness_of: Callable[[Array], Array],
    breeding: Breeding,
    limits: Limits,
    rng: np.random.Generator,
    advance: Callable[[], None],
) -> Evolution:
    """Minimise `fitness_of`, which scores a stack of candidates. None is scored twice."""
    n_elites = max(1, round(breeding.elite_share * breeding.population))
    n_offspring = round(breeding.offspring_share * breeding.population)
    n_offspring = min(n_offspring, breeding.population - n_elites)
    known: dict[bytes, float] = {}
    history = []
    population = random_candidates(breeding.population, limits, rng)
    for generation in range(breeding.generations):
        if generation:
            newcomers = random_candidates(breeding.population - n_elites - n_offspring, limits, rng)
            offspring = _offspring(population, n_offspring, breeding, limits, rng)
            population = np.concatenate([population[:n_elites], offspring, newcomers])
        keys = [candidate.tobytes() for candidate in population]
        fresh = {key: row for row, key in enumerate(keys) if key not in known}
        if fresh:
            known.update(zip(fresh, fitness_of(population[list(fresh.values())]), strict=True))
        fitness = np.array([known[key] for key in keys])
        population = population[np.argsort(fitness, kind="stable")]
        history.append(fitness.min())
        advance()
    return Evolution(population, np.array(history), len(known))


def spaced(edges: Array, min_width: Array) -> Array:
    """Edges sorted into [0, 1], and pushed apart only where a bin is too narrow."""
    edges = np.sort(np.clip(edges, 0, 1), axis=-1)
    for edge in range(1, edges.shape[-1]):
        edges[..., edge] = np.maximum(edges[..., edge], edges[..., edge - 1] + min_width)
    ceilings = 1 - min_width[:, None] * np.arange(edges.shape[-1])[::-1]
    return np.minimum(edges, ceilings)


def random_candidates(count: int, limits: Limits, rng: np.random.Generator) -> Array:
    return spaced(rng.random((count, len(limits.min_width), limits.n_edges)), limits.min_width)


def _offspring(
    ranked: Array, count: int, breeding: Breeding, limits: Limits, rng: np.random.Generator
) -> Array:
    # The population is sorted, so a tournament's winner is its lowest row number.
    winners = rng.integers(len(ranked), size=(2, count, breeding.tournament)).min(axis=2)
    mothers, fathers = ranked[winners]
    cuts = rng.integers(1, limits.n_edges, size=(count, ranked.shape[1], 1))
    is_crossed = rng.random((count, 1, 1)) < breeding.crossover
    children = np.where(is_crossed & (np.arange(limits.n_edges) >= cuts), fathers, mothers)
    is_mutated = rng.random(children.shape) < breeding.mutation
    nudges = rng.uniform(-1, 1, children.shape) * limits.mutation_range[:, None]
    return spaced(children + is_mutated * nudges, limits.min_width)
