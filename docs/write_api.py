"""Write api.md from the docstrings."""

import inspect
import re
from pathlib import Path

import linclass
import linclass.dask
import linclass.onnx
import linclass.plot
import linclass.river
from linclass import AdalineGD, AdalineSGD, LogisticGD, LogisticSGD, Perceptron

PAGE = Path(__file__).with_name("api.md")
ESTIMATORS = [Perceptron, AdalineGD, AdalineSGD, LogisticGD, LogisticSGD]
SECTION = re.compile(r"^(\w+)\n-{3,}\n", re.MULTILINE)
ENTRY = re.compile(r"^(\S.*)((?:\n +.*)*)", re.MULTILINE)


def sections(thing):
    """A numpydoc docstring, as its text and a dict from title to (head, description) pairs."""
    text, *rest = SECTION.split(inspect.getdoc(thing).replace("``", "`"))
    entries = [[(h, " ".join(b.split())) for h, b in ENTRY.findall(body)] for body in rest[1::2]]
    return text.strip(), dict(zip(rest[::2], entries, strict=True))


def call(name, thing):
    signature = inspect.signature(thing)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}"


def bullets(entries):
    lines = []
    for head, description in entries:
        name, named, kind = head.partition(" : ")
        subject = f"`{name}` ({kind})" if named else head
        lines.append(f"- {subject}: {description}" if description else f"- {subject}")
    return "\n".join(lines)


def describe(name, function):
    text, parts = sections(function)
    lists = [f"{title}:\n\n{bullets(entries)}" for title, entries in parts.items()]
    return "\n\n".join([f"### `{call(name, function)}`", text, *lists])


def only(owners):
    return "" if owners == ESTIMATORS else f" Only {', '.join(cls.__name__ for cls in owners)}."


def shared_parameters():
    """Each parameter once. The signatures show who takes it, and its default."""
    entries = {}
    for estimator in ESTIMATORS:
        for head, description in sections(estimator)[1]["Parameters"]:
            entries[head.partition(", default=")[0]] = description
    return bullets(entries.items())


def members(kind):
    """The public members of this kind, each with the estimators that have it."""
    found = {}
    for estimator in ESTIMATORS:
        for name, member in inspect.getmembers(estimator, lambda member: isinstance(member, kind)):
            if not name.startswith("_"):
                found.setdefault((name, member.__doc__), (member, []))[1].append(estimator)
    return [((name, member), owners) for (name, _), (member, owners) in sorted(found.items())]


def page():
    parts = ["# API reference", "`make api` writes this page from the docstrings.", "## Estimators"]
    for estimator in ESTIMATORS:
        name = estimator.__name__
        parts += [f"### {name}", f"`{call(name, estimator)}`", sections(estimator)[0]]
    parts += ["## Parameters", shared_parameters(), "## Attributes"]
    parts.append(
        "\n".join(
            f"- `{name}`: {' '.join(inspect.getdoc(member).split())}{only(owners)}"
            for (name, member), owners in members(property)
        )
    )
    parts.append("## Methods")
    for (name, method), owners in members(type(page)):
        parts += filter(None, [describe(name, method), only(owners).strip()])
    for module in (linclass, linclass.plot, linclass.dask, linclass.river, linclass.onnx):
        parts.append(f"## `{module.__name__}`")
        for name in module.__all__:
            member = getattr(module, name)
            if inspect.isclass(member) and issubclass(member, Exception):
                parts += [f"### `{name}`, a `{member.__base__.__name__}`", inspect.getdoc(member)]
            elif member not in ESTIMATORS:
                parts.append(describe(name, member))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
