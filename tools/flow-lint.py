#!/usr/bin/env python3
"""usage: flow-lint FILE... [-- CFLAGS]

Finds the mistakes in libflow's suspending functions that compilers miss: plain locals and stack
addresses that a suspension loses, jumps across a body's braces, and calls that are not awaited.
A comment with `flow-lint: allow`, on a line or on the one before it, silences that line.
The exit status is 0 if there is no finding, 1 if there is one, and 2 if a file could not be
checked. Clang parses the files; set CLANG to choose which.
"""
import bisect
import concurrent.futures
import functools
import json
import linecache
import os
import re
import shutil
import subprocess
import sys

# The labels that include/flow/machinery.h puts after each suspension and before each body.
OUR_LABEL = re.compile(r"flow_at_\d+")
# Functions that fill their first argument without reading it.
FILLERS = {"memset", "snprintf", "sprintf", "strcpy", "vsnprintf"}
# The library's functions that return one of these keep a `void *` for later, but for the exceptions.
KEEPERS = {"flow_t *", "flow_state_t *", "flow_op_t"}
NOT_KEEPERS = {"flow_of", "flow_suspend"}
LOOPS = {"ForStmt", "WhileStmt", "DoStmt"}


# ---- Clang's syntax tree, as JSON ----


def kind(node):
    return node.get("kind")


def children(node):
    return node.get("inner", [])


def descendants(node):
    yield node
    for child in children(node):
        yield from descendants(child)


def type_of(node):
    return node.get("type", {}).get("qualType", "")


def is_operator(node, opcode):
    return kind(node) in ("UnaryOperator", "BinaryOperator") and node["opcode"] == opcode


def unwrap(node, wrappers=("ParenExpr", "ImplicitCastExpr", "CStyleCastExpr")):
    while kind(node) in wrappers:
        node = children(node)[0]
    return node


def referent(node):
    """The declaration that an expression names, or {}. `*&x` names x."""
    node = unwrap(node)
    if is_operator(node, "*") and is_operator(unwrap(children(node)[0]), "&"):
        return referent(children(unwrap(children(node)[0]))[0])
    return node.get("referencedDecl", {})


def callee(call):
    return referent(children(call)[0]).get("name", "the call")


def truth(condition):
    """True or False if a condition is a literal or left out, else None."""
    node = unwrap(condition)
    if not node:
        return True
    return node["value"] != "0" if kind(node) == "IntegerLiteral" else None


def evaluated(node):
    """The children of a node that run when it does."""
    if kind(node) == "UnaryExprOrTypeTraitExpr":
        return []
    if kind(node) == "GenericSelectionExpr":
        return [children(case)[-1] for case in children(node) if case.get("selected")]
    return children(node)


class Construct:
    """FLOW_WITH, FLOW_FOR or FLOW_DEFER: `if (1) { call } else for if else for if else body:`."""

    def __init__(self, call, label):
        self.call, self.label = call, label
        self.defers = kind(children(call)[0]) == "DoStmt"
        self.once = self.defers or any(kind(node) == "BreakStmt" for node in descendants(call))

    @classmethod
    def of(cls, statement):
        node = statement
        for expected in ("IfStmt", "ForStmt", "IfStmt", "ForStmt", "IfStmt"):
            if kind(node) != expected:
                return None
            node = children(node)[-1]
        if kind(node) == "LabelStmt" and OUR_LABEL.fullmatch(node["name"]):
            return cls(children(statement)[1], node)
        return None


def plain_locals(function):
    variables = (node for node in descendants(function) if kind(node) == "VarDecl")
    automatic = (node for node in variables if node.get("storageClass") not in ("static", "extern"))
    return {node["id"] for node in automatic if not re.fullmatch(r"self|flow_\w+_", node["name"])}


# ---- Locals that do not survive ----

LIVE = -1


