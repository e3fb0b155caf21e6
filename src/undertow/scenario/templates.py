"""Jinja templates that give the same text for the same values, within a limit on work.

Every expression of a template is rewritten to pass its value through a `Meter`, so loops and
recursion run out of work. What could do too much in a single step is paid for before it runs.
"""

from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any

from jinja2 import StrictUndefined, TemplateError, Undefined, meta, nodes, pass_context
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment
from jinja2.visitor import NodeTransformer

from undertow.scenario.template_work import GROWING, MAX_CHARACTERS, Meter, TooMuchWork

# A short template made of these alone can only choose among texts, and needs no meter.
_CHOOSING = (
    *(nodes.Output, nodes.TemplateData, nodes.Name, nodes.Const, nodes.List, nodes.Dict),
    *(nodes.Pair, nodes.If, nodes.CondExpr, nodes.Compare, nodes.Operand),
    *(nodes.And, nodes.Or, nodes.Not),
)
_SHORT = 300  # nodes
_METER: ContextVar[Meter] = ContextVar("meter")


class Refused(TemplateError):
    """A template that could differ between two renderings, or might never finish."""

    def __init__(self) -> None:
        super().__init__(
            "a template must give the same text each time, with little work and within the limit "
            f"of {MAX_CHARACTERS:,} characters; take out any `random`, huge power, repeat or "
            "padding, endless or deeply nested loop, and recursion"
        )


class Template:
    """A compiled template. Making or rendering one may raise `Refused`.

    Example:
        Template("Dear {{ name }}").render({"name": "Ann"})
    """

    def __init__(self, source: str) -> None:
        jinja = _environment()
        try:
            tree = jinja.parse(source)
            if any(used.name == "random" for used in tree.find_all(nodes.Filter)):
                raise Refused
            self._is_metered = not _only_chooses(tree)
            if self._is_metered:
                tree = _Metering().visit(tree).set_environment(jinja)
            self._compiled = jinja.from_string(tree)
            self.variables = frozenset(meta.find_undeclared_variables(tree))
        except (RecursionError, SyntaxError, ValueError, MemoryError) as error:
            raise Refused from error  # Python's own limits on nesting and on digits

    def render(self, values: Mapping[str, str]) -> str:
        if not self._is_metered:
            return self._compiled.render(values)
        _METER.set(Meter())
        try:
            return self._compiled.render(values)
        except (TooMuchWork, RecursionError, OverflowError, MemoryError) as error:
            raise Refused from error


def _only_chooses(tree: nodes.Template) -> bool:
    found = list(tree.find_all(nodes.Node))
    lookups = [
        call
        for call in tree.find_all(nodes.Call)
        if isinstance(call.node, nodes.Getattr)
        and isinstance(call.node.node, nodes.Dict)
        and call.node.attr == "get"
    ]
    others = sum(not isinstance(node, _CHOOSING) for node in found)
    return len(found) <= _SHORT and others == 2 * len(lookups)  # each is a call and an attribute


class _Metering(NodeTransformer):
    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        node = super().generic_visit(node)
        if isinstance(node, nodes.CallBlock):
            node.call = node.call.node  # type: ignore[assignment]  # Jinja needs the bare call
        if isinstance(node, nodes.Output | nodes.Concat):
            node.nodes = [_through("_printed", part) for part in node.nodes]
        is_value = isinstance(node, nodes.Expr) and getattr(node, "ctx", "load") == "load"
        if is_value and not isinstance(node, nodes.Slice | nodes.NSRef):
            return _through("_counted", node)
        return node


def _through(name: str, node: nodes.Node) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


@pass_context  # which keeps Jinja from working the expression out while it compiles
def _counted(_: Context, value: Any) -> Any:
    _METER.get().count(value)
    return value


def _printed(value: Any) -> Any:
    """A method or an iterator would be printed with its address in memory, and a set unordered."""
    if not isinstance(value, Undefined) and (callable(value) or isinstance(value, Iterator | set)):
        raise TemplateError("it prints a method or a sequence; add `()`, or `| join`")
    return value


def _refuse(*_: Any, **__: Any) -> None:
    raise Refused


def _paid_in_advance(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    place = 1 if hasattr(function, "jinja_pass_arg") else 0  # Jinja's own argument comes first

    @wraps(function)
    def paid(*args: Any, **kwargs: Any) -> Any:
        given = _listed(args)
        named = [kwargs[key] for key in sorted(kwargs, reverse=True)]  # `old`, and then `new`
        _METER.get().before_call(name, given[place], [*given[place + 1 :], *named])
        return function(*given, **kwargs)

    return paid


def _listed(arguments: tuple[Any, ...]) -> list[Any]:
    """An iterator has no size until it is read."""
    return [list(given) if isinstance(given, Iterator) else given for given in arguments]


class _Sandbox(SandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "%"})

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        _METER.get().before_operator(operator, left, right)
        return super().call_binop(context, operator, left, right)

    def call(self, context: Context, method: Any, /, *args: Any, **kwargs: Any) -> Any:
        inner = getattr(method, "__wrapped__", method)  # the sandbox wraps str.format
        name, subject = getattr(inner, "__name__", ""), getattr(inner, "__self__", None)
        if isinstance(subject, str | bytes | int):
            args = tuple(_listed(args))
            # Inside a loop or a block, Jinja passes that scope's variables along.
            named = [v for key, v in kwargs.items() if key not in ("_loop_vars", "_block_vars")]
            if name in ("format", "format_map"):
                _METER.get().before_format(str(subject), [*args, *named])
            elif name == "join" and args:
                _METER.get().before_call(name, args[0], [subject])
            elif name in GROWING:
                _METER.get().before_call(name, subject, [*args, *named])
        return super().call(context, method, *args, **kwargs)


@cache
def _environment() -> SandboxedEnvironment:
    jinja = _Sandbox(undefined=StrictUndefined, keep_trailing_newline=True, optimized=False)
    jinja.globals.clear()  # so that a column may be called `range`
    for name in GROWING & set(jinja.filters):
        jinja.filters[name] = _paid_in_advance(name, jinja.filters[name])
    jinja.filters.update(_counted=_counted, _printed=_printed, random=_refuse)
    return jinja
