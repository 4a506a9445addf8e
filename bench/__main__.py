"""The command behind `make bench`."""

import os
import sys
import tempfile
from pathlib import Path

import click

if sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2:
    sys.exit("The benchmark needs Linux and two cores: one for the server, and one for the load.")

from bench import (
    api_server,
    authorization,
    fairness,
    feature_growth,
    growth,
    lookups,
    memory,
    page,
    patching,
    previews,
    readiness,
    reviews,
    scanning,
    tables,
    validation,
)
from bench.figures import Plan
from bench.load import WrongAnswer

# These spend minutes on filling an API server, so they have a run and a table of their own.
_AT_SCALE = (lookups.lookups, readiness.readiness, scanning.large_scan)
# Each takes the plan and an empty folder, and yields figures.
MEASURES = {
    measure.__name__.replace("_", "-"): measure
    for measure in (
        reviews.small_pod,
        reviews.by_namespace,
        reviews.by_label,
        reviews.large_pod,
        authorization.abac,
        api_server.api_server,
        validation.validation,
        validation.twenty_rules,
        reviews.workers,
        previews.previews,
        patching.patch,
        patching.differences,
        memory.memory,
        reviews.burst,
        fairness.fairness,
        fairness.idle,
        growth.preview,
        growth.lint,
        growth.scan,
        growth.start_up,
        growth.reload,
        growth.config_map,
        growth.one_list,
        *_AT_SCALE,
        feature_growth.in_reviews,
        feature_growth.in_commands,
    )
}
_LISTING = "\b\nMeasures:\n" + "\n".join(f"  {name:14}{each.__doc__}" for name, each in MEASURES.items())


@click.command(epilog=_LISTING, context_settings={"show_default": True})
@click.argument("names", metavar="[MEASURE]...", nargs=-1, type=click.Choice(list(MEASURES)))
@click.option("--rounds", type=click.IntRange(1), default=5, help="Turns for each contender.")
@click.option("--seconds", type=click.FloatRange(0.1), default=1.0, help="The length of a turn under load.")
@click.option("--scale", is_flag=True, help="Take lookups, readiness and large-scan, and not the others.")
@click.option("--write", is_flag=True, help="Put the figures and the chart in docs/performance.md.")
def main(names, rounds, seconds, scale, write):
    """Measure kubegraft beside its peers. With no MEASURE, take all but those of --scale."""
    if write and names:
        raise click.UsageError("the page holds one whole run, so --write takes no MEASURE")
    plan, figures = Plan(rounds, seconds), []
    for name in names or [name for name, each in MEASURES.items() if (each in _AT_SCALE) == scale]:
        click.echo(f"{name}: {MEASURES[name].__doc__}", err=True)
        with tempfile.TemporaryDirectory(prefix="kubegraft-") as folder:
            try:
                figures += MEASURES[name](plan, Path(folder))
            except WrongAnswer as error:
                raise click.ClickException(f"{name} met a wrong answer: {error}") from error
    for table in tables.render(figures).values():
        click.echo(f"\n{table}")
    if write and scale:
        page.write_scale(figures)
    elif write:
        page.write(figures, plan)


if __name__ == "__main__":
    main(prog_name="python -m bench")
