"""The types of the public functions' arguments."""

from collections.abc import Callable, Collection, Mapping
from typing import Annotated

from numpy.typing import ArrayLike

from expressive.checker.graph.weights import Weights
from expressive.inputs.files import File
from expressive.inputs.keys import Keys as Keys, Operation as Operation, Sides as Sides
from expressive.inputs.network import Network
from expressive.interop.model import Model, OnnxModel as OnnxModel, TorchModule as TorchModule

ModelSource = Model | OnnxModel | TorchModule | File
NetworkSource = Network | Mapping[str, object] | ModelSource

# The row patches: a name such as "even-odd", their indices, a mask, or a file with a mask.
Partition = str | Collection[int] | Collection[Collection[int]] | File
WeightsSource = Weights | Mapping[str, object] | ModelSource

# The entries, a file with them, a function of one template for each patch, or a name such as "parity".
TensorSource = ArrayLike | File | Callable[..., object]
TemplatesSource = ArrayLike | File

# A pooling for a shallow rival, any network, or a number of layers.
Rival = Operation | NetworkSource | int

Saved = Annotated[File | None, "a file to write"]
