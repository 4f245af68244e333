"""Each experiment as its paper describes it: the variants, and what is claimed of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from clipsay.errors import UsageError


@dataclass(frozen=True)
class Variant:
    label: str
    run: str  # Names its runs' folder. Rows and experiments with the same name share the runs.
    changes: tuple[str, ...] = ()  # To the preset, as for `--set`.
    beam: int | None = None  # On the test set. None is the preset's.


@dataclass(frozen=True)
class Claim:
    """That one variant scores better than another."""

    better: Variant
    worse: Variant
    key: str = "cider"


@dataclass(frozen=True)
class Experiment:
    title: str
    preset: str
    keys: tuple[str, ...]  # The scores in its table.
    variants: tuple[Variant, ...]
    claims: tuple[Claim, ...] = ()
    # The paper's own rows, by label: a figure for each of `keys`, or None where it gives none.
    published: Mapping[str, tuple[float | None, ...]] = field(default_factory=dict)


_THVC = Variant("Heads and gates", "thvc")
_NO_GATES = "stream_gate=false", "source_target_gate=false"
_NEITHER = Variant("Neither", "thvc-neither", ("heads=false", *_NO_GATES))
_HEADS = Variant("Heads", "thvc-heads", _NO_GATES)
_GATES = Variant("Gates", "thvc-gates", ("heads=false",))
_DECODER = Variant("Heads and gates, on the decoder's state", "thvc-decoder", ("memory=decoder",))

_TEACHER = Variant("Teacher forcing", "thvc")
# The paper gives no schedule. This one is steep enough to matter within a few epochs.
_SAMPLING = "strategy=scheduled_sampling", "rise=0.05", "every=1", "most=0.25"
_SCHEDULED = Variant("Scheduled sampling", "thvc-scheduled", _SAMPLING)
_PROFESSOR = Variant("Professor forcing", "thvc-professor", ("strategy=professor_forcing",))

_FLAT = ("hierarchy=false",)
_FLAT_NO_PREDICTION = (*_FLAT, "prediction=0")
_PARTS = (
    Variant("BI", "bi", (*_FLAT_NO_PREDICTION, "boundary_encoder=false", "attention=false")),
    Variant("BI+BD+SA", "bi-bd-sa", _FLAT_NO_PREDICTION),
    Variant("BI+BD+SA*+VP", "bi-bd-sa-vp-unshared", (*_FLAT, "shared_attention=false")),
    Variant("BI+BD+SA+VP", "bi-bd-sa-vp", _FLAT),
    Variant("BI+BD+SA+VP+HLM", "boundary"),
)
_GREEDY = tuple(replace(variant, beam=1) for variant in _PARTS)
_BI, _SA, _UNSHARED, _VP, _HLM = _GREEDY
_BEAMS = tuple(replace(variant, label=f"{variant.label}, beam") for variant in _PARTS)

_THVC_KEYS, _BOUNDARY_KEYS = ("bleu4", "meteor", "rouge_l", "cider"), ("bleu4", "meteor", "cider")

EXPERIMENTS = {
    "thvc": Experiment(
        "THVC, Table 1",
        "thvc",
        _THVC_KEYS,
        (_THVC,),
        published={"on MSVD": (53.3, 36.5, 74.0, 99.9), "on MSR-VTT": (41.1, 28.9, 61.9, 51.7)},
    ),
    "thvc-components": Experiment(
        "THVC, Table 2 and section 3.3",
        "thvc",
        (*_THVC_KEYS, "coaha"),
        (_NEITHER, _HEADS, _GATES, _THVC, _DECODER),
        (
            *(
                Claim(v, _NEITHER, key)
                for key in ("cider", "coaha")
                for v in (_HEADS, _GATES, _THVC)
            ),
            Claim(_THVC, _DECODER),
        ),
        {
            "neither, on MSVD": (None, None, None, None, 10.57),
            "heads, on MSVD": (52.6, 36.2, 73.4, 96.6, 7.90),
            "gates, on MSVD": (52.5, 36.3, 73.6, 97.1, 7.96),
            "heads and gates, on MSVD": (53.3, 36.5, 74.0, 99.9, 7.02),
        },
    ),
    "thvc-strategies": Experiment(
        "THVC, Table 4",
        "thvc",
        ("cider", "coaha"),
        (_TEACHER, _SCHEDULED, _PROFESSOR),
        (Claim(_SCHEDULED, _TEACHER, "coaha"), Claim(_PROFESSOR, _TEACHER, "coaha")),
        {
            "teacher forcing, on MSVD": (99.9, 7.02),
            "scheduled sampling, on MSVD": (None, 7.01),
            "professor forcing, on MSVD": (None, 6.98),
        },
    ),
    "boundary": Experiment(
        "Shi et al., Tables 1 and 2",
        "boundary",
        _BOUNDARY_KEYS,
        _BEAMS[-1:],
        published={"on MSVD": (50.3, 32.9, 74.3), "on MSR-VTT": (39.8, 26.4, 43.3)},
    ),
    "boundary-variants": Experiment(
        "Shi et al., sections 4.3 and 4.4",
        "boundary",
        _BOUNDARY_KEYS,
        _GREEDY + _BEAMS,
        (
            Claim(_SA, _BI),
            Claim(_VP, _SA),
            Claim(_VP, _UNSHARED),
            Claim(_HLM, _VP),
            Claim(_BEAMS[-1], _HLM),
            Claim(_BEAMS[-1], _BEAMS[0]),
        ),
    ),
}


def experiment(name: str) -> Experiment:
    if name not in EXPERIMENTS:
        raise UsageError(f"no experiment is called {name!r}: choose from {', '.join(EXPERIMENTS)}")
    return EXPERIMENTS[name]
