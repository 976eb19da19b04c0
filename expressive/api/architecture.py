"""Questions about a model's architecture, answered only as far as its reading supports them."""

from expressive.analysis import depth, overview, universality
from expressive.analysis.rank import Rank
from expressive.analysis.up_to_factor import analysis_of_model, depth_of_model, universality_of_model
from expressive.api.inputs import output_row, scored_network
from expressive.checker.graph.graph import build
from expressive.inputs.network import Network
from expressive.inputs.partition import read_rows
from expressive.interop import answers
from expressive.interop.model import Model
from expressive.search.bounds import Effort


def model_rank(model: Model, rows: object, output: object, effort: Effort) -> Rank:
    row, chosen = output_row(model.network, output), read_rows(model.network, rows)
    if model.enclosure:
        return answers.enclosed_rank(model.enclosure, chosen, row, effort)
    net, _ = scored_network(model, row)
    return answers.network_rank(net.one_score(row), chosen, effort)


def model_universality(model: Model, effort: Effort) -> universality.Universality:
    if model.enclosure:
        return answers.enclosed_universality(model.enclosure, effort)
    net, scaled = scored_network(model)
    found = universality.universality(build(net), effort)
    return universality_of_model(found) if scaled else found


def model_depth(model: Model, rival: Network | str | None, rows: object, effort: Effort) -> depth.Depth:
    chosen = None if rows is None else read_rows(model.network, rows)
    if model.enclosure and model.enclosure.inner:
        return answers.inner_depth(model.enclosure.inner(0), rival, effort, chosen)
    net, scaled = scored_network(model)
    found = depth.depth_efficiency(build(net.one_score()), rival, effort, chosen)
    return depth_of_model(found) if scaled else found


def model_analysis(model: Model, effort: Effort) -> answers.ModelAnalysis:
    if model.enclosure:
        found = answers.enclosed_analysis(model.enclosure, effort)
    else:
        net, scaled = scored_network(model)
        found = overview.analyze(build(net), effort)
        found = analysis_of_model(found) if scaled else found
    return answers.ModelAnalysis(found.network, found.universality, found.depth, found.ranks, model)
