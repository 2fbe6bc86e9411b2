import argparse
import os
import platform
from importlib import import_module
from importlib.metadata import version

SECTIONS = ("accuracy", "per_sample", "batches", "classify", "warps", "busy", "stages", "large_csv")
SECTIONS += ("plain_loop", "convolutions", "sweep", "predict", "reading")
LIBRARIES = ("numpy", "numba", "jax", "torch", "scikit-learn", "opencv-python-headless", "polars")

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default: all")
sections = parser.parse_args().sections or SECTIONS
if unknown := set(sections) - set(SECTIONS):
    parser.error(f"no such section: {', '.join(unknown)}")

print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
print(", ".join(f"{name} {version(name)}" for name in LIBRARIES))
for section in sections:
    module = import_module(f"benchmarks.{section}")
    print(f"\n{module.__doc__}")
    module.main()
