"""Compares what `tensmith run` feeds to a model with what NumPy and Pillow read."""

import subprocess

import numpy as np
import onnx
import pytest
from onnx import helper
from PIL import Image, ImageOps

WIDTH, HEIGHT = 37, 23
BILINEAR = Image.Resampling.BILINEAR


@pytest.fixture
def feed(command, tmp_path):
    """Runs a model that returns its input, which has the type and shape of `like`."""

    def run(path, like, *flags):
        dtype = helper.np_dtype_to_tensor_dtype(like.dtype)
        x, y = (helper.make_tensor_value_info(name, dtype, like.shape) for name in "xy")
        graph = helper.make_graph([helper.make_node("Identity", ["x"], ["y"])], "same", [x], [y])
        model = tmp_path / "same.onnx"
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), model)
        arguments = [command, "run", model, "-i", path, "-o", tmp_path / "out", *flags]
        result = subprocess.run(arguments, capture_output=True, text=True, check=False)
        if "this build cannot read" in result.stderr:
            pytest.skip(result.stderr)
        assert result.returncode == 0, result.stderr
        return np.load(tmp_path / "out" / "y.npy")

    return run


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def noise(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, dtype=np.uint8)


def picture(width=WIDTH, height=HEIGHT, mode="RGB"):
    return Image.frombytes(mode, (width, height), noise(height, width, len(mode)).tobytes())


def saved(folder, image, kind="PNG", **options):
    """The name has no extension: the content alone tells the format."""
    image.save(folder / "picture", kind, **options)
    return folder / "picture"


def nhwc(image):
    return np.asarray(image.convert("RGB"))[None]


@pytest.mark.parametrize(
    "code", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"]
)
def test_npy_types_in_every_order_and_version(feed, tmp_path, code):
    expected = (noise(2, 3, 5) % 11).astype(code)
    for version, byte_order, order in [(1, "<", "C"), (2, ">", "C"), (3, "<", "F"), (1, ">", "F")]:
        with (tmp_path / "x.npy").open("wb") as file:
            stored = expected.astype(byte_order + code, order=order)
            np.lib.format.write_array(file, stored, version=(version, 0))
        assert_same(feed(tmp_path / "x.npy", expected), expected)


@pytest.mark.parametrize("shape", [(), (5,), (2, 0, 3)])
def test_npy_unusual_shapes(feed, tmp_path, shape):
    expected = np.full(shape, 2.5, np.float32)
    np.save(tmp_path / "x.npy", expected)
    assert_same(feed(tmp_path / "x.npy", expected), expected)


def test_raw(feed, tmp_path):
    expected = noise(2, 3, 5).astype(np.float32)
    expected.tofile(tmp_path / "x.bin")
    assert_same(feed(tmp_path / "x.bin", expected), expected)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA"])
def test_png_modes(feed, tmp_path, mode):
    image = picture(mode=mode)
    assert_same(feed(saved(tmp_path, image), nhwc(image)), nhwc(image))


def test_png_palette_and_one_bit(feed, tmp_path):
    image = picture().quantize(13)
    assert_same(feed(saved(tmp_path, image, transparency=2), nhwc(image)), nhwc(image))
    image = picture().convert("1")
    assert_same(feed(saved(tmp_path, image), nhwc(image)), nhwc(image))


def test_png_of_sixteen_bits_keeps_the_high_eight(feed, tmp_path):
    expected = nhwc(picture(mode="L"))
    image = Image.fromarray(expected[0, :, :, 0].astype(np.uint16) * 256 + 200)
    assert_same(feed(saved(tmp_path, image), expected), expected)


@pytest.mark.parametrize(
    ("mode", "options"),
    [("RGB", {}), ("RGB", {"progressive": True, "subsampling": 0}), ("L", {}), ("CMYK", {})],
)
def test_jpeg_modes(feed, tmp_path, mode, options):
    path = saved(tmp_path, picture(mode=mode), "JPEG", **options)
    with Image.open(path) as image:
        expected = nhwc(image)
    # Pillow brings its own libjpeg, and versions round differently.
    np.testing.assert_allclose(feed(path, expected).astype(int), expected, atol=2)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("orientation", range(1, 10))
def test_exif_orientation(feed, tmp_path, kind, orientation):
    exif = Image.Exif()
    exif.endian = "<" if orientation % 2 else ">"
    exif[0x10F] = "maker"
    exif[0x112] = orientation
    path = saved(tmp_path, picture(), kind, exif=exif)
    with Image.open(path) as image:
        expected = nhwc(ImageOps.exif_transpose(image))
    np.testing.assert_allclose(feed(path, expected).astype(int), expected, atol=2)


@pytest.mark.parametrize("size", [(1, 1), (5, 90), (36, 24), (37, 23), (111, 7), (640, 427)])
def test_stretching(feed, tmp_path, size):
    image = picture(*size)
    expected = nhwc(image.resize((WIDTH, HEIGHT), BILINEAR))
    actual = feed(saved(tmp_path, image), expected)
    # Versions of Pillow differ in which axis they resize first.
    wide_first = image.resize((WIDTH, image.height), BILINEAR).resize((WIDTH, HEIGHT), BILINEAR)
    tall_first = image.resize((image.width, HEIGHT), BILINEAR).resize((WIDTH, HEIGHT), BILINEAR)
    assert any(np.array_equal(actual, nhwc(order)) for order in (wide_first, tall_first))


@pytest.mark.parametrize(
    ("size", "resized", "corner"), [((101, 67), (48, 32), (10, 2)), ((70, 99), (32, 45), (2, 8))]
)
def test_the_usual_steps_of_a_classifier(feed, tmp_path, size, resized, corner):
    image, (left, top) = picture(*size), corner
    cropped = image.resize(resized, BILINEAR).crop((left, top, left + 28, top + 28))
    expected = (nhwc(cropped) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    expected = expected.transpose(0, 3, 1, 2).astype(np.float32)
    flags = ["--resize", "32", "--mean", "0.485,0.456,0.406", "--std", "0.229,0.224,0.225"]
    for crop in [], ["--crop", "28x28"]:
        actual = feed(saved(tmp_path, image), expected, *flags, *crop)
        np.testing.assert_allclose(actual, expected, atol=1e-6)


def test_letterbox_in_bgr(feed, tmp_path):
    image = picture(100, 30)
    frame = Image.new("RGB", (WIDTH, HEIGHT), (114, 114, 114))
    frame.paste(image.resize((37, 11), BILINEAR), (0, 6))
    expected = nhwc(frame)[..., ::-1].astype(np.float32)
    flags = ["--letterbox", "--fill", "114", "--channels", "bgr", "--scale", "1"]
    assert_same(feed(saved(tmp_path, image), expected, *flags), expected)


def test_one_channel_is_grey(feed, tmp_path):
    image = picture()
    expected = np.asarray(image.convert("L").resize((28, 20), BILINEAR))[None, None]
    assert_same(feed(saved(tmp_path, image), expected), expected)


def test_layout_settles_an_ambiguous_shape(feed, tmp_path):
    image = picture(3, 3)
    path, expected = saved(tmp_path, image), nhwc(image)
    assert_same(feed(path, expected, "--layout", "nhwc"), expected)
    assert_same(feed(path, expected), expected.transpose(0, 3, 1, 2))
