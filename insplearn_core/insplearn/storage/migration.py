"""Opens the skops archives of formats 1 and 2 as today's parts.

This is the one place that knows what those files called each class, and what they lacked.
"""

import io
import json
import re
import zipfile
from copy import deepcopy
from typing import Any

import numpy as np

from insplearn.storage import skops_cache
from insplearn.storage.parts import catalogue, name_of

Node = dict[str, Any]

# The classes of insplearn and its own plugins, with the parts that they are now.
_PARTS = dict(
    pair.split("=")
    for pair in """
    RecipeRegressor=recipe-model Inputs=inputs Convention=convention Preprocess=preprocess
    AddFeatures=add-features SelectFeatures=drop-columns FinalModel=final-model Grid=grid Band=band
    FunctionFeaturizer=function-features Assumption=assumption DomainCheck=domain
    _ChannelDomain=channel-domain _ShapeDomain=shape-domain _ConditionDomain=condition-domain
    SpectralEnsemble=weighted-average SpectralPls=one-member Viewer=viewer View=view Source=source
    StandIn=stand-in KernelMember=kernel-member Term=kernel-term Kernel=kernel Scaling=scaling
    TreeMember=tree-member Trees=trees Tuned=standardised TunedForest=standardised-forest
    GaussianProcess=matern-posterior GaAuc=binned-areas FixedAuc=binned-areas Integrator=integrator
    BayesianLinear=linear-posterior BayesianMlp=perceptron BayesianPcaMlp=pca-perceptron
    BayesianCnn=convolutional-network Posterior=weight-posterior Encoder=cell-encoder
    Curvatures=curvatures Flatten=flatten Crop=preprocessor:crop Resample=preprocessor:resample
    RamanShift=preprocessor:raman-shift Smooth=preprocessor:smooth SNV=preprocessor:snv
    Derivative=preprocessor:derivative MinMax=preprocessor:min-max MSC=preprocessor:msc
    EMSC=preprocessor:emsc AreaNormalise=preprocessor:area-normalise Baseline=preprocessor:baseline
    BandNormalise=preprocessor:band-normalise RemoveCosmicRays=preprocessor:cosmic-rays
    CorrectSeams=preprocessor:detector-seams RamanDefault=preprocessor:raman-default
    FtirDefault=preprocessor:ftir-default UvVisDefault=preprocessor:uvvis-default
    NirDefault=preprocessor:nir-default RamanPeaks=featurizer:raman-peaks
    FtirPeaks=featurizer:ftir-peaks UvVisPeaks=featurizer:uvvis-peaks Ratios=featurizer:ratios
    Products=featurizer:products FaintBands=featurizer:faint-bands
    VibronicFeatures=featurizer:vibronic FranckCondon=featurizer:franck-condon
    per_point_areas=featurizer:auc-per-point
    """.split()  # noqa: SIM905
)

# The fields that an old file may lack, with the values that make it predict as it did.
_LACKED: dict[str, dict[str, Any]] = {
    "recipe-model": {"augment": None, "random_state": 0},
    "inputs": {"is_mixed_": False, "scaled_over_": {}, "units_": {}},
    "grid": {"_jacobian": False},
    "channel-domain": {"noise_": np.inf, "sharpness_": [0, np.inf]},
    "weighted-average": {"plenty_": 1.0},
    "viewer": {"stand_ins_": {}, "assumptions_": []},
}

# Our classes inside an object that has no stable name stay with skops, which needs their modules.
_MOVED = {
    "insplearn.conventions": "insplearn.channels.common_terms",
    "insplearn.features": "insplearn.features.contract",
    "insplearn.spectrum": "insplearn.data.spectrum",
    "insplearn.steps": "insplearn.recipes.steps",
}
_MODULE = re.compile(r'(?<="__module__": ")insplearn\.\w+(?=")')
_ARRAY_FILE = re.compile(r'(?<="file": ")[^"]+')
_KEY_TYPES = {"str": str, "str_": str, "int": int, "int64": int, "float": float}


