"""Numeric routines that know nothing of files or studies, each written once for CPU and CUDA.

`lanes` explains how a kernel is written, and `target` how one is run.
"""
