"""Each result in words. The files group the commands, and only the one that is needed is loaded.

A file imports for its annotations alone whatever would slow down the start of its other commands.
"""

# For the name of each class of result, the file and the function that word it.
SUMMARIES = {
    "Analysis": "overview:of_analysis",
    "ModelAnalysis": "overview:of_model_analysis",
    "Comparison": "overview:of_comparison",
    "Decomposition": "overview:of_decomposition",
    "OperatorLaws": "overview:of_operator",
    "Rank": "ranks:of_rank",
    "EnclosedRank": "ranks:of_enclosed_rank",
    "TensorRank": "ranks:of_tensor_rank",
    "TemplateRank": "ranks:of_template_rank",
    "Allocation": "ranks:of_allocation",
    "Survey": "ranks:of_survey",
    "Spectrum": "ranks:of_spectrum",
    "ModelSpectrum": "ranks:of_model_spectrum",
    "Depth": "depth:of_depth",
    "Counterexample": "depth:of_counterexample",
    "Containment": "depth:of_containment",
    "Universality": "functions:of_universality",
    "Realization": "functions:of_realization",
    "Widths": "functions:of_widths",
    "Dimension": "functions:of_dimension",
    "Verification": "claims:of_verification",
    "Catalogue": "claims:of_catalogue",
    "RankFormula": "claims:of_formula",
    "Check": "certificates:of_check",
    "Model": "models:of_model",
    "Export": "models:of_export",
}
