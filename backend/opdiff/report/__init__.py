"""Plotly figures, and reports as HTML, Markdown, CSV, xlsx and JSON."""