class LostLocals:
    """Follows every path through a function, again and again until nothing new is learnt.

    The state maps each local that has been given a value to LIVE, or to the offset of a
    suspension that lost it. It is None where the code cannot be reached."""

    def __init__(self, function, source):
        self.function, self.source = function, source
        self.locals = plain_locals(function)
        self.arrivals = {}  # the state that jumps bring to each target
        self.found = {}
        self.state = self.on_break = self.on_continue = self.switch = None
        self.changed = True

    def findings(self):
        while self.changed:
            self.changed, self.state = False, {}
            self.visit(children(self.function))
        return self.found.values()

    @staticmethod
    def either(a, b):
        if a is None or b is None:
            return b if a is None else a
        return {key: max(a.get(key, LIVE), b.get(key, LIVE)) for key in a.keys() | b.keys()}

    def may_jump(self, target):
        merged = self.either(self.arrivals.get(target), self.state)
        self.changed |= merged != self.arrivals.get(target)
        self.arrivals[target] = merged

    def jump(self, target):
        self.may_jump(target)
        self.state = None

    def arrive(self, target):
        self.state = self.either(self.state, self.arrivals.get(target))

    def lose_all(self, label):
        if self.state is not None:
            here = self.source.offset(label)
            self.state = {key: here if at == LIVE else at for key, at in self.state.items()}

    def assign(self, variable):
        if self.state is not None and variable.get("id") in self.locals:
            self.state = {**self.state, variable["id"]: LIVE}

    def visit(self, nodes, **targets):
        """Runs through nodes, with other targets for break, continue or case if they are given."""
        outer = {name: getattr(self, name) for name in targets}
        vars(self).update(targets)
        for node in nodes:
            if visitor := getattr(self, f"visit_{kind(node)}", None):
                visitor(node)
            else:
                self.visit(evaluated(node))
        vars(self).update(outer)

    def branch(self, condition, then, otherwise):
        self.visit([condition])
        before, known = self.state, truth(condition)
        self.state = None if known is False else before
        self.visit(then)
        after_then, self.state = self.state, None if known else before
        self.visit(otherwise)
        self.state = self.either(after_then, self.state)

    def loop(self, node, before, body, after, step=()):
        """`before` and `after` are the conditions on each side of the body; {} is none."""
        top, again, end = ((node["id"], place) for place in ("top", "again", "end"))

        def leave_unless(condition):
            self.visit([condition])
            if not truth(condition):
                (self.jump if truth(condition) is False else self.may_jump)(end)

        self.arrive(top)
        leave_unless(before)
        self.visit([body], on_break=end, on_continue=again)
        self.arrive(again)
        self.visit(step)
        leave_unless(after)
        self.jump(top)
        self.arrive(end)

    def construct(self, construct):
        before, broke = self.state, (construct.label["id"], "broke")
        self.lose_all(construct.label)
        self.visit(children(construct.label), on_break=broke, on_continue=None)
        self.state = before
        if not construct.defers:  # flow_defer suspends only on its way to failing
            passes_break = self.arrivals.get(broke) is not None
            self.visit([construct.call], on_break=self.on_break if passes_break else None)

    def visit_DeclRefExpr(self, node):
        variable = node["referencedDecl"]
        lost_at = (self.state or {}).get(variable["id"], LIVE)
        if lost_at == LIVE:
            self.assign(variable)  # its address may be on the way to being filled
            return
        line = self.source.place(lost_at)[1]
        problem = f"`{variable['name']}` does not survive the suspension or body at line {line}"
        remedy = f"make it a local of the FLOW_FN and write `self->{variable['name']}`"
        self.found[node["id"]] = node, "lost-local", f"{problem}: {remedy}"

    def visit_VarDecl(self, node):
        if self.state is not None:
            self.state = {key: at for key, at in self.state.items() if key != node["id"]}
        self.visit(children(node))
        if "init" in node:
            self.assign(node)

    def visit_BinaryOperator(self, node):
        left, right = children(node)
        if node["opcode"] == "&&":
            self.branch(left, [right], [])
        elif node["opcode"] == "||":
            self.branch(left, [], [right])
        elif node["opcode"] == "=" and referent(left):
            self.visit([right])
            self.assign(referent(left))
        else:
            self.visit([left, right])

    def visit_CallExpr(self, node):
        function, *arguments = children(node)
        filled = {}
        if callee(node) in FILLERS and arguments:
            first = unwrap(arguments[0])
            if is_operator(first, "&"):
                filled = referent(children(first)[0])
            elif type_of(first).endswith("]"):
                filled = referent(first)
        self.visit([function, *arguments[1 if filled else 0 :]])
        self.assign(filled)
        if "noreturn" in type_of(function):
            self.state = None

    def visit_CStyleCastExpr(self, node):
        if not (node["castKind"] == "ToVoid" and referent(node)):
            self.visit(children(node))

    def visit_IfStmt(self, node):
        if construct := Construct.of(node):
            self.construct(construct)
        else:
            self.visit_ConditionalOperator(node)

    def visit_ConditionalOperator(self, node):
        condition, then, *otherwise = children(node)
        self.branch(condition, [then], otherwise)

    def visit_ForStmt(self, node):
        start, _, condition, step, body = children(node)
        self.visit([start])
        self.loop(node, condition, body, {}, [step])

    def visit_WhileStmt(self, node):
        self.loop(node, *children(node), {})

    def visit_DoStmt(self, node):
        self.loop(node, {}, *children(node))

    def visit_SwitchStmt(self, node):
        subject, body = children(node)
        cases, end = (node["id"], "cases"), (node["id"], "end")
        self.visit([subject])
        if not has_default(body):
            self.may_jump(end)
        self.jump(cases)
        self.visit([body], on_break=end, switch=cases)
        self.arrive(end)

    def visit_CaseStmt(self, node):
        self.arrive(self.switch)
        self.visit(children(node)[-1:])

    visit_DefaultStmt = visit_CaseStmt

    def visit_LabelStmt(self, node):
        self.arrive(node["declId"])
        if OUR_LABEL.fullmatch(node["name"]):
            self.lose_all(node)
        self.visit(children(node))

    def visit_GotoStmt(self, node):
        self.jump(node["targetLabelDeclId"])

    def visit_BreakStmt(self, _):
        self.jump(self.on_break)

    def visit_ContinueStmt(self, _):
        self.jump(self.on_continue)

    def visit_ReturnStmt(self, node):
        self.visit(children(node))
        self.state = None


