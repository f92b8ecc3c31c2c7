"""Small deliberate faults in a source file: each changes one operator, constant or guard within one function."""

import ast
from copy import deepcopy
from typing import NamedTuple

OPERATORS = {
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.LtE],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Add],
    ast.Div: [ast.Mult],
}
OPPOSITES = {"all": "any", "any": "all", "min": "max", "max": "min", "low": "high", "high": "low"}
RELATIONS = {">": ">=", ">=": ">", "=": ">="}


class Mutant(NamedTuple):
    name: str  # It holds no line number, so that it survives edits elsewhere.
    function: str
    lines: range
    definition: ast.FunctionDef
    place: int
    replacement: ast.AST

    def applied(self):
        definition = deepcopy(self.definition)
        target = list(ast.walk(definition))[self.place]
        replacement = self.replacement

        class Replace(ast.NodeTransformer):
            def visit(self, node):
                return ast.copy_location(replacement, node) if node is target else self.generic_visit(node)

        return ast.fix_missing_locations(Replace().visit(definition))


def changed(node, **fields):
    return type(node)(**dict(ast.iter_fields(node)) | fields)


def faults(node):
    match node:
        case ast.Compare(ops=ops):
            for at, op in enumerate(ops):
                for other in OPERATORS.get(type(op), ()):
                    yield changed(node, ops=[*ops[:at], other(), *ops[at + 1 :]])
        case ast.BinOp(op=op) | ast.AugAssign(op=op):
            yield from (changed(node, op=other()) for other in OPERATORS.get(type(op), ()))
        case ast.BoolOp(values=values):
            for at in range(len(values)):
                rest = values[:at] + values[at + 1 :]
                yield changed(node, values=rest) if len(rest) > 1 else rest[0]
        case ast.UnaryOp(op=ast.Not() | ast.USub()):
            yield node.operand
        case ast.Constant(value=bool()):
            yield ast.Constant(not node.value)
        case ast.Constant(value=str()) if node.value in RELATIONS:
            yield ast.Constant(RELATIONS[node.value])
        case ast.Name(ctx=ast.Load()) if node.id in ("all", "any", "min", "max"):
            yield changed(node, id=OPPOSITES[node.id])
        case ast.Attribute(ctx=ast.Load()) if node.attr in ("low", "high"):
            yield changed(node, attr=OPPOSITES[node.attr])
        case ast.IfExp():
            yield from (node.body, node.orelse)
        case ast.If():
            yield changed(node, test=ast.BoolOp(ast.And(), [node.test, ast.Constant(False)]))
        case ast.Expr(value=ast.Call()) if ast.unparse(node) != "checkpoint()":
            yield ast.Pass()


def wording(definition):
    """The nodes that only make up a message, a type or a default."""
    roots = [*definition.decorator_list, definition.args, definition.returns]
    for node in ast.walk(definition):
        if isinstance(node, ast.Raise | ast.JoinedStr | ast.Assert):
            roots.append(node)
        elif isinstance(node, ast.AnnAssign):
            roots.append(node.annotation)
    return {id(node) for root in roots if root for node in ast.walk(root)}


def headline(node):
    return ast.unparse(node).partition("\n")[0]


def mutants(path, label):
    module = ast.parse(path.read_text())
    scopes = [("", module), *((f"{node.name}.", node) for node in module.body if isinstance(node, ast.ClassDef))]
    for prefix, scope in scopes:
        for definition in (node for node in scope.body if isinstance(node, ast.FunctionDef)):
            function = prefix + definition.name
            skipped = wording(definition)
            for place, node in enumerate(ast.walk(definition)):
                for replacement in () if id(node) in skipped else faults(node):
                    name = f"{label} {function}: {headline(node)} => {headline(replacement)}"
                    lines = range(node.lineno, (node.test if isinstance(node, ast.If) else node).end_lineno + 1)
                    yield Mutant(name, function, lines, definition, place, replacement)
