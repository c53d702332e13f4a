"""A study's report: sections of plain blocks, written out as Markdown and as one HTML page."""
