"""The pair force between particles or agents, from snapshots, with error bands.

    dX_i = −w Σ_j φ(r_ij) (X_i − X_j)/r_ij dt + √(2ν) dB_i          φ > 0 attracts

`fit` takes arrays, tables, AnnData objects and files. A `Sketch` takes frames from a running simulation.
"""

from ._agents import Compared, Drive, Estimate, ForceMap
from ._commands import Inspection, Warning, fit, inspect, merge, sketch
from ._curves import Alignment, Kernel, Propulsion
from ._fit import Fit
from ._native import VERSION, Error
from ._sketch import Sketch

__all__ = [
    "Alignment",
    "Compared",
    "Drive",
    "Error",
    "Estimate",
    "Fit",
    "ForceMap",
    "Inspection",
    "Kernel",
    "Propulsion",
    "Sketch",
    "Warning",
    "fit",
    "inspect",
    "merge",
    "sketch",
]
__version__: str = VERSION

# Pickles name classes by their module, and only this one is sure to stay.
for _class in (Alignment, Compared, Drive, Estimate, Fit, ForceMap, Inspection, Kernel, Propulsion, Sketch, Warning):
    _class.__module__ = __name__
