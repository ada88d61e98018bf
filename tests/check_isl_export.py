"""Holds `export --to isl` against the JSON of `deps`, with islpy. Both come on standard input."""

import json
import sys
from collections.abc import Iterable
from typing import Any

import islpy as isl
import yaml

KEYS = {"context", "assumptions", "domain", "reads", "must_writes", "may_writes", "schedule"}


def union(maps: Iterable[str]) -> isl.UnionMap:
    result = isl.UnionMap("{ }")
    for text in maps:
        result = result.union(isl.UnionMap(text))
    return result


def check(scop: dict[str, Any], original: dict[str, str], tiled: dict[str, str]) -> None:
    assert set(original) == set(tiled) == KEYS
    valid = isl.Set(original["context"]).intersect(isl.Set(original["assumptions"]))
    assert valid.is_equal(isl.Set(scop["context"]).intersect(isl.Set(scop["assumptions"])))
    domain = isl.UnionSet(original["domain"]).intersect_params(valid)
    modelled = isl.UnionSet("{ }")
    for statement in scop["statements"]:
        modelled = modelled.union(isl.UnionSet(statement["domain"]))
    assert domain.is_equal(modelled.intersect_params(valid))

    accesses = [access for statement in scop["statements"] for access in statement["accesses"]]
    for key, kind, needs_exact in [
        ("reads", "read", False),
        ("may_writes", "write", False),
        ("must_writes", "write", True),
    ]:
        expected = union(each["relation"] for each in accesses if each["kind"] == kind and each["exact"] >= needs_exact)
        assert (
            isl.UnionMap(original[key]).intersect_params(valid).is_equal(expected.intersect_domain_union_set(domain))
        ), key

    def order(times: isl.UnionMap) -> isl.UnionMap:
        times = times.intersect_domain_union_set(domain)
        return times.lex_lt_union_map(times)

    flat = union(statement["schedule"] for statement in scop["statements"])
    assert order(isl.Schedule(original["schedule"]).get_map()).is_equal(order(flat))
    dependences = union(scop["dependences"][kind] for kind in ["raw", "war", "waw"]).intersect_params(valid)
    assert dependences.is_subset(order(flat))
    assert dependences.is_subset(order(isl.Schedule(tiled["schedule"]).get_map()))


def main() -> None:
    given = json.load(sys.stdin)
    scops = [scop for file in given["report"]["files"] for each in file["functions"] for scop in each["scops"]]
    for scop, original, tiled in zip(scops, given["original"], given["tiled"], strict=True):
        check(scop, yaml.safe_load(original), yaml.safe_load(tiled))


if __name__ == "__main__":
    main()
