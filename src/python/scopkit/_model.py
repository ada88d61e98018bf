"""The parts of a model. Fields are named as the keys of the command's JSON, which the manual describes."""

import json
from dataclasses import asdict, dataclass, field
from typing import Literal, TypeAlias

from . import _native
from ._isl import islpy

DependenceKind: TypeAlias = Literal["raw", "war", "waw"]


@dataclass(frozen=True, kw_only=True)
class Location:
    """A place in the program's source. A relative `file` starts from `directory`. A `column` of 0 is unknown."""

    file: str
    line: int
    column: int
    directory: str = field(default="", repr=False)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True, kw_only=True)
class Expression:
    """A computation on entry to a SCoP, in LLVM's wrapping arithmetic."""

    op: str
    type: str
    value: int | None = None
    name: str | None = None
    args: "tuple[Expression, ...]" = ()

    def __str__(self) -> str:
        return _native.expression_text(json.dumps(asdict(self)))

    def __repr__(self) -> str:
        return f"<Expression {self}>"


@dataclass(frozen=True, kw_only=True)
class Parameter:
    """A value that stays fixed while a SCoP runs."""

    name: str
    value: Expression
    text: str | None = None


@dataclass(frozen=True, kw_only=True)
class Assumption:
    """One condition on the parameters that a model rests on, and the IR line that needs it."""

    condition: str
    reason: str
    line: int


@dataclass(frozen=True, kw_only=True)
class Rows:
    """Where an array's rows lie: element `A[i, j]` is at byte `pointers[i] + j * strides[0]`."""

    pointers: str
    strides: tuple[Expression, ...]


@dataclass(frozen=True, kw_only=True)
class Array:
    """An array or a scalar. Element `A[i, j]` is at byte `base + i * strides[0] + j * strides[1]`."""

    name: str
    element_type: str
    element_size: int
    sizes: tuple[str | None, ...]
    base: Expression | None
    strides: tuple[Expression, ...]
    rows: Rows | None = None
    escapes: bool = False
    lags_in: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Reduction:
    """Marks the accesses of an update such as `x += y`."""

    operator: str
    needs_reassociation: bool


@dataclass(frozen=True, kw_only=True)
class Access:
    """A read or a write at an IR line. One that is not `exact` may touch any of the related elements, or none."""

    kind: Literal["read", "write"]
    array: str
    exact: bool
    line: int
    source_line: int | None = None
    inlined_at: tuple[int, ...] = ()
    assumed_within_rows: bool = False
    reduction: Reduction | None = None
    _relation: str

    @property
    def relation(self) -> "islpy.Map":
        """From instances to elements. It is not cut to the statement's domain."""
        return islpy.Map(self._relation)


@dataclass(frozen=True, kw_only=True)
class Statement:
    """Instructions that run together, once for each point of a domain. `loops` has the headers of those around it."""

    name: str
    text: str | None = None
    """What it computes, as C in the model's names."""
    source: Location | None = None
    counters: dict[str, str] = field(default_factory=dict, repr=False, hash=False)
    """Each of the source's counters as a formula in its dimensions."""
    operations: dict[str, int] = field(default_factory=dict, repr=False, hash=False)
    """The operations on data of one instance, by LLVM opcode."""
    loops: tuple[str, ...] = field(repr=False)
    conditional: bool = field(default=False, repr=False)
    accesses: tuple[Access, ...] = field(repr=False)
    _domain: str
    _schedule: str = field(repr=False)

    @property
    def domain(self) -> "islpy.Set":
        return islpy.Set(self._domain)

    @property
    def schedule(self) -> "islpy.Map":
        """The original order, as a flat map."""
        return islpy.Map(self._schedule)


@dataclass(frozen=True, kw_only=True)
class Distance:
    """Inclusive bounds on one component of a distance vector, where they are constant."""

    min: int | None
    max: int | None


@dataclass(frozen=True, kw_only=True)
class Dependence:
    """The dependences from one access of the statement `source` to one of `sink`. Lines are those of the IR."""

    kind: DependenceKind
    array: str
    source: str
    source_line: int
    sink: str
    sink_line: int
    distance: tuple[Distance, ...]
    reduction: bool
    _relation: str = field(repr=False)

    @property
    def relation(self) -> "islpy.Map":
        return islpy.Map(self._relation)


@dataclass(frozen=True, kw_only=True)
class Reason:
    """An obstacle to modelling a loop. `scopkit explain` describes its `code`."""

    code: str
    message: str
    line: int
    source: Location | None = None
    remedy: str | None = None


@dataclass(frozen=True, kw_only=True)
class LoopReduction:
    """A reduction across the iterations of one loop."""

    array: str
    operator: str
    needs_reassociation: bool
    positions: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Blocker:
    """Why a loop is sequential."""

    cause: str
    message: str
    uncertain: bool = False
    assume: tuple[str, ...] = ()
    """The facts that would remove the obstacle, for the option of that name."""
    dependence: Dependence | None = field(default=None, repr=False)


@dataclass(frozen=True, kw_only=True)
class LoopVersion:
    """One of the loops that an optimiser made out of one source loop. They have the same `group`."""

    group: str
    kind: str


@dataclass(frozen=True, kw_only=True)
class Loop:
    """The verdict on one natural loop. `line` is that of its header in the IR, and `scop` an index in its function."""

    function: str
    source: Location | None = None
    written_in: str | None = field(default=None, repr=False)
    is_collapsed: bool = field(default=False, repr=False)
    status: Literal["affine", "approximated", "rejected"]
    parallelism: Literal["parallel", "reduction", "sequential"]
    openmp: str | None = None
    """A directive for the source as written. C++ and Fortran have one only with `opt_level=0`."""
    no_openmp_because: str | None = field(default=None, repr=False)
    conditions: tuple[str, ...] = field(default=(), repr=False)
    """What the verdict and the directive rest on."""
    assumed: tuple[str, ...] = field(default=(), repr=False)
    depth: int
    header: str = field(repr=False)
    line: int = field(repr=False)
    scop: int | None = field(repr=False)
    version: LoopVersion | None = field(default=None, repr=False)
    reasons: tuple[Reason, ...] = field(repr=False)
    blocked_by: Blocker | None = field(default=None, repr=False)
    reductions: tuple[LoopReduction, ...] = field(default=(), repr=False)
    private: tuple[str, ...] = field(default=(), repr=False)
    first_private: tuple[str, ...] = field(default=(), repr=False)
    last_private: tuple[str, ...] = field(default=(), repr=False)
