"""The ``itlrs`` command. Each command imports what it needs, so that ``--help`` is quick."""

import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from itlrs.sonar import Recognizer

Command = TypeVar("Command", bound=Callable[..., Any])
FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
POSITIVE = click.FloatRange(0, min_open=True)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="itlrs")
def main() -> None:
    """Information-theoretic learning."""


@main.command()
@click.option(
    "-o", "--output", type=FOLDER, help="Where to write. By default a new temporary folder."
)
def demo(output: Path | None) -> None:
    """Time the information forces, project the bundled digits, and search a simulated survey."""
    from itlrs.demo import tour

    with _plain_messages():
        for line in tour(output):
            click.echo(line)


@main.group()
def sonar() -> None:
    """Find objects in side-scan sonar."""


def _scene_options(command: Command) -> Command:
    """What all the sonar commands take."""
    path, sides = click.Path(path_type=Path), click.Choice(["auto", "both", "port", "starboard"])
    options = [
        click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=path),
        click.option(
            "--object-size",
            type=POSITIVE,
            metavar="METRES",
            help="The length of what to look for. By default the model's, or 2.",
        ),
        click.option(
            "--pixel-size",
            type=POSITIVE,
            metavar="METRES",
            help="The side of a pixel in the images.",
        ),
        click.option(
            "--sides",
            type=sides,
            default="auto",
            help="What the images show. By default their water column tells.",
        ),
        click.option(
            "--frequency",
            type=POSITIVE,
            metavar="KHZ",
            help="Which channels of the recordings to use. By default the highest.",
        ),
        click.option(
            "-j",
            "--jobs",
            type=click.IntRange(1),
            metavar="N",
            help="How many cores to use. By default all.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@sonar.command()
@_scene_options
@click.option("-o", "--output", type=FOLDER, required=True, help="Where to write the results.")
@click.option(
    "--model", type=FILE, help="From `itlrs sonar train`. Without one, the detector ranks."
)
@click.option("--all", "every", is_flag=True, help="List every candidate, whatever its score.")
@click.option(
    "--crs", help="The projected system of the recordings' positions, such as EPSG:32619."
)
@click.option(
    "--scheduler", metavar="ADDRESS", help="A Dask cluster whose workers see the same files."
)
def detect(
    inputs: tuple[Path, ...],
    output: Path,
    model: Path | None,
    every: bool,
    object_size: float | None,
    jobs: int | None,
    scheduler: str | None,
    **options: Any,
) -> None:
    """List the likely objects in images, XTF recordings and folders of them.

    Writes contacts.csv, contacts.geojson and report.html. A run that was stopped resumes.
    """
    from itlrs.sonar.inventory import sonar_files
    from itlrs.sonar.surveying import survey

    with _plain_messages(), ExitStack() as stack:
        recognizer, files = _recognizer(model, object_size, jobs), sonar_files(inputs)
        if not files:
            raise ValueError(
                f"there are no images or XTF recordings in {', '.join(map(str, inputs))}"
            )
        if options["crs"] is not None:
            from itlrs.sonar.navigation import to_degrees

            to_degrees(options["crs"])  # a mistake shows now, and not once for each file
        if scheduler is not None:
            stack.enter_context(_cluster(scheduler))
        options |= {"all": every, "n_jobs": jobs or -1, "on_cluster": scheduler is not None}
        outcome = survey(files, output, recognizer, verbose=True, **options)
    for kind, messages in ("Warning", outcome.notes), ("Error", outcome.errors):
        for message in messages:
            click.echo(f"{kind}: {message}", err=True)
    if outcome.n_files:
        resumed = f" ({outcome.n_resumed} finished earlier)" if outcome.n_resumed else ""
        click.echo(
            f"{outcome.n_contacts:,} contacts in {outcome.n_files} of {len(files)} files{resumed}"
        )
        click.echo(f"Open {click.format_filename(output / 'report.html')}")
    if outcome.errors:
        raise SystemExit(1)


@sonar.command()
@_scene_options
@click.option("-o", "--output", type=FILE, required=True, help="The model file to write.")
@click.option(
    "--false-alarms",
    type=click.FloatRange(0),
    default=1.0,
    show_default=True,
    metavar="RATE",
    help="How many to allow in an image, or in a stretch of track as long as the swath is wide.",
)
def train(
    inputs: tuple[Path, ...],
    output: Path,
    false_alarms: float,
    object_size: float | None,
    jobs: int | None,
    **options: Any,
) -> None:
    """Learn from images with YOLO labels, or from marked contact lists."""
    from itlrs.sonar import Recognizer
    from itlrs.sonar.inventory import labelled_files

    with _plain_messages():
        if output.exists() and output.stat().st_size and not _is_model(output):
            raise ValueError(f"{output} is there already and is not a model; choose another name")
        labelled = labelled_files(inputs)
        output.parent.mkdir(parents=True, exist_ok=True)
        recognizer = Recognizer(
            false_alarms_per_image=false_alarms,
            object_size=object_size or labelled.object_size,
            n_jobs=jobs or -1,
            verbose=True,
        )
        recognizer.fit(labelled.files, labelled.labels, **options).save(output)
    found = recognizer.evaluation_.detection_probability(false_alarms)
    click.echo(f"Cross-validated: {recognizer.evaluation_}")
    click.echo(
        f"Operating point: scores above {recognizer.threshold_:.2f} find {found} of the objects, "
        f"at {false_alarms:g} false alarms per image"
    )
    click.echo(f"Wrote {click.format_filename(output)}")


@sonar.command()
@_scene_options
@click.option(
    "--model", type=FILE, help="From `itlrs sonar train`. Without one, the detector ranks."
)
@click.option(
    "-o",
    "--output",
    type=FILE,
    default="curves.png",
    show_default=True,
    help="Where to draw the curves.",
)
def evaluate(
    inputs: tuple[Path, ...],
    model: Path | None,
    output: Path,
    object_size: float | None,
    jobs: int | None,
    **options: Any,
) -> None:
    """Score a model on labelled images or marked contact lists, and draw its curves."""
    from itlrs.plots import plot_detection_curves
    from itlrs.sonar.inventory import labelled_files
    from itlrs.sonar.writing import replacing

    with _plain_messages():
        labelled = labelled_files(inputs)
        size = object_size or (None if model else labelled.object_size)
        recognizer = _recognizer(model, size, jobs)
        evaluation = recognizer.evaluate(labelled.files, labelled.labels, **options)
        click.echo(evaluation)
        if model:
            found, false_alarms = evaluation.at(recognizer.threshold_)
            click.echo(
                f"At the model's threshold: {found:.2f} of the objects, and {false_alarms:.2f} "
                "false alarms per image"
            )
        with replacing(output, "wb") as file:
            plot_detection_curves(evaluation).savefig(
                file, format=output.suffix[1:] or "png", dpi=130
            )
    click.echo(f"Wrote {click.format_filename(output)}")


def _recognizer(model: Path | None, object_size: float | None, jobs: int | None) -> "Recognizer":
    from itlrs.sonar import Recognizer

    recognizer = Recognizer.load(model) if model else Recognizer()
    recognizer.n_jobs, recognizer.verbose = jobs or -1, True
    return recognizer.resized(object_size) if object_size else recognizer


def _is_model(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, "manifest.npy").exists()


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    import joblib

    try:
        from distributed import Client
    except ImportError:
        raise ValueError("--scheduler needs Dask: install itlrs with its 'dask' extra") from None
    with Client(address, timeout=10), joblib.parallel_config("dask"):
        yield


@contextmanager
def _plain_messages() -> Iterator[None]:
    """Errors in the input, and warnings, as one line each."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")  # itlrs has its own limit on pixels
        warnings.showwarning = lambda message, *_, **__: click.echo(f"Warning: {message}", err=True)
        try:
            yield
        except OSError as error:
            named = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise click.ClickException(named) from None
        except ValueError as error:
            raise click.ClickException(str(error)) from None