def migrate(cache: bytes) -> Any:
    """What an old `fitted.skops` holds. skops itself opens only the parts that are not ours."""
    with zipfile.ZipFile(io.BytesIO(cache)) as archive:
        skops_cache.check_size(archive)
        old = _OldCache(archive)
        fitted = old.value(old.schema)
    if old.has_used_skops:
        skops_cache.check_trees(fitted)
    return fitted


class _OldCache:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive, self.parts = archive, catalogue()
        self.schema = json.loads(archive.read("schema.json"))
        self.has_used_skops = False
        self._arrays: dict[str, Any] = {}

    def value(self, node: Node) -> Any:
        content: Any = node.get("content")
        match node["__loader__"], node["__class__"]:
            case "JsonNode", _:
                return json.loads(content)
            case "ListNode", "list":
                return [self.value(each) for each in content]
            case "TupleNode", "tuple":
                return tuple(self.value(each) for each in content)
            case "DictNode", "dict":
                kinds = [_KEY_TYPES.get(each["__class__"]) for each in node["key_types"]["content"]]
                if all(kinds):
                    pairs = zip(kinds, content.items(), strict=True)
                    return {kind(key): self.value(each) for kind, (key, each) in pairs if kind}
            case "NdArrayNode", kind if node["type"] == "numpy":
                if (file := node["file"]) not in self._arrays:
                    data = io.BytesIO(self.archive.read(file))
                    self._arrays[file] = np.load(data, allow_pickle=False)
                return self._arrays[file] if kind == "ndarray" else self._arrays[file][()]
            case "FunctionNode", _ if name := self._name(node):
                return self.parts.function(name.removeprefix("featurizer:"))
            case "ObjectNode", _ if name := self._name(node):
                return self.parts.assemble(name, 1, self._state(name, _attributes(node)))
        return self._by_skops(node)

    def _name(self, node: Node) -> str | None:
        module, name = node["__module__"], node["__class__"]
        if (module, name) == ("sklearn.pipeline", "Pipeline"):
            return "named-steps"
        if module.partition(".")[0] in ("insplearn", "insplearn_plugins"):
            return _PARTS.get(name)
        entry = self.parts.entry_at(f"{module}:{name}")
        return name_of(entry) if entry else None

    def _state(self, name: str, nodes: Node) -> dict[str, Any]:
        if name == "matern-posterior":
            nodes = _posterior_in(nodes)
        kept = self.parts.layouts[name].fields if name in self.parts.layouts else nodes
        state = deepcopy(_LACKED.get(name, {}))
        state |= {field: self.value(node) for field, node in nodes.items() if field in kept}
        if name == "viewer":  # Its keys held the names of a class and of its fields.
            scales = state["scales_"].items()
            state["scales_"] = {re.sub(r"^View|\w+=", "", key): each for key, each in scales}
            state["assumptions_"] = [each for each in state["assumptions_"] if not each.samples]
        return state

    def _by_skops(self, node: Node) -> Any:
        self.has_used_skops = True
        header = {key: self.schema[key] for key in ("protocol", "_skops_version")}
        text = _MODULE.sub(lambda found: _MOVED.get(found[0], found[0]), json.dumps(node | header))
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            archive.writestr("schema.json", text)
            for file in set(_ARRAY_FILE.findall(text)):
                archive.writestr(file, self.archive.read(file))
        return skops_cache.restore(buffer.getvalue())


def _attributes(node: Node) -> Node:
    return dict(node["content"]["content"])


def _posterior_in(nodes: Node) -> Node:
    """The Gaussian process held scikit-learn's own, a scaler, and a tree of kernels."""
    scaler, process = _attributes(nodes["scaler_"]), _attributes(nodes["process_"])
    kernel = _attributes(process["kernel_"])
    signal = _attributes(kernel["k1"])
    return {
        "x_mean_": scaler["mean_"],
        "x_scale_": scaler["scale_"],
        "y_mean_": process["_y_train_mean"],
        "y_scale_": process["_y_train_std"],
        "amplitude_": _attributes(signal["k1"])["constant_value"],
        "lengths_": _attributes(signal["k2"])["length_scale"],
        "noise_": _attributes(kernel["k2"])["noise_level"],
        "rows_": process["X_train_"],
        "alpha_": process["alpha_"],
        "cholesky_": process["L_"],
    }
