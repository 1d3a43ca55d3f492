"""The notebook functions as they work in Jupyter. test_running.py covers them in a report."""

import base64
import subprocess
import sys
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.offsetbox import AnnotationBbox, OffsetImage
from PIL import Image

from boostlib.detection.evaluation import LabelledPhoto
from boostlib.report import guard, markup, outputs, rendering

pytestmark = pytest.mark.usefixtures("checkout", "displayed")

PIXELS = np.eye(5)
RASTER_PLOTS = {
    "imshow": lambda ax: ax.imshow(PIXELS),
    "inset": lambda ax: ax.inset_axes((0, 0, 1, 1)).imshow(PIXELS),
    "figimage": lambda ax: ax.figure.figimage(PIXELS),
    "annotation": lambda ax: ax.add_artist(AnnotationBbox(OffsetImage(PIXELS), (0.5, 0.5))),
    "subfigure": lambda ax: ax.figure.subfigures().subplots().matshow(PIXELS),
    "pcolormesh": lambda ax: ax.pcolormesh(PIXELS),
    "pcolor": lambda ax: ax.pcolor(PIXELS),
    "pcolorfast": lambda ax: ax.pcolorfast(np.arange(6) ** 2, np.arange(6), PIXELS),
}


def create_figure():
    return Figure((2, 1))


def is_blank(output):
    png = base64.b64decode(output.data["image/png"])
    return np.asarray(Image.open(BytesIO(png))).min() == 255


@pytest.mark.parametrize("kind", RASTER_PLOTS)
def test_show_treats_a_raster_as_private_by_default(checkout, displayed, kind):
    figure = create_figure()
    RASTER_PLOTS[kind](figure.subplots())
    outputs.show(figure, "default")
    outputs.show(figure, "public", private=False)
    assert [guard.is_public(output) for output in displayed] == [False, True]
    assert [path.name for path in checkout.output.glob("private/[!.]*")] == ["default.png"]
    assert [path.name for path in checkout.output.glob("figures/*")] == ["public.png"]


def test_show_treats_a_chart_with_a_colorbar_as_public(displayed):
    figure = create_figure()
    figure.colorbar(figure.subplots().scatter([0, 1], [0, 1], c=[0, 1]))
    outputs.show(figure)
    assert guard.is_public(displayed[0])


def test_show_labels_every_format_with_the_dataset_among_the_variables(
    checkout, displayed, create_dataset, monkeypatch
):
    monkeypatch.setenv("BOOSTLIB_FORMATS", "pdf svg")
    monkeypatch.setenv("BOOSTLIB_OUT", str(checkout.output))
    directory = checkout.path / "$my_cats^$"
    (directory / "faces").mkdir(parents=True)
    variables = {}
    outputs.begin("mine", variables)
    for name, source, label in [
        ("data", "sample", "sample data"),
        ("data", "course", None),
        ("other_data", directory, directory.name),
    ]:
        variables[name] = create_dataset(source)
        outputs.show(Figure((8, 1)), "fig01")
        files = {path.suffix: path.read_bytes() for path in checkout.output.glob("figures/*")}
        assert set(files) == {".pdf", ".png", ".svg"}
        assert is_blank(displayed[-1]) == (label is None)
        assert label is None or label.encode() in files[".svg"]


def test_show_saves_a_csv_without_photo_names_or_spreadsheet_formulas(
    checkout, create_dataset, monkeypatch
):
    monkeypatch.setenv("BOOSTLIB_OUT", str(checkout.output))
    (checkout.path / "photos").mkdir()
    names = ["ann.jpg", "joann.jpg"]
    photos = [LabelledPhoto(name, PIXELS) for name in names]
    outputs.begin("mine", {"data": create_dataset(checkout.path, photos)})
    figure = Figure()
    figure.subplots().bar([*names, "=1+1", "-1"], [-1, 2, 3, 4], label="in ann.jpg")
    outputs.show(figure, "bars")
    table = pd.read_csv(checkout.output / "figures/bars.csv")
    assert table["x_category"].tolist() == ["photo 1", "photo 2", "'=1+1", "-1"]
    assert table["y"].tolist() == [-1, 2, 3, 4]
    assert set(table["series"]) == {"in photo 1"}


