"""Model-local functions."""

import numpy as np
import tensmith

from .cases import assert_mentions, f32, parse, refusal

LOCAL = '<domain: "local", opset_import: ["" : 21, "local" : 1]>'


def run(model, x):
    return [array.tolist() for array in tensmith.compile(model).run({"x": f32(x)})]


def test_attributes_pass_through_nested_calls_and_have_defaults():
    model = parse(f"""
        g (float[1] x) => (float[1] given, float[1] preset, float[1] absent) {{
            given = local.Outer <leak = 0.5> (x)
            preset = local.Outer(x)
            absent = local.Inner(x)
        }}
        {LOCAL} Outer <leak: float = 0.25> (x) => (y) {{
            y = local.Inner <slope: float = @leak> (x)
        }}
        {LOCAL} Inner <slope> (x) => (y) {{ y = LeakyRelu <alpha: float = @slope> (x) }}""")
    np.testing.assert_allclose(run(model, [-100]), [[-50], [-25], [-1]], rtol=1e-6)


def test_overloads_and_opsets_are_the_functions_own():
    model = parse("""
        g (float[1, 2, 2] x) => (float[1, 2, 2] old, float[1, 2, 2] new) {
            old = local.Share:old(x)
            new = local.Share(x)
        }
        <domain: "local", overload: "old", opset_import: ["" : 11]>
        Share (x) => (y) { y = Softmax(x) }
        <domain: "local", opset_import: ["" : 13]>
        Share (x) => (y) { y = Softmax(x) }""")
    old, new = run(model, np.zeros((1, 2, 2)))
    np.testing.assert_allclose(old, np.full((1, 2, 2), 0.25), rtol=1e-6)
    np.testing.assert_allclose(new, np.full((1, 2, 2), 0.5), rtol=1e-6)


def test_a_call_may_leave_inputs_and_outputs_out():
    model = parse(f"""
        g (float[2] x) => (float[2] y, float[2] z) <float one = {{1}}> {{
            y = local.Limit(x, "", one)
            "", z = local.Limit(x, one)
        }}
        {LOCAL} Limit (x, low, high) => (y, z) {{
            y = Clip(x, low, high)
            z = Neg(y)
        }}""")
    assert run(model, [-5, 5]) == [[-5, 1], [-1, -5]]


def calling(functions):
    return parse("g (float[1] x) => (float[1] y) { [call] y = local.F0(x) }" + functions)


def chain(length, body):
    links = [f"{LOCAL} F{i} (x) => (y) {{ {body(f'local.F{i + 1}')} }}" for i in range(length)]
    return calling("".join(links) + f"{LOCAL} F{length} (x) => (y) {{ y = Neg(x) }}")


def test_recursion_is_refused():
    model = calling(f"""
        {LOCAL} F0 (x) => (y) {{ y = local.F1(x) }}
        {LOCAL} F1 (x) => (y) {{ y = local.F0(x) }}""")
    assert_mentions(refusal(model), "'local.F0' is recursive")


def test_nesting_and_expansion_are_bounded():
    assert run(chain(60, lambda callee: f"y = {callee}(x)"), [2]) == [[-2]]
    assert_mentions(refusal(chain(5000, lambda callee: f"y = {callee}(x)")), "nested more than")
    doubling = chain(60, lambda callee: f"t = {callee}(x) y = {callee}(t)")
    assert_mentions(refusal(doubling), "expand to more than")


def test_a_function_sees_only_its_own_names():
    model = calling(f"{LOCAL} F0 (a) => (b) {{ [inner] b = Add(a, x) }}")
    assert_mentions(refusal(model), "node 'call/inner' uses 'x'")


def test_unsupported_operators_count_only_in_functions_that_are_called():
    unused = f"{LOCAL} Unused (x) => (y) {{ y = StringNormalizer(x) }}"
    message = refusal(calling(f"{LOCAL} F0 (x) => (y) {{ [inner] y = ImageDecoder(x) }}" + unused))
    assert_mentions(message, "ImageDecoder (opset 21)", "'inner' in function 'local.F0'")
    assert "StringNormalizer" not in message
