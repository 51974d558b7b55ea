"""The pair force between particles or agents, from snapshots, with error bands.

    dX_i = −w Σ_j φ(r_ij) (X_i − X_j)/r_ij dt + √(2ν) dB_i          φ > 0 attracts

`fit` takes arrays, tables, atoms, generators of frames and files. A `Sketch` takes frames from a running simulation.
`simulate` runs a fit or a formula, `check` compares that with the data, and `predict` carries a frame to another time.
"""

from ._agents import Compared, Drive, Estimate, ForceMap
from ._commands import Inspection, fit, inspect, merge, sketch
from ._course import Banded, Landscape, Prediction, predict
from ._curves import Alignment, Kernel, Propulsion
from ._fit import Fit
from ._native import VERSION, Error
from ._simulate import Check, Comparison, check, simulate
from ._sketch import Sketch
from ._trajectory import Trajectory
from ._warning import Warning

__all__ = [
    "Alignment",
    "Banded",
    "Check",
    "Compared",
    "Comparison",
    "Drive",
    "Error",
    "Estimate",
    "Fit",
    "ForceMap",
    "Inspection",
    "Kernel",
    "Landscape",
    "Prediction",
    "Propulsion",
    "Sketch",
    "Trajectory",
    "Warning",
    "check",
    "fit",
    "inspect",
    "merge",
    "predict",
    "simulate",
    "sketch",
]
__version__: str = VERSION

# Pickles name classes by their module, and only this one is sure to stay.
for _name in __all__:
    if isinstance(_class := globals()[_name], type):
        _class.__module__ = __name__
