"""The units of astropy's quantities and table columns. astropy is imported only for those."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class GravityUnits:
    """What `gravity` computes with. Without units, the results stay plain arrays."""

    G: float
    softening_scale: float = 1.0
    length: Any = None
    potential: Any = None

    def attach(self, acceleration: Any, potential: Any) -> tuple[Any, Any]:
        if self.potential is None:
            return acceleration, potential
        return acceleration << self.potential / self.length, potential << self.potential


def length_scale(name: str, values: Any, length: Any, *, needs_unit: bool = False) -> float:
    """The factor that brings them to `length`, the unit of the positions."""
    unit = getattr(values, "unit", None)
    if unit is not None and length is None:
        raise ValueError(f"{name} has a unit, and position has none")
    if unit is None and length is not None and needs_unit:
        raise ValueError(f"position has a unit, and {name} has none")
    return 1.0 if unit is None else float(unit.to(length))


def gravity_units(mass: Any, position: Any, softening: Any, G: Any) -> GravityUnits:
    """Velocities are in km/s. A G that is a plain number takes the values as they stand."""
    mass_unit, length, G_unit = (getattr(value, "unit", None) for value in (mass, position, G))
    scale = length_scale("softening", softening, length)
    if G is not None and G_unit is None:
        return GravityUnits(float(G), scale)
    if mass_unit is None and length is None and G is None:
        return GravityUnits(1.0)
    if mass_unit is None or length is None:
        raise ValueError("give both mass and position a unit, or give G as a plain number")

    from astropy import constants, units

    if not (mass_unit.is_equivalent(units.kg) and length.is_equivalent(units.m)):
        raise ValueError(f"'{mass_unit}' and '{length}' are not units of mass and length")
    potential = (units.km / units.s) ** 2
    value = (constants.G if G is None else G).to_value(potential * length / mass_unit)
    return GravityUnits(float(value), scale, length, potential)
