"""If, Loop, Scan and sequences, compiled and compared with ONNX Runtime."""

import numpy as np
import pytest
import tensmith
from onnx import numpy_helper

from .cases import assert_mentions, by_onnxruntime, difference, noise, parse, refusal


def agree(model, *all_feeds, **options):
    compiled = tensmith.compile(model, **options)
    for feeds in all_feeds:
        for ours, theirs in zip(compiled.run(feeds), by_onnxruntime(model, feeds), strict=True):
            assert not difference(ours, theirs, 1e-4, 1e-5)
    return compiled


def with_weights(model, **weights):
    model.graph.initializer.extend(numpy_helper.from_array(w, name) for name, w in weights.items())
    return model


def test_two_branches_in_a_row_keep_both_results():
    model = parse("""g (bool p, bool q, float[40] x) => (float[40] y, float[40] z) {
        y = If(p) <then_branch = a () => (float[40] r) { r = Tanh(x) },
                   else_branch = b () => (float[40] r) { r = Identity(x) }>
        z = If(q) <then_branch = c () => (float[40] r) { r = Add(x, y) },
                   else_branch = d () => (float[40] r) { r = Neg(y) }> }""")
    truths = [np.array(False), np.array(True)]
    compiled = agree(model, *({"p": p, "q": q, "x": noise(40)} for p in truths for q in truths))
    assert compiled.stats["operations"]["branch"] == 4


def test_a_branch_that_is_not_taken_checks_nothing():
    model = parse("""g (bool p, int64[2] i, float[3] x) => (float[2] y) {
        y = If(p) <then_branch = a () => (float[2] r) { r = Gather(x, i) },
                   else_branch = b () => (float[2] r) { r = Cast<to = 1>(i) }> }""")
    feeds = {"p": np.array(False), "i": np.array([0, 9]), "x": noise(3)}
    compiled = agree(model, feeds)
    with pytest.raises(tensmith.Error, match="out of range"):
        compiled.run(feeds | {"p": np.array(True)})


def test_a_branch_that_these_sizes_rule_out_is_an_error_only_if_taken():
    model = parse("""g (bool p, float[3] x) => (float[3] y) <int64[1] five = {5}> {
        y = If(p) <then_branch = a () => (float[5] r) { r = Reshape(x, five) },
                   else_branch = b () => (float[3] r) { r = Neg(x) }> }""")
    compiled = agree(model, {"p": np.array(False), "x": noise(3)})
    with pytest.raises(tensmith.Error):
        compiled.run({"p": np.array(True), "x": noise(3)})


def test_rewrites_folding_and_fusion_work_in_a_loop():
    model = parse("""g (int64 n, float[5, 20] x, float[5, 20] b) => (float[5, 20] y) {
        y = Loop(n, "", x) <body = body (int64 i, bool on, float[5, 20] h)
                    => (bool o, float[5, 20] r) {
            t = Transpose(w)
            m = MatMul(h, t)
            s = Mul(m, scale)
            same = Exp(b)
            a = Add(s, same)
            gate = Sigmoid(a)
            r = Mul(a, gate)
            o = Identity(on) }> }""")
    with_weights(model, w=noise(20, 20) / 5, scale=noise(20))
    feeds = [{"n": np.array(n), "x": noise(5, 20), "b": noise(5, 20, seed=1)} for n in (0, 1, 7)]
    stats = agree(model, *feeds).stats
    assert {"scale_into_matmul", "recognize_silu"} <= set(stats["rules"])
    assert [step["kind"] for step in stats["steps"]].count("matmul") == 1
    assert "transpose" not in stats["operations"]


def test_carried_values_may_trade_places():
    model = parse("""g (int64 n, float[3] a, float[3] b, float[3] c)
                => (float[3] x, float[3] y, float[3] z) {
        x, y, z = Loop(n, "", a, b, c)
                <body = body (int64 i, bool on, float[3] p, float[3] q, float[3] r)
                                                 => (bool o, float[3] u, float[3] v, float[3] w) {
            u = Identity(q)
            v = Identity(p)
            w = Add(p, r)
            o = Identity(on) }> }""")
    given = {name: noise(3, seed=seed) for seed, name in enumerate("abc")}
    agree(model, *(given | {"n": np.array(n)} for n in range(4)))


