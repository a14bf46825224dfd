"""`goalgraph graph`. Each handler imports what it needs, so that --help answers at once."""

import argparse
import json
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from itertools import combinations
from pathlib import Path

from goalgraph.cli.output_files import check_output, same_file
from goalgraph.cli.parsing import Commands, add_command, add_group
from goalgraph.errors import BadInputError

_PICTURES = (".html", ".svg", ".png")


def add_graph_command(commands: Commands) -> None:
    graph = add_group(commands, "graph", "describe, merge or draw aim graphs")
    actions = graph.add_subparsers(dest="action", required=True, metavar="ACTION")

    def action(handler: Callable[[Namespace], int], summary: str, example: str) -> argparse.ArgumentParser:
        return add_command(actions, handler.__name__, handler, summary, example)

    describing = action(info, "count a graph's nodes, edges and verdicts", "run.graphml --json")
    merging = action(merge, "pool graphs into one, and link similar aims", "a.graphml b.graphml -o both.graphml")
    showing = action(show, "draw a graph as an offline page, an SVG or a PNG", "run.graphml -o run.svg")
    for each in (describing, showing):
        each.add_argument("file", type=Path, metavar="FILE", help="a GraphML file")
    merging.add_argument("files", type=Path, nargs="+", metavar="FILE", help="GraphML files")
    merging.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help="the GraphML file to write")
    merging.add_argument("--namespace", action="store_true", help="keep each file's aims apart, as FILE_NAME::aim")
    merging.add_argument("--no-links", action="store_true", help="add no Similar links, and so load no model")
    for each in (describing, merging):
        each.add_argument("--json", action="store_true", help="print the counts as one JSON object")
    showing.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help=".html, .svg or .png (default: FILE_NAME.html, here)"
    )
    showing.add_argument("--hide-ruled-out", action="store_true", help="leave the dead ends out")


def info(arguments: Namespace) -> int:
    from goalgraph.agent.graph.graphml import read_graph
    from goalgraph.agent.graph.summary import format_summary, summarise

    summary = summarise(read_graph(arguments.file))
    print(json.dumps(summary) if arguments.json else format_summary(summary))
    return 0


def merge(arguments: Namespace) -> int:
    from goalgraph._util.environment import stop_calls_home
    from goalgraph.agent.graph import graphml
    from goalgraph.agent.graph.merge import link_similar, merge, namespaced, one_node_an_aim
    from goalgraph.agent.graph.summary import format_summary, summarise
    from goalgraph.models.embeddings import Embedder

    files, output = arguments.files, arguments.output
    check_output(output, files)
    for one, other in combinations(files, 2):
        if same_file(one, other):
            raise BadInputError(f"{other} is given twice, which would count its evidence twice.")
    graphs = {name: graphml.read_graph(file) for name, file in zip(_short_names(files), files, strict=True)}
    if arguments.namespace:
        graphs = {name: namespaced(each, name.removesuffix(".graphml")) for name, each in graphs.items()}
    else:
        graphs = {name: one_node_an_aim(each) for name, each in graphs.items()}
    graph = merge(graphs)
    if not arguments.no_links:
        stop_calls_home()
        graph = link_similar(graph, Embedder().similar_pairs)
    content = graphml.to_graphml(graph).encode()
    if len(content) > graphml.MAX_BYTES:
        raise BadInputError(f"The merged graph is over {graphml.MAX_BYTES // 1_000_000} MB, too large to read again.")
    _write(output, content)
    summary = summarise(graph)
    print(json.dumps(summary) if arguments.json else format_summary(summary))
    return 0


def show(arguments: Namespace) -> int:
    from goalgraph.agent.graph.graphml import read_graph
    from goalgraph.agent.graph.pictures.explorer import to_page
    from goalgraph.agent.graph.pictures.svg import to_svg

    output = arguments.output or Path(f"{arguments.file.stem}.html")
    suffix, hide = output.suffix.lower(), arguments.hide_ruled_out
    check_output(output, [arguments.file])
    if suffix not in _PICTURES:
        raise BadInputError(f"Cannot tell what to draw from the name {output}. End it in {', '.join(_PICTURES)}.")
    graph = read_graph(arguments.file)
    if suffix == ".png":
        from goalgraph.agent.graph.pictures.png import to_png

        _write(output, to_png(graph, hide_ruled_out=hide))
    elif suffix == ".svg":
        _write(output, to_svg(graph, hide_ruled_out=hide).encode())
    else:
        _write(output, to_page(graph, arguments.file.name, hide_ruled_out=hide).encode())
    return 0


def _short_names(files: Sequence[Path]) -> list[str]:
    """File names, with folders where they are needed: every session's graph has the same name."""
    names = [file.name for file in files]
    if len(set(names)) == len(names):
        return names
    paths = [file.resolve() for file in files]
    shared = os.path.commonpath([path.parent for path in paths])
    return [path.relative_to(shared).as_posix() for path in paths]


def _write(output: Path, content: bytes) -> None:
    output.write_bytes(content)
    print(f"Wrote {output}", file=sys.stderr)
