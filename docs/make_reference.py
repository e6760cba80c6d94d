"""Prints docs/reference.md from the declarations: python docs/make_reference.py > docs/reference.md"""

from collections import Counter

from firth.queries.catalog import QUERIES
from firth_cli.commands.query import SHARED
from firth_cli.main import COMMANDS, MODULES, load

TABLE = "| Option | Meaning |\n|---|---|"


def rows_of(name):
    """Each option of a command: how it is typed, and what it means."""
    for option in load(name).options():
        if MODULES[name] != "query" or option.name not in SHARED:
            typed = option.name.upper() if option.positional else ", ".join(option.flags)
            choices = f" One of: {', '.join(option.choices)}." if option.choices else ""
            yield f"`{typed}{' …' if option.many else ''}`", f"{option.help}{choices}".replace("|", "\\|")


rows = {name: list(dict.fromkeys(rows_of(name))) for name in MODULES}
shared = {}  # Where a flag has several meanings, only the commonest is shared.
for (typed, meaning), uses in Counter(row for own in rows.values() for row in own).most_common():
    if uses > 2 and typed.startswith("`-"):
        shared.setdefault(typed, meaning)

print("""# Reference

Every command and option, written from their declarations by `docs/make_reference.py`.

A query has the same parameters in the shell (`--min-score`), in Python (`min_score=`) and over HTTP
(`min_score=`). In the shell, each query also takes `-m MODEL` and `--json`, and can run
[from a file to a file](queries.md#from-a-file-to-a-file). Put `--` before a word that begins with a hyphen.
The exit code is 0 for success, 1 for a refusal, 2 for a mistyped command line and 130 after Ctrl-C.""")
print("\n## Shared options\n\nEach command's last row names those that it takes.\n", TABLE, sep="\n")
for typed in sorted(shared, key=lambda typed: typed.strip("`-")):
    print(f"| {typed} | {shared[typed]} |")
for title, group in COMMANDS.items():
    print(f"\n## {title}")
    for name, module in group.items():
        print(f"\n### {name}\n")
        if module == "query":
            query = QUERIES[name.replace("-", "_")]
            print(f"`model.{query.name}(…)`, `GET {query.path}`. ", end="")
        print(load(name).description, TABLE, sep="\n\n")
        for typed, meaning in (row for row in rows[name] if row not in shared.items()):
            print(f"| {typed} | {meaning} |")
        if common := [typed for typed, meaning in rows[name] if shared.get(typed) == meaning]:
            print(f"| [Shared](#shared-options) | {', '.join(common)} |")
