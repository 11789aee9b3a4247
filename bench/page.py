"""The generated parts of docs/benchmarks.md, each between `<!-- name -->` and `<!-- end -->`."""

import os
import platform
import re
from contextlib import redirect_stdout
from importlib import metadata
from io import StringIO
from pathlib import Path

import linclass
from bench.report import paragraph

PACKAGES = """numpy scipy scikit-learn pandas river numba mlxtend glum liblinear-official
scikit-learn-intelex snapml dask dask-ml""".split()  # noqa: SIM905


def cpu_name():
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    found = re.search(r"cpu family\s*: (\d+).*?model name\s*: ([^\n]*)", text, re.DOTALL)
    return f"{found[2]} (family {found[1]})" if found else platform.processor()


def machine():
    with redirect_stdout(StringIO()) as config:
        linclass.show_config()
    kernel = re.search(r"kernel:\s*(\S+)", config.getvalue())[1]
    installed = {package.name: package.version for package in metadata.distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in PACKAGES if name in installed)
    return paragraph(f"""
        The machine has {os.cpu_count()} cores of {cpu_name()}, and runs {platform.system()} on
        {platform.machine()}. The software is linclass with its {kernel} kernel, Python
        {platform.python_version()}, {versions}.""")


def replace(page, name, text):
    before, marker, rest = page.read_text(encoding="utf-8").partition(f"<!-- {name} -->\n")
    if not marker:
        raise ValueError(f"{page} has no line <!-- {name} -->.")
    after = rest[rest.index("<!-- end -->") :]
    page.write_text(before + marker + (text and f"\n{text}\n\n") + after, encoding="utf-8")


def write(page, suite, tables):
    replace(page, "machine", machine())
    replace(page, suite, "\n\n".join(map(str, tables)))
    lists = {table.title: "\n".join(table.defeats()) for table in tables}
    defeats = (f"**{title}**\n\n{items}" for title, items in lists.items() if items)
    replace(page, f"{suite}: peers", "\n\n".join(defeats))