def test_show_keeps_a_figure_that_the_user_edited(checkout, capsys):
    path = checkout.output / "figures/fig01.png"
    outputs.show(create_figure(), "fig01")
    outputs.show(Figure((3, 1)), "fig01")
    assert Image.open(path).width == 360
    annotated = path.read_bytes() + b"an arrow"
    path.write_bytes(annotated)
    outputs.show(create_figure(), "fig01")
    assert path.read_bytes() == annotated
    assert "fig01.png was not written" in capsys.readouterr().err


def test_show_measures_only_the_text_that_is_drawn(displayed, create_dataset):
    outputs.begin("mine", {"data": create_dataset("course")})
    figure = Figure((10, 2))
    ax = figure.subplots()
    ax.tick_params(labelsize=7.2)
    ax.set_title("title", size=10.8)
    outputs.show(figure)
    ax.set_axis_off()
    outputs.show(figure)
    assert [output.metadata.figure.min_font_fraction for output in displayed] == [0.01, 0.015]


def test_show_frames_draws_only_the_start_frame_in_jupyter(displayed):
    drawn_values = []

    def draw(value):
        drawn_values.append(value)
        return create_figure()

    outputs.show_frames(draw, [1, 2, 3], "T", start=2, private=True, stand_in=pytest.fail)
    assert drawn_values == [2]
    assert len(displayed) == 1


def test_show_frames_treats_bytes_as_private_and_reads_their_font_size(displayed):
    figure = Figure((10, 2))
    figure.suptitle("title", size=14.4)
    buffer = BytesIO()
    Image.new("L", (4, 4)).save(buffer, "png", pnginfo=rendering.get_font_metadata(figure))
    outputs.show_frames(lambda _: buffer.getvalue(), [0], "T")
    assert not guard.is_public(displayed[0])
    assert displayed[0].metadata.figure.min_font_fraction == 0.02


def test_show_labels_an_experiment_and_saves_it_separately(checkout, course_archives, displayed):
    checkout.add_notebook("01-a", parameters="ROUNDS = 30")  # the reader has saved the edit
    variables = {"ROUNDS": 100}
    outputs.begin("01-a", variables)
    outputs.show(create_figure(), "default")
    variables["ROUNDS"] = 30  # without running `begin` again
    outputs.show(create_figure(), "changed")
    variables["ROUNDS"] = 100
    outputs.show(create_figure(), "reverted")
    outputs.record("a", rounds=30)

    assert [is_blank(output) for output in displayed] == [True, False, False]
    assert [path.stem for path in checkout.path.glob("output/course/figures/*")] == ["default"]
    assert outputs.read_results()["a"] == {"rounds": "published"}


def test_claim_displays_its_verdict_and_whether_the_run_is_default(checkout, displayed):
    checkout.add_notebook("01-a")
    evidence = "<b>~~a~~&lt;.jpg"
    for rounds, holds in ((100, np.True_), (100, False), (5, False), (100, None)):
        outputs.begin("01-a", {"ROUNDS": rounds})
        outputs.claim("Mining helps", holds, evidence)
    verdicts = ["Holds here", *["Does not hold here"] * 2, "Not statistically significant"]
    for output, verdict in zip(displayed, verdicts, strict=True):
        rendered = markup.extract_text(markup.render_markdown(output.data["text/markdown"]))
        assert output.data["text/plain"] == rendered == f"{verdict}: Mining helps ({evidence})."
    assert [output.metadata.claim.default_run for output in displayed] == [True, True, False, True]


def test_show_keeps_the_old_figure_if_the_disk_is_full(checkout, monkeypatch):
    outputs.show(create_figure(), "fig01")
    files = checkout.read_files(checkout.output)

    def raise_disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", raise_disk_full)
    with pytest.raises(OSError):
        outputs.show(Figure((3, 1)), "fig01")
    assert checkout.read_files(checkout.output) == files


def test_show_and_record_reject_invalid_names(checkout):
    with pytest.raises(ValueError, match="cannot name"):
        outputs.show(create_figure(), "../fig01")
    with pytest.raises(ValueError, match="reserved"):
        outputs.record("data", b=1)
    assert not checkout.output.exists()


def test_outputs_import_skips_nbformat():
    """Every notebook imports this module, and nbformat's import takes seconds."""
    command = [sys.executable, "-X", "importtime", "-c", "import boostlib.report.outputs"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "boostlib.report.outputs" in run.stderr
    assert "nbformat" not in run.stderr
