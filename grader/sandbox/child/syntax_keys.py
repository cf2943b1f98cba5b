"""The syntax that `assignment.toml` can ban, for the rules and the run-time guards alike."""

# From the name of a class in `ast` to its key in the manifest.
SYNTAX_KEYS = {
    "Set": "set-display",
    "SetComp": "set-comprehension",
    "ListComp": "list-comprehension",
    "DictComp": "dict-comprehension",
    "GeneratorExp": "generator-expression",
    "For": "for",
    "AsyncFor": "for",
    "While": "while",
    "Lambda": "lambda",
    "Global": "global",
}
