"""The figures as Markdown tables, which also read well in a terminal."""

import statistics

from bench.figures import Comparison, Growth, Load, Reading

TIMES = "\N{MULTIPLICATION SIGN}"


def render(figures):
    """One table for each type of figure that is there, by the type's name."""
    return {
        kind.__name__.lower(): _table(rows)
        for kind, row in _ROWS.items()
        if (rows := [row(figure) for figure in figures if type(figure) is kind])
    }


def _comparison(figure):
    def usual(times):
        seconds = statistics.median(times)
        return f"{1 / seconds:,.0f}/s" if figure.as_rate else _duration(seconds)

    verdict = "met" if figure.ratio >= (figure.goal or 0) else "missed"
    return {
        "Measure": figure.title,
        "Peer": figure.peer,
        "kubegraft": usual(figure.ours),
        "The peer": usual(figure.theirs),
        "Speed-up": f"{figure.ratio:.1f}{TIMES}",
        "Range": f"{min(figure.ratios):.1f} to {max(figure.ratios):.1f}",
        "Goal": f"{figure.goal:g}{TIMES}, {verdict}" if figure.goal else "",
    }


def _load(figure):
    return {
        "Measure": figure.title,
        "Server": figure.server,
        "p50": _duration(figure.p50),
        "p99": _duration(figure.p99),
        "CPU a review": _duration(figure.cpu_per_review),
        "Server's core": f"{figure.server_busy:.0%}",
        "Generator's core": f"{figure.generator_busy:.0%}",
    }


def _growth(figure):
    return {
        "Measure": figure.title,
        "Usual size": f"{figure.size:,} {figure.unit}",
        "Time": _duration(figure.usual),
        "At ten times the size": _duration(figure.tenfold),
        "Growth": f"{figure.tenfold / figure.usual:.1f}{TIMES}",
    }


def _reading(figure):
    return {"Measure": figure.title, "Result": figure.value, "Goal": figure.goal}


_ROWS = {Comparison: _comparison, Load: _load, Growth: _growth, Reading: _reading}


def _duration(seconds):
    if seconds < 0.001:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1000:.1f} ms" if seconds < 0.2 else f"{seconds:.2f} s"


def _table(rows):
    widths = {heading: max(len(heading), *(len(row[heading]) for row in rows)) for heading in rows[0]}
    head = [{heading: heading for heading in widths}, {heading: "-" * n for heading, n in widths.items()}]
    return "\n".join(
        f"| {' | '.join(row[heading].ljust(width) for heading, width in widths.items())} |"
        for row in head + rows
    )
