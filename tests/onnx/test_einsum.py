"""Einsum."""

import numpy as np
import pytest

from .cases import Const, assert_mentions, case, check, noise, refusal
from .sweeps import sweep


def einsum(equation, *operands):
    arrays = [getattr(operand, "array", operand) for operand in operands]
    return case("Einsum", *operands, equation=equation).gives(np.einsum(equation, *arrays))


def of_shapes(equation, *shapes):
    return einsum(equation, *(noise(*shape, seed=i) for i, shape in enumerate(shapes)))


def test_equations():
    check(
        [
            of_shapes("ij, jk -> ik", (3, 4), (4, 5)),
            of_shapes("bhqd,bkhd->bhkq", (2, 3, 4, 5), (2, 6, 3, 5)),
            of_shapes("cb,Aa", (2, 3), (4, 5)),
            of_shapes("ii", (4, 4)),
            of_shapes("iji,jkk->ji", (3, 2, 3), (2, 4, 4)),
            of_shapes("i...i->...i", (3, 2, 4, 3)),
            of_shapes("...ij,...jk", (2, 1, 3, 4), (5, 4, 2)),
            of_shapes("ij,ij->j", (1, 4), (3, 4)),
            of_shapes("ij,jk->ik", (3, 1), (4, 1)),
            of_shapes(",i->", (), (3,)),
            of_shapes("->", ()),
            of_shapes("i,j,ij,jk,k", (2,), (3,), (2, 3), (3, 4), (4,)),
            of_shapes("ij,jk", (3, 0), (0, 2)),
            of_shapes("ii->i", (0, 0)),
            einsum("oi,bi->ob", Const(noise(3, 4)), noise(2, 4)),
        ]
    )


def test_drawn_equations():
    rng = np.random.default_rng(0)
    cases = []
    for _ in range(25):
        sizes = dict(zip("abcde", rng.integers(1, 5, 5), strict=True))
        terms = [
            "".join(rng.choice(list(sizes), rng.integers(5))) for _ in range(rng.integers(1, 5))
        ]
        output = [
            letter for letter in rng.permutation(sorted(set("".join(terms)))) if rng.random() < 0.5
        ]
        shapes = [[sizes[letter] for letter in term] for term in terms]
        cases.append(of_shapes(",".join(terms) + "->" + "".join(output), *shapes))
    check(cases, atol=1e-4)


def test_types():
    x = np.arange(6).reshape(2, 3) * 9
    types = (np.uint8, np.int32, np.int64, np.float16, np.float64)
    check([einsum("ij,kj->ik", x.astype(dtype), x.astype(dtype)) for dtype in types])


def test_the_order_spares_a_product_too_large_to_hold():
    vectors = [noise(1 << 12, seed=seed) for seed in range(8)]
    product = np.prod([vectors[i].astype(float) @ vectors[i + 4] for i in range(4)])
    check(
        [case("Einsum", *vectors, equation="a,b,c,d,a,b,c,d").gives(np.float32(product))], rtol=1e-3
    )


def test_symbolic_sizes():
    def make(n, m):
        return of_shapes("bii,bij,jk->bki", (n, m, m), (n, m, 3), (3, 20))

    sweep(make, {"n": 1, "m": 7}, {"n": 3, "m": 1}, {"n": 2, "m": 33})


@pytest.mark.parametrize(
    ("equation", "words"),
    [
        ("ij", "input 1"),
        ("ij,jk,kl", "input 2"),
        ("ijk,jk", "rank"),
        ("ij,ik->ii", "output"),
        ("ij,ik->z", "output"),
        ("ij,jk", "size"),
        ("ii,jk", "size"),
        ("i..,jk", "malformed"),
        ("ij,ik->j->k", "malformed"),
    ],
)
def test_bad_equations(equation, words):
    bad = case("Einsum", noise(2, 3), noise(2, 3), equation=equation)
    assert_mentions(refusal(bad), "'subject'", words)
