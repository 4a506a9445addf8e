"""The work behind `explain`: how a live object came to differ from what was written."""
