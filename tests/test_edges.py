"""Graphs as people label and save them, and the rows that name their vertices."""

import json
import random
import re
import shlex
import warnings

import brute
import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import expressive
from expressive import ExpressiveError, Network
from expressive.errors import Notice
from expressive.inputs.flags import command_line, typed_rows
from expressive.inputs.partition import read_rows
from expressive.views.explorer.settings import network_settings, read_network

pytestmark = pytest.mark.filterwarnings("ignore::expressive.errors.Notice")

GNN = {"kind": "gnn", "templates": 2, "channels": 2, "pooling": "product"}
FLAGS = "--kind gnn --templates 2 --channels 2 --pooling product"
PAW = [[0, 1], [0, 2], [1, 2], [2, 3]]


@pytest.fixture
def saved(tmp_path):
    def save(text, name="edges.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


def told(edges, **keys):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", Notice)
        Network(**GNN, edges=edges, **keys)
    return " ".join(str(each.message) for each in caught)


def test_labels_that_spell_numbers_go_in_numeric_order():
    matching = [[0, 4], [1, 5], [2, 6], [3, 7]]
    graph = nx.parse_edgelist(f"{one} {other}" for one, other in matching)
    net = Network(**GNN, layers=2, edges=graph)
    assert net["edges"] == matching and told(graph) == ""
    found = expressive.rank(net, [0, 1, 2, 3])
    assert found.lower == brute.rank(net, brute.random_weights(random.Random(0), net), (0, 1, 2, 3)) == 16
    assert Network(**GNN, edges=nx.path_graph(["10", 9, "-1", 2.0])).labels == (
        "-1",
        "2.0",
        "9",
        "10",
    )


def test_any_other_numbering_is_shown_once(saved, cli):
    assert "'c' is 0, 'a' is 1, 'b' is 2" in told(nx.path_graph("cab"))
    assert "'1' is 0, '2' is 1" in told(nx.path_graph([2, 1]))
    warnings.simplefilter("always", Notice)
    path = saved("from,to\nCy,Ann\nAnn,Bo\n")
    found = cli(f"rank {FLAGS} --rows Bo,Cy --json --edges", path)
    assert (found.json["vertices"], found.json["rows"]) == (["Cy", "Ann", "Bo"], [0, 2])
    for outcome in (found, cli(f"verify rank>=0 {FLAGS} --layers 1..2 --edges", path)):
        assert outcome.status == 0 and outcome.err.count("'Cy' is 0, 'Ann' is 1, 'Bo' is 2") == 1


def test_a_certificate_has_no_labels():
    certificate = expressive.rank(GNN, ["Ann"], edges=nx.path_graph(["Cy", "Ann", "Bo"])).certificate()
    assert certificate == expressive.rank(GNN, [1], edges="0-1,1-2").certificate()
    assert "Ann" not in json.dumps(certificate) and expressive.check(certificate)


def test_equal_networks_keep_their_own_labels():
    for labels in ("abc", "bca", "cab"):
        assert expressive.rank(GNN, "a", edges=nx.path_graph(labels)).rows == (labels.index("a"),)


@pytest.mark.parametrize(
    ("labels", "rows", "expected"),
    [
        ("cab", "b, c", (0, 2)),
        ("cab", {"b", "a"}, (1, 2)),
        ("cab", "0,2", (0, 2)),
        ("cab", [True, False, False], (0,)),
        (["Doe, J", "x"], '"Doe, J"', (0,)),
        (["Doe, J", "x"], ["Doe, J"], (0,)),
        (["x", "even-odd"], "even-odd", (0,)),
        (["x", "even-odd"], "labels:even-odd", (1,)),
        ([(0, 0), (0, 1), (1, 1)], [(0, 1), (1, 1)], (1, 2)),
        ([30, 10, 20], [30, 20], (1, 2)),
        ([30, 10, 20], "10", (0,)),
        ([30, 10, 20], "0,1", (0, 1)),
        (["00", "01", "10", "11"], "01,11", (1, 3)),
        ([1, 2, 3], "labels:1,2", (0, 1)),
        ([1, 2, 3], "patches:1,2", (1, 2)),
        ([1, 2, 3], ["1", "2"], (0, 1)),
        ([0, 1, 2], "labels:2", (2,)),
    ],
)
def test_rows_may_name_labels(labels, rows, expected):
    assert read_rows(Network(**GNN, edges=nx.path_graph(labels)), rows) == expected


@pytest.mark.parametrize(
    ("labels", "rows", "cause"),
    [
        ([1, 2, 3], "1,2", "Write labels:1,2 or patches:1,2"),
        ([1, 2, 3], [1], "Write labels:1 or patches:1"),
        (["alice", "bob"], "bob,alicia", "'alicia'. Did you mean 'alice'"),
        (["alice", "bob"], ["bob", "zed"], "unknown vertex 'zed'"),
        (["alice", "bob"], "bob,bob", "'bob' is given twice"),
    ],
)
def test_doubtful_labels_in_rows_are_refused(labels, rows, cause):
    with pytest.raises(ExpressiveError, match=cause):
        read_rows(Network(**GNN, edges=nx.path_graph(labels)), rows)


def random_graph(rng):
    """Often with vertices that have no edge, and under labels of some kind in a shuffled order."""
    size = rng.randint(1, 6)
    words = ["a b", "it's", 'q"', "x,y", "é", "#1", "a.csv", "7"]
    pool = rng.choice([range(size), range(1, size + 1), range(-3, 40), words, [(0, k) for k in range(6)]])
    labels = rng.sample(pool, size)
    graph = nx.empty_graph(map(str, labels) if rng.random() < 0.3 else labels)
    graph.add_edges_from(pair for pair in list(nx.non_edges(graph)) if rng.random() < 0.3)
    return graph


def test_a_graph_survives_every_way_of_writing_its_network(tmp_path, cli):
    rng = random.Random(0)
    for _ in range(60):
        graph = random_graph(rng)
        net = Network(**GNN, edges=graph)
        number = {vertex: read_rows(net, [str(vertex)])[0] for vertex in graph}
        assert sorted(number.values()) == list(range(net.size))
        assert net["edges"] == sorted(sorted([number[one], number[other]]) for one, other in graph.edges)
        (tmp_path / "net.json").write_text(json.dumps(net.said))
        for copy in (
            net.replace(layers=2).replace(layers=None),
            Network.load(tmp_path / "net.json"),
            read_network(network_settings(net)),
            eval(repr(net)),
        ):
            assert (copy, copy.said, copy.labels) == (net, net.said, net.labels)
        assert net.replace(edges="0-1").size == 2
        rows = brute.random_rows(rng, net)
        found = cli(
            "rank --json", *shlex.split(command_line("rank", net, {"rows": typed_rows(net, rows)}))[2:]
        )
        assert (found.json["network"], found.json["rows"]) == (net.describe(), list(rows))
        assert tuple(found.json.get("vertices", ())) == net.labels


@pytest.mark.parametrize("edges", ["1-2,2-3,3-4", "2-5,5-6", "1-2,4-4"])
@pytest.mark.parametrize("patches", [None, 1])
def test_each_piece_of_advice_for_a_list_without_vertex_0_works(edges, patches):
    with pytest.raises(ExpressiveError, match="no edge has vertex 0") as refusal:
        Network(**GNN, edges=edges, patches=patches)
    sizes = list(map(int, re.findall(r"patches (\d+)", str(refusal.value))))
    nets = [Network(**GNN, edges=edges, patches=size) for size in sizes]
    assert len(sizes) >= 2 and [nets[0].replace(patches=size) for size in sizes] == nets


def test_patches_tell_how_a_list_without_vertex_0_is_numbered():
    expected = {3: [[0, 1], [1, 2]], 6: [[1, 4], [4, 5]], 7: [[2, 5], [5, 6]]}
    assert {size: Network(**GNN, edges="2-5,5-6", patches=size)["edges"] for size in expected} == expected
    assert "'1' is 0" in told("1-2,2-3", patches=3)


@pytest.mark.parametrize(
    "text",
    [
        "0 1 0.5\n0 2 1\n1 2 -3\n2 3 1e-3\n",
        "0 1 {'weight': 4}\n0 2 {}\n1 2 {'a': '#', 'b': 2}\n2 3 {} # last\n",
        "0,1,{'weight': 4, 'b': 1}\n0,2,{}\n1,2,{}\n2,3,{}\n",
        "0;1;0,5\n0;2;1,5\n1;2;2\n2;3;1\n",
        ",source,target\n0,0,1\n1,0,2\n2,1,2\n3,2,3\n",
        ",0,1\n0,0,1\n1,0,2\n2,1,2\n3,2,3\n",
        '"","V1","V2"\n"1",0,1\n"2",0,2\n"3",1,2\n"4",2,3\n',
        "Id,Weight,Source,Target,Type\n7,2,0,1,Undirected\n8,,0,2,\n9,2,1,2,x\n5,1,2,3,x\n",
        "u,v,weight\n0,1,2\n1,2,2\n2,3,2\n2,0,1\n",
        '"0","1"\n"0","2"\n\'1\',\'2\'\n2, 3\n',
        "0.0,1.0\n0E+00,2.0\n1.0,2.0\n2.000000000000000000e+00,3.000000000000000000e+00\n",
        "\ufeffFirst node,Second node\r\n0,1\r\n0,2\r\n1,2\r\n2,3\r\n,\r\n",
        "My graph,\n,\nSource Node,Target Node\n0,1\n0,2\n1,2\n2,3\n",
        "# Nodes: 4 Edges: 4\n#FromNodeId\tToNodeId\n0\t1\n0  2#note\n#0 3\n1-2\n(2, 3)\n",
        "source,target\n4,4\n0,1\n0,2\n1,2\n2,3\n",
    ],
)
def test_edge_files_as_people_save_them(saved, text):
    assert Network(**GNN, edges=saved(text))["edges"] == PAW


@pytest.mark.parametrize(
    "text",
    [
        "New York,Rome\nNew York,C\nRome,C\nC,D\n",
        '"New York" Rome 2\n"New York" C 1\nRome C 1\nC D 1\n',
        '# cities\n\tfrom\tto\n0\tNew York\tRome\n1\tNew York\t"#C"\n2\tRome\t"#C"\n3\t"#C"\tD\n',
    ],
)
def test_an_edge_file_may_have_labels(saved, text):
    net = Network(**GNN, edges=saved(text))
    assert net["edges"] == PAW and net.labels[:2] == ("New York", "Rome")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,1\n#N/A,2\n", "line 2: .*spreadsheet's error"),
        ("0 1\n2 #REF!\n", "line 2: .*spreadsheet's error"),
        ("#NV;2\n0;1\n", "line 1: .*spreadsheet's error"),
        ("4 3\n0 1\n1 2\n2 3\n", "line 1: .*count 4 vertices and 3 edges"),
        ("3 2\n1 2\n2 3\n", "line 1: .*count 3 vertices and 2 edges"),
        ("5 5 2\n1 2\n2 3\n", "line 1: .*count 5 vertices and 2 edges"),
        ("4\n0 1\n1 2\n", "line 1: an edge is two vertices"),
        (",2,5\n0,1,4\n0,2,4\n", "line 1: an edge is two vertices"),
        ("0,1\n,2\n", "line 2: an edge is two vertices"),
        ("0,1\n1,2\nThe end\n", "line 3: an edge is two vertices"),
        ("x,2\n0,1\n", "line 1: 'x' is no number"),
        ("0,1\n1,2\nTotal,2\n", "line 3: 'Total' is no number"),
        ("0,1\n1,2.5\n", "line 2: .*'2.5'"),
        ("0,1\n1,-1\n", "line 2: .*'-1'"),
        ("0,0,1\n1,1,2\n", "names the columns"),
        ("0,2,1\n1,0,2\n", "names the columns"),
        ("0 1 1\n1 0 0\n1 0 0\n", "names the columns"),
        ("0 1 2\n1 2\n", "names the columns"),
        ("year,a,b\n1999,0,1\n", "names the columns"),
        ('"from" "to"\n"1" 0 1\n"2" 0 2\n', "names the columns"),
        ("person,friend\nann,bo\n", "line 1: .*an edge or the names of the columns"),
        ("ann,bo\n#cy,bo\nbo,di\n", "line 2: the # may start a comment"),
        ("ann,bo\nbo,NA\n", "line 2: an edge is two vertices"),
        ("cy\nann,bo\nbo,di\n", "line 1: an edge is two vertices"),
    ],
)
def test_a_doubtful_edge_file_is_refused_with_its_line(saved, text, cause):
    with pytest.raises(ExpressiveError, match=f"edges.csv: .*{cause}"):
        Network(**GNN, edges=saved(text))


