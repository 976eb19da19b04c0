from .analysis.allocation import Allocation as Allocation
from .analysis.check import Check as Check
from .analysis.contains import Containment as Containment
from .analysis.counterexample import Counterexample as Counterexample
from .analysis.decomposition import Decomposition as Decomposition
from .analysis.depth import Depth as Depth
from .analysis.dimension import Dimension as Dimension
from .analysis.operator import OperatorLaws as OperatorLaws
from .analysis.overview import Analysis as Analysis, Comparison as Comparison
from .analysis.rank import Rank as Rank, TemplateRank as TemplateRank, TensorRank as TensorRank
from .analysis.realization import Realization as Realization
from .analysis.result import Result as Result
from .analysis.spectrum import ModelSpectrum as ModelSpectrum, Spectrum as Spectrum
from .analysis.survey import Survey as Survey
from .analysis.universality import Universality as Universality
from .analysis.widths import Widths as Widths
from .api.certificates import check as check
from .api.claims import formula as formula, verify as verify
from .api.depth import (
    allocate as allocate,
    contains as contains,
    counterexample as counterexample,
    depth_efficiency as depth_efficiency,
)
from .api.export import to_onnx as to_onnx, to_torch as to_torch
from .api.functions import (
    dimension as dimension,
    realize as realize,
    universality as universality,
    widths as widths,
)
from .api.models import read_model as read_model
from .api.overview import analyze as analyze, compare as compare, decompose as decompose, operator as operator
from .api.ranks import rank as rank
from .api.sampling import spectrum as spectrum, survey as survey
from .api.visual import explore as explore, plot as plot
from .checker.graph.weights import Weights as Weights
from .claims.formula import RankFormula as RankFormula
from .claims.verification import Catalogue as Catalogue, Verification as Verification
from .errors import ExpressiveError as ExpressiveError, MachineError as MachineError, Notice as Notice
from .inputs.network import Network as Network
from .interop.model import Model as Model
from .views.explorer.widget import Explorer as Explorer
from .views.plots.canvas import Plot as Plot

__version__: str
