"""The built-ins that give a student's code Python 2's meaning."""


def builtins_of_python2() -> dict[str, object]:
    return {"xrange": range, "long": int, "unicode": str, "basestring": str}