def test_a_loop_without_a_turn_checks_nothing():
    model = parse("""g (float[n, 3] x, int64 far) => (float[3] y, float[?, ?] rows)
                       <int64 zero = {0}, int64[1] axis = {0}> {
        shape = Shape(x)
        count = Gather(shape, zero)
        start = ReduceSum<keepdims = 0>(x, axis)
        y, rows = Loop(count, "", start) <body = body (int64 i, bool on, float[3] h)
                                               => (bool o, float[3] r, float[?] row) {
            own = Gather(x, i)
            same = Gather(x, far)
            step = Sub(own, same)
            r = Add(h, step)
            bits = Cast<to = 9>(same)
            row = Compress(r, bits)
            o = Identity(on) }> }""")
    compiled = agree(model, {"x": noise(4, 3), "far": np.array(2)}, dims={"n": (0, 4)})
    y, rows = compiled.run({"x": noise(0, 3), "far": np.array(2)})
    assert (y.tolist(), rows.size) == ([0, 0, 0], 0)
    with pytest.raises(tensmith.Error, match="out of range"):
        compiled.run({"x": noise(2, 3), "far": np.array(2)})


def test_a_loop_that_its_condition_skips_checks_nothing():
    model = parse("""g (bool p, int64 far, float[3] x) => (float[3] y) <int64 two = {2}> {
        y = Loop(two, p, x) <body = body (int64 i, bool on, float[3] h) => (bool o, float[3] r) {
            same = Gather(x, far)
            r = Add(h, same)
            o = Identity(on) }> }""")
    rows = [(True, 1), (False, 9)]
    agree(model, *({"p": np.array(p), "far": np.array(far), "x": noise(3)} for p, far in rows))


GROWING = """g (float limit, float[2] x) => (float[?] y, float[?, 2] rows) <bool yes = {1}> {
    [grow] y, rows = Loop("", yes, x) <body = body (int64 i, bool on, float[?] all)
                                           => (bool o, float[?] more, float[2] row) {
        total = ReduceSum<keepdims = 1>(all)
        more = Concat<axis = 0>(all, total)
        row = Mul(x, total)
        most = ReduceMax<keepdims = 0>(more)
        o = Less(most, limit) }> }"""


def test_a_loop_may_grow_its_values_until_the_data_stop_it():
    feeds = [{"limit": np.array(limit, np.float32), "x": np.float32([1, 2])} for limit in (1, 1e9)]
    compiled = agree(parse(GROWING), *feeds, dims={"grow": 40})
    with pytest.raises(tensmith.Error, match="grow"):
        compiled.run(feeds[0] | {"limit": np.array(1e30, np.float32)})


def test_rows_may_have_a_size_that_only_the_loop_knows():
    model = parse("""g (int64[3, 2] ends, float[6] x) => (float[?, ?] rows)
                       <int64 three = {3}, int64[1] zero = {0}, int64[1] one = {1}> {
        rows = Loop(three, "") <body = body (int64 i, bool on) => (bool o, float[?] row) {
            pair = Gather(ends, i)
            start = Gather(pair, zero)
            end = Gather(pair, one)
            row = Slice(x, start, end)
            o = Identity(on) }> }""")
    spans = [[[0, 2], [3, 5], [-2, 99]], [[1, 1], [4, 2], [9, 9]]]
    compiled = agree(model, *({"ends": np.array(ends), "x": noise(6)} for ends in spans))
    with pytest.raises(tensmith.Error):
        compiled.run({"ends": np.array([[0, 2], [0, 3], [0, 2]]), "x": noise(6)})


def test_a_scan_runs_along_any_axis_in_either_direction():
    model = parse("""g (float[4] s, float[4, n] x, float[n, 4] z)
                => (float[4] last, float[4, n] y) {
        last, y = Scan(s, x, z) <num_scan_inputs = 2, scan_input_axes = [-1, 0],
                                 scan_input_directions = [1, 0], scan_output_axes = [1],
                                 scan_output_directions = [1],
            body = body (float[4] h, float[4] a, float[4] b) => (float[4] next, float[4] row) {
                m = Mul(h, a)
                next = Add(m, b)
                row = Tanh(next) }> }""")
    feeds = [{"s": noise(4), "x": noise(4, n), "z": noise(n, 4)} for n in (1, 2, 9)]
    agree(model, *feeds, dims={"n": (1, 9)})


