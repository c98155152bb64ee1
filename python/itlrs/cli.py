"""The ``itlrs`` command."""

import click


@click.group()
@click.version_option(package_name="itlrs")
def main() -> None:
    """Information-theoretic learning."""


@main.command()
def demo() -> None:
    """Time the information forces, and project the bundled digits."""
    from itlrs.demo import report  # scikit-learn takes a second to load, which --help need not

    for line in report():
        click.echo(line)
