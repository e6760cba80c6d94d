"""Prints docs/reference.md from the declarations: python docs/make_reference.py > docs/reference.md"""

from firth.queries.catalog import QUERIES
from firth_cli.commands.query import SHARED
from firth_cli.main import COMMANDS, load

print("""# Reference

Every command and option, written from their declarations by `docs/make_reference.py`.

A query has the same parameters in the shell (`--min-score`), in Python (`min_score=`) and over HTTP
(`min_score=`). In the shell, each query also takes `-m MODEL` and `--json`, and can run
[from a file to a file](queries.md#from-a-file-to-a-file). Put `--` before a word that begins with a hyphen.
The exit code is 0 for success, 1 for a refusal, 2 for a mistyped command line and 130 after Ctrl-C.""")
for title, group in COMMANDS.items():
    print(f"\n## {title}")
    for name, module in group.items():
        command = load(name)
        print(f"\n### {name}\n")
        if module == "query":
            query = QUERIES[name.replace("-", "_")]
            print(f"`model.{query.name}(…)`, `GET {query.path}`. ", end="")
        print(command.description, "\n\n| Option | Meaning |\n|---|---|", sep="")
        for option in command.options():
            if module != "query" or option.name not in SHARED:
                typed = option.name.upper() if option.positional else ", ".join(option.flags)
                choices = f" One of: {', '.join(option.choices)}." if option.choices else ""
                meaning = f"{option.help}{choices}".replace("|", "\\|")
                print(f"| `{typed}{' …' if option.many else ''}` | {meaning} |")
