import numpy as np
import pytest
from PIL import Image, ImageOps

from minitfm import InputError, Tensor, VisionConfig, VisionTransformer
from minitfm.data.images import ImageProcessor
from minitfm.models.vision import patches

READER = ImageProcessor(["a", "b"], 4, [127.5] * 3, [127.5] * 3)
GREY = np.arange(16, dtype=np.uint8).reshape(4, 4) * 17


def test_patches_are_squares_in_reading_order():
    found = patches(Tensor(np.arange(16.0).reshape(1, 1, 4, 4)), 2).numpy()
    assert found[0, :3].tolist() == [[0, 1, 4, 5], [2, 3, 6, 7], [8, 9, 12, 13]]


def test_however_it_was_saved_an_image_is_read_as_a_viewer_shows_it(tmp_path):
    image, turned = Image.fromarray(GREY), Image.Exif()
    turned[0x0112] = 6  # the camera lay on its side
    ink = Image.merge("LA", [Image.new("L", (4, 4)), Image.fromarray(255 - GREY)])
    ways = {
        "grey.png": (image, {}),
        "named wrongly.jpg": (image.convert("RGB"), {"format": "PNG"}),
        "palette.gif": (image, {}),
        "deep.png": (Image.fromarray(GREY.astype(np.uint16) * 257), {}),
        "wide.tiff": (image.convert("I"), {}),
        "print.tiff": (image.convert("CMYK"), {}),
        "sideways.png": (image.rotate(90), {"exif": turned}),
        "black on nothing.png": (ink, {}),
    }
    for name, (image, options) in ways.items():
        image.save(tmp_path / name, **options)
        assert np.array_equal(READER.pixels(tmp_path / name), [GREY] * 3), name


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_turned_as_pillow_turns_it(tmp_path, orientation):
    (exif := Image.Exif())[0x0112] = orientation
    Image.fromarray(GREY).save(file := tmp_path / "a.png", exif=exif)
    with Image.open(file) as stored:
        assert np.array_equal(READER.pixels(file)[0], ImageOps.exif_transpose(stored))


def test_a_float_just_past_white_does_not_blacken_the_rest(tmp_path):
    (floats := GREY.astype(np.float32) / 255)[-1, -1] = 1.001
    Image.fromarray(floats).save(tmp_path / "a.tiff")
    assert np.array_equal(READER.pixels(tmp_path / "a.tiff")[0], GREY)


def test_what_is_no_image_is_refused(tmp_path, monkeypatch):
    Image.fromarray(GREY).resize((99, 99)).save(whole := tmp_path / "whole.png")
    (tmp_path / "cut.png").write_bytes(whole.read_bytes()[:80])
    (tmp_path / "page.png").write_text("<html>")
    for name, message in {"cut.png": "damaged", "page.png": "damaged", "x.png": "no file"}.items():
        with pytest.raises(InputError, match=message):
            READER.pixels(tmp_path / name)
    with pytest.raises(InputError, match="uint8"):
        READER.pixels(GREY / 255)
    monkeypatch.setattr("minitfm.data.images.MOST_PIXELS", 100)
    with pytest.raises(InputError, match="over 100 pixels"):
        READER.pixels(whole)


def test_images_with_their_channels_last_are_refused():
    config = VisionConfig(vocab_size=2, image_size=4, patch=2, d_model=4, heads=1, layers=1, d_ff=2)
    with pytest.raises(InputError, match=r"3, 4, 4\], not \[1, 4, 4, 3\]"):
        VisionTransformer(config)(np.zeros((1, 4, 4, 3)))
