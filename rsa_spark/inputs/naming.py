"""Where files in several folders share a name, their folders may be what names them."""

from collections import Counter, defaultdict
from dataclasses import replace

from rsa_spark.formats.kinds import FASTA, READERS
from rsa_spark.inputs.source import Source


def tell_apart(sources: list[Source]) -> list[Source]:
    """`a/genes.faa` becomes the proteome `a/genes`, and `P12345/out.pssm` the protein `P12345`."""
    folders: dict[tuple[str, str], set[str]] = defaultdict(set)
    for source in sources:
        folders[source.kind, source.name].add(_folder(source))
    names_in = Counter((kind, path) for (kind, _), paths in folders.items() for path in paths)
    renamed: dict[tuple[str, str, str], str] = {}
    for (kind, name), paths in folders.items():
        if len(paths) > 1 and kind == FASTA:
            renamed |= {(kind, name, p): f"{tail}/{name}" for p, tail in _tails(paths).items()}
        elif len(paths) > 1 and kind in READERS:
            alone = [path for path in paths if names_in[kind, path] == 1]
            renamed |= {(kind, name, p): tail.split("/")[0] for p, tail in _tails(alone).items()}
    return [replace(s, name=renamed.get((s.kind, s.name, _folder(s)), s.name)) for s in sources]


def _folder(source: Source) -> str:
    return str(source.file.location).rpartition("/")[0]


def _tails(paths: set[str] | list[str]) -> dict[str, str]:
    """The shortest endings that tell the paths apart."""
    depth = 1
    while len({tuple(path.split("/")[-depth:]) for path in paths}) < len(paths):
        depth += 1
    return {path: "/".join(path.split("/")[-depth:]) for path in paths}