def has_default(node):
    if kind(node) == "SwitchStmt":
        return False
    return kind(node) == "DefaultStmt" or any(map(has_default, children(node)))


# ---- Mistakes that show in a function's shape ----


class Shape:
    def __init__(self, function):
        self.function = function
        self.locals = plain_locals(function)
        self.label_bodies, self.gotos = {}, []

    def findings(self):
        yield from self.check_jumps(self.function, None, None, False)
        for goto, body in self.gotos:
            if self.label_bodies[goto["targetLabelDeclId"]] is not body:
                remedy = "set a flag in `self`, and test it on the other side"
                yield goto, "jump-across-body", f"this goto crosses the braces of a body: {remedy}"
        yield from self.check_expressions(self.function, False)

    def check_jumps(self, node, body, switch_body, in_once_only):
        """`body` is the nearest around the node, and `switch_body` that of its switch."""
        if construct := Construct.of(node):
            yield from self.check_jumps(construct.call, body, switch_body, in_once_only)
            yield from self.check_jumps(construct.label, construct, switch_body, construct.once)
            return
        if kind(node) == "LabelStmt":
            self.label_bodies[node["declId"]] = body
        elif kind(node) == "GotoStmt":
            self.gotos.append((node, body))
        elif kind(node) == "SwitchStmt":
            switch_body = body
        elif kind(node) in ("CaseStmt", "DefaultStmt") and switch_body is not body:
            remedy = "put the whole switch inside the body, or the body inside one case"
            yield node, "jump-across-body", f"this case enters a body: {remedy}"
        elif kind(node) in LOOPS:
            in_once_only = False
        elif kind(node) == "ContinueStmt" and in_once_only:
            remedy = "use an `if`, or set a flag in `self` and continue after the body"
            yield node, "continue-in-body", f"this only ends the body, not a loop's round: {remedy}"
        for child in children(node):
            yield from self.check_jumps(child, body, switch_body, in_once_only)

    def check_expressions(self, node, awaited):
        kept = []
        if is_operator(node, "="):
            left, right = children(node)
            awaited |= referent(left).get("name") == "flow_result_"
            if in_self(left):
                kept = [right]
        elif kind(node) == "InitListExpr" and re.fullmatch(r"struct \w+_args_", type_of(node)):
            kept = children(node)
        elif kind(node) == "CallExpr" and type_of(node) == "flow_op_t" and not awaited:
            yield node, "not-awaited", f"{callee(node)} may suspend: put it inside FLOW_AWAIT"
        elif kind(node) == "CallExpr" and keeps_its_arg(node):
            kept = [argument for argument in children(node) if type_of(argument) == "void *"]
        if any(map(self.points_to_stack, kept)):
            remedy = "point into `self` or the heap, and keep a block with flow_block_clone"
            yield node, "stack-address", f"a suspension unwinds the address kept here: {remedy}"
        for child in evaluated(node):
            yield from self.check_expressions(child, awaited)

    def is_on_stack(self, place):
        place = unwrap(place, ("ParenExpr",))
        if kind(place) == "MemberExpr" and not place["isArrow"]:
            return self.is_on_stack(children(place)[0])
        if kind(place) == "ArraySubscriptExpr":
            return self.points_to_stack(children(place)[0])
        return kind(place) == "CompoundLiteralExpr" or referent(place).get("id") in self.locals

    def points_to_stack(self, value):
        """Whether a value is, or has a member that is, an address on the C stack."""
        takes_address = is_operator(value, "&") and kind(value) == "UnaryOperator"
        if takes_address or value.get("castKind") == "ArrayToPointerDecay":
            return self.is_on_stack(children(value)[0])
        if kind(value) == "ConditionalOperator":
            return any(map(self.points_to_stack, children(value)[1:]))
        passes_on = (
            kind(value) in ("ParenExpr", "CompoundLiteralExpr", "InitListExpr")
            or value.get("castKind") in ("LValueToRValue", "BitCast", "NoOp")
            or (kind(value) == "BinaryOperator" and type_of(value).endswith("*"))
            or (kind(value) == "CallExpr" and callee(value) == "flow_block_own")
        )
        return passes_on and any(map(self.points_to_stack, children(value)))


