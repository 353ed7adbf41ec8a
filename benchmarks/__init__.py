"""Measurements. Run them from the project's root, on an idle Linux machine.

    python -m benchmarks                 every figure of speed and memory
    python -m benchmarks.quality NAME    a translator's score, after minutes or an hour
    python -m benchmarks.table3          the paper's Table 3, at our scale
    python -m benchmarks.bundle RUN      the bundled translator
    python -m benchmarks.gpu             a real GPU

Each saves its figures under results/, and `python -m benchmarks.report` writes them into the docs.
"""