def test_the_user_is_told_what_a_file_leaves_out_or_adds(saved):
    assert "Weights on the edges are left out" in told(saved("0 1 0.5\n"))
    assert "Weights on the edges are left out" in told(saved("0 1 {'weight': 4}\n"))
    assert "has the number 2" in told(saved("0 1\n1 5\n"))
    assert "has no edges" in told(saved("source,target\n"), patches=2)
    assert "'Ann' and 'ANN.' are two vertices" in told(saved("from,to\nAnn,Bo\nBo,ANN.\n"))
    assert told(saved("0 1 {}\n1 2 {}\n")) == ""


def write_with_numpy(graph, path):
    np.savetxt(path, list(graph.edges), delimiter=",", header="an edge on each line")


def write_as_json(graph, path):
    path.write_text(json.dumps(list(graph.edges)))


@pytest.mark.parametrize(
    ("write", "name"),
    [
        (nx.write_edgelist, "g.txt"),
        (nx.write_weighted_edgelist, "g.txt"),
        (nx.write_adjlist, "g.adjlist"),
        (nx.write_gml, "g.gml"),
        (nx.write_graphml, "g.graphml"),
        (write_with_numpy, "g.csv"),
        (write_as_json, "g.json"),
    ],
)
def test_what_a_library_writes_reads_back(tmp_path, write, name):
    for graph in (nx.path_graph(5), nx.cycle_graph(3), nx.star_graph(4), nx.karate_club_graph()):
        nx.set_edge_attributes(graph, 4, "weight")
        write(graph, tmp_path / name)
        assert Network(**GNN, edges=tmp_path / name)["edges"] == sorted(map(sorted, graph.edges))


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*"012a,,; \t\n\n\"'#{}[]-.", "source", "target", "\0", "²"]), max_size=14),
    st.sampled_from(["e.csv", "e.csv", "e.json", "e.gml", "e.graphml", "e.adjlist"]),
)
def test_fuzzed_edges_raise_only_our_error(tmp_path_factory, pieces, name):
    text, path = "".join(pieces), tmp_path_factory.getbasetemp() / name
    path.write_text(text, "utf-8")
    for read in (
        lambda: Network(**GNN, edges=path),
        lambda: Network(**GNN, edges=text),
        lambda: read_rows(Network(**GNN, edges=nx.path_graph(["a", 1, 2])), text),
    ):
        try:
            read()
        except ExpressiveError as fault:
            assert 0 < len(str(fault)) < 600