def keeps_its_arg(call):
    name = callee(call)
    return name.startswith("flow_") and type_of(call) in KEEPERS and name not in NOT_KEEPERS


def in_self(place):
    place = unwrap(place)
    if kind(place) in ("MemberExpr", "ArraySubscriptExpr") or is_operator(place, "*"):
        return in_self(children(place)[0])
    return referent(place).get("name") == "self"


# ---- Files ----


class Source:
    """A preprocessed file. Whatever a macro expands to stands on the line that used the macro."""

    def __init__(self, text):
        self.text = text
        self.markers = list(re.finditer(rb'^# (\d+) "(.*)".*\n', text, re.MULTILINE))
        self.starts = [marker.end() for marker in self.markers]

    @staticmethod
    def offset(node):
        return node["range"]["begin"]["offset"]

    def place(self, offset):
        marker = self.markers[bisect.bisect(self.starts, offset) - 1]
        path = os.fsdecode(marker[2].decode("unicode_escape").encode("latin-1"))
        return path, int(marker[1]) + self.text.count(b"\n", marker.end(), offset)


def step_functions(dump):
    """The suspending functions among the declarations that Clang printed one after another."""
    decoder = json.JSONDecoder()
    for start in re.finditer(r"^\{", dump, re.MULTILINE):
        declaration = decoder.raw_decode(dump, start.start())[0]
        if any(child.get("name") == "flow_frame_" for child in children(declaration)):
            yield declaration


def check_file(clang, path):
    """Returns the findings as (path, line, text), and Clang's complaint if it had one."""
    sys.setrecursionlimit(20000)  # a chain of `else if` is as deep as it is long
    run = functools.partial(subprocess.run, capture_output=True, check=True)
    dump_flags = ["-fsyntax-only", "-Xclang", "-ast-dump=json", "-Xclang", "-ast-dump-filter=_body_"]
    try:
        source = Source(run([*clang, "-E", "-x", "c", path]).stdout)
        dump = run([*clang, *dump_flags, "-x", "cpp-output", "-"], input=source.text).stdout
    except subprocess.CalledProcessError as error:
        return [], f"{error.stderr.decode(errors='replace')}flow-lint: cannot check {path}\n"
    findings = []
    for function in step_functions(dump.decode(errors="replace")):
        found = [*LostLocals(function, source).findings(), *Shape(function).findings()]
        for node, rule, message in found:
            file, line = source.place(source.offset(node))
            if not any("flow-lint: allow" in linecache.getline(file, n) for n in (line - 1, line)):
                findings.append((file, line, f"{message} [{rule}]"))
    return findings, ""


def find_clang():
    versioned = (f"clang-{version}" for version in range(40, 10, -1))
    names = [os.environ["CLANG"]] if os.environ.get("CLANG") else ["clang", *versioned]
    return next(filter(None, map(shutil.which, names)), None)


def main(arguments):
    split = arguments.index("--") if "--" in arguments else len(arguments)
    paths, flags = arguments[:split], arguments[split + 1 :]
    if paths in (["-h"], ["--help"]):
        print(__doc__, end="")
        return 0
    if not paths or any(path.startswith("-") for path in paths):
        print(__doc__, end="", file=sys.stderr)
        return 2
    clang = find_clang()
    if not clang:
        remedy = "install it (Debian: apt install clang), or set CLANG to its path"
        print(f"flow-lint: clang was not found: {remedy}", file=sys.stderr)
        return 2

    check = functools.partial(check_file, [clang, *flags, "-w", "-Qunused-arguments"])
    with concurrent.futures.ProcessPoolExecutor(min(len(paths), os.cpu_count() or 1)) as pool:
        results = list(pool.map(check, paths))
    findings = sorted({finding for found, _ in results for finding in found})
    for path, line, text in findings:
        print(f"{path}:{line}: error: {text}")
    complaints = "".join(complaint for _, complaint in results)
    sys.stderr.write(complaints)
    return 2 if complaints else 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
