"""Schedules a SCoP with islpy and prints its loops.

scopkit export examples/matmul.ll --to isl --expand-scalars | python3 examples/reschedule.py
"""

import argparse

import islpy as isl
import yaml


def dependences(model: dict[str, str]) -> isl.UnionMap:
    """Every pair of instances whose order a schedule must keep."""
    reads = isl.UnionMap(model["reads"])
    writes = isl.UnionMap(model["may_writes"])

    def flow(sinks: isl.UnionMap, sources: isl.UnionMap) -> isl.UnionMap:
        # Only a must-write is sure to hide the accesses before it.
        accesses = (
            isl.UnionAccessInfo.from_sink(sinks)
            .set_may_source(sources)
            .set_kill(isl.UnionMap(model["must_writes"]))
            .set_schedule(isl.Schedule(model["schedule"]))
        )
        return accesses.compute_flow().get_may_dependence()

    return flow(reads, writes).union(flow(writes, reads.union(writes)))


def main() -> None:
    parser = argparse.ArgumentParser(description="Schedules a SCoP with islpy and prints its loops.")
    parser.add_argument("file", nargs="?", default=0, help="from `scopkit export --to isl` (default: standard input)")
    with open(parser.parse_args().file, encoding="utf-8") as file:
        model: dict[str, str] = yaml.safe_load(file)

    domain = isl.UnionSet(model["domain"])
    # Unbounded, the scheduler can take very long on loops of constant size.
    isl.DEFAULT_CONTEXT.set_schedule_max_coefficient(20)
    isl.DEFAULT_CONTEXT.set_schedule_max_constant_term(20)
    order = dependences(model)
    constraints = isl.ScheduleConstraints.on_domain(domain)
    schedule = constraints.set_validity(order).set_proximity(order).set_coincidence(order).compute_schedule()

    valid = isl.Set(model["context"]).intersect(isl.Set(model["assumptions"]))
    print(f"// For parameters in {valid}")
    print(isl.AstBuild.from_context(valid).node_from_schedule(schedule).to_C_str(), end="")


if __name__ == "__main__":
    main()
