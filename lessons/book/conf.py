"""Sphinx's settings."""

project = html_title = "minitfm"
extensions = ["myst_parser", "sphinxcontrib.katex", "lessons.book.search"]
myst_enable_extensions = ["attrs_block", "attrs_inline", "dollarmath"]
myst_heading_anchors = 4
smartquotes = False  # it would turn the -- of an option into a dash
suppress_warnings = ["misc.highlighting_failure"]  # a quoted method is not a whole program
highlight_language = "text"

html_theme = "furo"
html_favicon = "static/icon.svg"
html_static_path = ["static"]
html_css_files = ["book.css", "run.css"]
SCRIPTS = "beside", "fit", "front", "progress", "run"
html_js_files = [(f"{name}.js", {"defer": "defer"}) for name in SCRIPTS]
html_show_copyright = html_show_sourcelink = html_copy_source = html_use_index = False
pygments_style, pygments_dark_style = "a11y-high-contrast-light", "github-dark"
katex_css_path = "katex/dist/katex.min.css"