def test_the_first_scan_has_a_batch_and_lengths():
    text = """g (int64[2] lengths, float[2, 3] s, float[2, 4, 3] x)
                => (float[2, 3] last, float[2, 4, 3] y) {
        last, y = Scan(lengths, s, x) <num_scan_inputs = 1, directions = [1],
            body = body (float[3] h, float[3] a) => (float[3] next, float[3] row) {
                next = Add(h, a)
                row = Neg(next) }> }"""
    agree(parse(text, 8), {"lengths": np.array([4, 2]), "s": noise(2, 3), "x": noise(2, 4, 3)})


def test_a_loop_that_lengthens_a_sequence_is_unrolled():
    model = parse("""g (float[3, 2] x, int64 pick) => (float[2, 4] y, float[2] z, int64 count)
                       <int64 three = {3}, int64 one = {1}> {
        rows = SplitToSequence<keepdims = 0>(x)
        none = SequenceEmpty()
        all = Loop(three, "", none) <body = body (int64 i, bool on, seq(float[2]) some)
                                              => (bool o, seq(float[2]) more) {
            row = SequenceAt(rows, i)
            twice = Add(row, row)
            more = SequenceInsert(some, twice)
            o = Identity(on) }>
        z = SequenceAt(all, pick)
        longer = SequenceInsert(all, z, one)
        y = ConcatFromSequence<axis = -1, new_axis = 1>(longer)
        fewer = SequenceErase(all)
        count = SequenceLength(fewer) }""")
    agree(model, *({"x": noise(3, 2), "pick": np.array(pick)} for pick in (0, -1)))


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (
            """g (float[2] x) => (float[2] y) {
                [spin] y = Loop("", "", x) <body = b (int64 i, bool on, float[2] h)
                            => (bool o, float[2] r) {
                    r = Neg(h)
                    o = Identity(on) }> }""",
            ["spin", "never ends"],
        ),
        (
            """g (bool p, float[2] x) => (float[2] y) {
                y = If(p) <then_branch = a () => (float[2] r) { [odd] r = Unheard(x) },
                           else_branch = b () => (float[2] r) { r = Neg(x) }> }""",
            ["Unheard", "odd"],
        ),
        (
            """g (float[2] x) => (seq(float[2]) y) { y = SequenceConstruct(x, x) }""",
            ["'y'", "sequence"],
        ),
    ],
)
def test_what_cannot_run_is_refused(text, parts):
    assert_mentions(refusal(parse(text)), *parts)


def test_the_turn_of_an_endless_loop_may_limit_another_and_size_a_tensor():
    model = parse("""g (int64 n, float x) => (float y, float[?] sums)
                       <int64 zero = {0}, int64 one = {1}, float most = {100}, bool yes = {1}> {
        y, sums = Loop(n, yes, x) <body = outer (int64 i, bool on, float h)
                    => (bool o, float r, float s) {
            count = Add(i, one)
            r, rows = Loop(count, yes, h) <body = inner (int64 j, bool go, float p)
                        => (bool t, float q, float row) {
                q = Add(p, x)
                row = Neg(q)
                t = Less(q, most) }>
            steps = Range(zero, count, one)
            weights = Cast<to = 1>(steps)
            terms = Mul(rows, weights)
            s = ReduceSum<keepdims = 0>(terms)
            o = Identity(on) }> }""")
    agree(model, *({"n": np.array(n), "x": np.array(1, np.float32)} for n in (1, 4)))


@pytest.mark.parametrize("scale", [2**20, 2**27])
def test_a_limit_with_a_vast_bound_still_ends_its_loop(scale):
    model = parse(f"""g (float[n] x) => (float[?] rows)
                        <int64 one = {{1}}, int64 scale = {{{scale}}},
                         int64 late = {{9}}, bool yes = {{1}}> {{
        count = Size(x)
        beyond = Sub(count, one)
        many = Mul(beyond, scale)
        square = Mul(many, beyond)
        limit = Add(square, one)
        rows = Loop(limit, yes) <body = body (int64 i, bool on) => (bool o, float row) {{
            row = Cast<to = 1>(i)
            o = Less(i, late) }}> }}""")
    agree(model, {"x": noise(1)}, {"x": noise(2)}, dims={"n": (1, 2**11)})
