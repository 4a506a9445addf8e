"""The comparisons as a bar chart, in SVG."""

import math
from xml.sax.saxutils import escape

from bench.tables import TIMES

_WIDTH, _LEFT, _RIGHT, _TOP, _ROW = 900, 490, 840, 64, 28
_STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.heading { font-size: 15px; font-weight: 600 }
.minor { fill: #59636e }
.grid { stroke: #d1d9e0 }
.peer { stroke: #1f2328; stroke-width: 1.5 }
"""


def draw(comparisons):
    """The scale is logarithmic, so that twice as fast and half as fast are equally far from the peer."""
    ratios = [each.ratio for each in comparisons]
    lowest, highest = math.floor(math.log2(min(*ratios, 1))), math.ceil(math.log2(max(*ratios, 2)))
    bottom = _TOP + _ROW * len(comparisons)

    def x(ratio):
        return round(_LEFT + (_RIGHT - _LEFT) * (math.log2(ratio) - lowest) / (highest - lowest))

    shapes = [_text(16, 28, "How many times as fast as its peer kubegraft is", "start", "heading")]
    for power in range(lowest, highest + 1):
        at, style = x(2**power), "grid" if power else "peer"
        shapes.append(f'<path class="{style}" d="M{at} {_TOP - 4}V{bottom}"/>')
        shapes.append(_text(at, _TOP - 10, f"{2**power:g}{TIMES}", "middle", "minor"))
    for row, each in enumerate(comparisons):
        y = _TOP + row * _ROW
        start, end = sorted((x(1), x(each.ratio)))
        colour = "#0969da" if each.ratio >= 1 else "#bc4c00"
        shapes.append(_text(_LEFT - 12, y + 17, f"{each.title.replace('`', '')}, vs {each.peer}", "end"))
        shapes.append(f'<rect x="{start}" y="{y + 4}" width="{end - start}" height="18" fill="{colour}"/>')
        shapes.append(_text(end + 6, y + 17, f"{each.ratio:.1f}{TIMES}", "start"))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" viewBox="0 0 {_WIDTH} {bottom + 16}">',
            f"<style>{_STYLE}</style>",
            '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def _text(x, y, words, anchor, style=""):
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" class="{style}">{escape(words)}</text>'
