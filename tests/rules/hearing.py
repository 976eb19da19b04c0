"""Offer evidence of three origins to the networks of the pool, and judge every fact that a rule returns."""

import json
import warnings
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

import brute
import mutation

import expressive

from . import adapter, handmade, pool
from .judges import Court, Refuted
from .subject import WHOLE_ENTRIES

ORIGINS = ("harvested", "mutant", "handmade")
STRANGERS = 1  # For each rule, the items that a network gets from outside its clan.
MUTANTS = 4  # For each variety of a rule, of the items that the network's rule accepted.


@dataclass
class Record:
    """Items by rule and origin, judged facts by class, and a line for each fact that was refuted."""

    offered: Counter = field(default_factory=Counter)
    accepted: Counter = field(default_factory=Counter)
    judged: Counter = field(default_factory=Counter)
    facts: Counter = field(default_factory=Counter)
    refuted: list = field(default_factory=list)

    def judged_for(self, rule):
        return sum(self.judged[rule, origin] for origin in ORIGINS)


def hear(seeds, clan=pool.clan):
    record, library = Record(), defaultdict(lambda: defaultdict(list))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # A relative's key may change nothing.
        for seed in seeds:
            nets = clan(seed)
            _hear_clan(nets, library[nets[0].size, nets[0].templates], record)
    return record


def hear_close_calls():
    record = Record()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        for net, item in handmade.close_calls():
            Hearing(Court(net), record).offer([item], "handmade")
    return record


def _hear_clan(nets, shelf, record):
    """The shelf has, for each rule, what earlier clans with these patches and templates left."""
    courts = [Court(net) for net in nets]
    partitions = _partitions(courts[0])
    relatives = [[other for other in nets if other != net] for net in nets]
    harvests = [harvest(court, partitions, others) for court, others in zip(courts, relatives)]
    for court, others, own in zip(courts, relatives, harvests):
        hearing = Hearing(court, record)
        foreign = [item for items in harvests if items is not own for item in items]
        for items in shelf.values():
            foreign += court.rng.sample(items, min(len(items), STRANGERS))
        hearing.offer([*foreign, *own], "harvested")
        hearing.offer(handmade.items(court, partitions, others), "handmade")
        hearing.offer(list(_mutants(hearing.accepted, own, shelf, court.rng)), "mutant")
    for item in (item for items in harvests for item in items):
        shelf[adapter.rule_of(item)].append(item)


def _partitions(court):
    size = court.size
    halves = court.rng.choice([range(0, size, 2), range(size // 2)])
    return [list(halves), brute.random_rows(court.rng, court.net)]


def harvest(court, partitions, relatives):
    """The items in the analyzer's certificates for this network, those inside other items too."""
    net, weights = court.net, court.trials[court.rng.randrange(6)].weights
    questions = [lambda rows=rows: expressive.rank(net, rows, max_side=32) for rows in partitions]
    if court.entries <= WHOLE_ENTRIES:
        questions += [
            lambda: expressive.rank(net, partitions[0], weights),
            lambda: expressive.universality(net),
            lambda: expressive.counterexample(net),
        ]
    if court.entries <= WHOLE_ENTRIES and net.weight_bits == relatives[0].weight_bits:
        questions.append(lambda: expressive.depth_efficiency(net, relatives[0], rows=partitions[0]))
    if court.entries <= 32:
        questions += [lambda: expressive.dimension(net), lambda: expressive.widths(net, "palindrome")]
    items = []
    for question in questions:
        with suppress(expressive.ExpressiveError):  # The question does not fit, or stays undecided.
            certificate = json.loads(json.dumps(question().certificate()))
            items += filter(adapter.rule_of, mutation.parts(certificate))
    return items


def _mutants(accepted, own, shelf, rng):
    """The analyzer's evidence is the sharpest, so most mutants come from it."""
    for (rule, _), items in accepted.items():
        sharp = [item for item in items if any(item == other for other in own)]
        for _ in range(MUTANTS + MUTANTS * len(sharp[:2])):
            parent = rng.choice(sharp if sharp and rng.random() < 0.7 else items)
            yield mutation.random_mutant(parent, rng.choice(items + shelf[rule][-20:]), rng)


class Hearing:
    """The evidence that one network is offered."""

    def __init__(self, court, record):
        self.court, self.record = court, record
        self.seen, self.accepted = set(), defaultdict(list)

    def offer(self, items, origin):
        for item in items:
            text, rule = json.dumps(item), adapter.rule_of(item)
            if text in self.seen or rule not in adapter.RULE_NAMES:
                continue
            self.seen.add(text)
            self.record.offered[rule, origin] += 1
            if facts := adapter.derive(self.court.net, item):
                self.accepted[rule, adapter.variety_of(item)].append(item)
                self.record.accepted[rule, origin] += 1
                tested = [self._judge(fact, item) for fact in facts]
                self.record.judged[rule, origin] += any(tested)

    def _judge(self, fact, item):
        try:
            is_judged = self.court.judge(fact, item)
        except Refuted as fault:
            call = json.dumps({"network": self.court.keys, "item": item})
            self.record.refuted.append(f"{vars(fact)}, but {fault}:\n{call}")
            return True
        self.record.facts[fact.kind] += is_judged
        return is_judged
